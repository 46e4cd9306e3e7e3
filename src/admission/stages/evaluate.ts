import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';
import { classesOf } from '../../policy/evaluate.js';
import type { Approvable } from '../../policy/facts.js';
import type { ActionInput, DecisionInput, Evaluation } from '../../policy/verdict.js';
import { isRead } from '../../protocols/route.js';
import type { Approval, Hold } from '../../store/hold.js';
import type { Evaluator } from '../evaluator.js';
import { type Action, type ClassifiedRequest, type EvaluatedRequest, withResults } from '../request.js';
import { type ActionRuling, ruleOnActions } from './rules.js';

/**
 * What people have approved of a held request. An approval counts only for the action and classes that it was given
 * for, and answers only the rules and budgets that were asking then.
 */
export function needsApprovedOnHold(hold: Hold, action: Action, ruling: ActionRuling | undefined): Approvable[] {
  const classes = classesOf(action);
  const covering = hold.approvals.filter(
    (approval) => approval.action === action.intent.action && classes.every((name) => approval.classes.includes(name)),
  );
  const answersRules = ({ needs, rules = [] }: Approval): boolean =>
    needs.includes('approval') &&
    (ruling?.findings ?? []).every(({ tier, name }) => tier !== 'ask_first' || rules.includes(name));
  const approvers = new Set(covering.filter(answersRules).map(({ by }) => by.name));
  const isApproved = approvers.size >= (ruling?.approvalsNeeded ?? 1);
  return [...new Set(covering.flatMap(({ needs }) => needs))].filter((need) => need !== 'approval' || isApproved);
}

function decisionInput(
  { identity, recipient, actions, hold, service }: ClassifiedRequest,
  rulings: EvaluatedRequest['rulings'],
  airlocked: boolean,
): DecisionInput {
  // The operation and the arguments stay out: they are the caller's text, and only what they map to bears on the verdict.
  const inputOf = (action: Action, index: number): ActionInput => {
    const { intent, holdable, gatewayRead, declaredClass, addedClasses } = action;
    const approved = hold && holdable ? needsApprovedOnHold(hold, action, rulings?.[index]) : undefined;
    const findings = rulings?.[index]?.findings;
    return {
      intent,
      holdable,
      gatewayRead,
      declaredClass,
      addedClasses,
      hasShortForm: action.shortForms?.length ? true : undefined,
      findings,
      approved,
      airlocked: airlocked && index === 0,
    };
  };
  const [first, ...others] = actions;
  return {
    caller: identity && {
      name: identity.name,
      bound: identity.bound,
      challenged: identity.challenged,
      bearer: identity.bearer,
      callsService: service === undefined ? undefined : true,
    },
    recipient,
    actions: [inputOf(first, 0), ...others.map((action, index) => inputOf(action, index + 1))],
  };
}

/** The settings that keep a request from being held, as sentences. */
function settingsAgainstHold({ http, route, actions: [{ intent, holdable }] }: ClassifiedRequest): string[] {
  if (intent.servedBy !== 'upstream') return [];
  const isPlainRead = isRead(http.method) && route !== undefined && !route.adapter && !route.stream;
  return [
    intent.onShortfall === 'reject' && `${intent.action} has on_shortfall: reject.`,
    isPlainRead && !holdable && 'A GET is held only on a route with on_hold: wait.',
  ].filter((sentence) => sentence !== false);
}

function refusalForVerdict(request: ClassifiedRequest, { verdict, decidingIndex }: Evaluation): Refusal | undefined {
  const { code, reason, needs } = verdict;
  if (!code) return undefined;
  const { operation } = request.actions[decidingIndex] ?? {};
  if (operation !== request.actions[0].operation)
    return new Refusal(
      code,
      `This call also does ${quoted(operation ?? '')}. ${reason} Leave that out, and ask for it separately.`,
    );
  return new Refusal(code, [reason, ...(needs.includes('approval') ? settingsAgainstHold(request) : [])].join(' '));
}

/** Stage 3: what does the policy say? An Airlock attestation is single-use, so it is looked up for every request. */
export async function evaluateRequest(request: ClassifiedRequest, evaluator: Evaluator): Promise<EvaluatedRequest> {
  const { snapshot, http, identity, recipient, actions, airlocked = false } = request;
  const airlock =
    actions[0].intent.requireAirlock && !airlocked && identity && http.body
      ? await evaluator.findAirlock?.(snapshot, identity.name, recipient, http.body.sha256)
      : undefined;
  const rulings = snapshot.ruleSets.size > 0 ? await ruleOnActions(request, evaluator) : undefined;
  const input = decisionInput(request, rulings, airlocked || airlock !== undefined);
  const evaluation = await evaluator.evaluate(snapshot, input);
  return withResults(request, { evaluation, rulings, airlock, refusal: refusalForVerdict(request, evaluation) });
}
