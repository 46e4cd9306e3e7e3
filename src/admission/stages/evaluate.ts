import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';
import { classesOf } from '../../policy/evaluate.js';
import type { Approvable } from '../../policy/facts.js';
import type { ActionInput, DecisionInput, Evaluation } from '../../policy/verdict.js';
import type { Hold } from '../../store/hold.js';
import type { Evaluator } from '../evaluator.js';
import { type Action, type ClassifiedRequest, type EvaluatedRequest, withResults } from '../request.js';

/** What people have approved of a held request. An approval counts only for the action and classes that it was given for. */
export function needsApprovedOnHold(hold: Hold, action: Action): Approvable[] {
  const classes = classesOf(action.intent, action.declaredClass);
  const covering = hold.approvals.filter(
    (approval) => approval.action === action.intent.action && classes.every((name) => approval.classes.includes(name)),
  );
  return [...new Set(covering.flatMap(({ needs }) => needs))];
}

/** The operation stays out: it is the caller's text, and only the action that it maps to may bear on the decision. */
function actionInput({ intent, holdable, gatewayRead, declaredClass }: Action): ActionInput {
  return { intent, holdable, gatewayRead, declaredClass };
}

function decisionInput(request: ClassifiedRequest, airlocked: boolean): DecisionInput {
  const { identity, recipient, actions, hold } = request;
  const [first, ...additional] = actions;
  return {
    caller: identity && { name: identity.name, bound: identity.bound, challenged: identity.challenged },
    recipient,
    actions: [
      { airlocked, approved: hold && needsApprovedOnHold(hold, first), ...actionInput(first) },
      ...additional.map(actionInput),
    ],
  };
}

function refusalForVerdict(
  { actions }: ClassifiedRequest,
  { verdict, decidingIndex }: Evaluation,
): Refusal | undefined {
  const { code, reason } = verdict;
  if (!code || decidingIndex === 0) return code && new Refusal(code, reason);
  const operation = quoted(actions[decidingIndex]?.operation ?? '');
  return new Refusal(code, `This call also does ${operation}. ${reason} Leave that out, and ask for it separately.`);
}

/** Stage 3: what does the policy say? An Airlock attestation is single-use, so it is looked up for every request. */
export async function evaluateRequest(request: ClassifiedRequest, evaluator: Evaluator): Promise<EvaluatedRequest> {
  const { snapshot, http, identity, recipient, actions, airlocked = false } = request;
  const airlock =
    actions[0].intent.requireAirlock && !airlocked && identity && http.body
      ? await evaluator.findAirlock?.(snapshot, identity.name, recipient, http.body.sha256)
      : undefined;
  const evaluation = await evaluator.evaluate(snapshot, decisionInput(request, airlocked || airlock !== undefined));
  return withResults(request, { evaluation, airlock, refusal: refusalForVerdict(request, evaluation) });
}
