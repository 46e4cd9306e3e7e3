import { ownerOf, type Snapshot } from '../../config/snapshot.js';
import { budgetFinding, type CheckedCharge, exceedsLimit, NOTHING_SPENT } from '../../policy/budget.js';
import { type Expression, readsAny, type Variables } from '../../policy/expression.js';
import { applyRules, type Finding, type RuleSet } from '../../policy/rules.js';
import { type Shown, shownValues } from '../../policy/shown.js';
import type { Evaluator } from '../evaluator.js';
import type { Action, ClassifiedRequest } from '../request.js';

/** What the rules and budgets say about one action of a request. */
export interface ActionRuling {
  findings: readonly Finding[];
  charges: readonly CheckedCharge[];
  shown: Shown | undefined;
  approvalsNeeded: number;
}

const REQUEST_VARIABLES = ['args', 'method', 'path', 'params', 'query'] as const;

/** The rule set of the action's intent, and those of the short forms that cover the call. */
export function ruleSetsOf(snapshot: Snapshot, { intent, shortForms = [], ruleSets }: Action): RuleSet[] {
  if (ruleSets) return [...ruleSets];
  const own = snapshot.ruleSets.get(intent.action);
  return own ? [own, ...shortForms] : [...shortForms];
}

/** What is left of a rule set for a question about any request. */
function withoutRequestValues(ruleSet: RuleSet): RuleSet {
  const needsValues = (expression: Expression): boolean => readsAny(expression, REQUEST_VARIABLES);
  const { rules, budget } = ruleSet;
  return {
    ...ruleSet,
    rules: rules.filter(({ condition }) => !needsValues(condition)),
    budget: budget?.sum && needsValues(budget.sum) ? undefined : budget,
  };
}

async function ruleOn(
  request: ClassifiedRequest,
  action: Action,
  ruleSets: readonly RuleSet[],
  evaluator: Evaluator,
): Promise<ActionRuling> {
  const { snapshot, identity, values, hold } = request;
  const now = evaluator.now?.() ?? Date.now();
  const given = values === 'any' ? undefined : values;
  const variables: Variables = {
    actor: identity?.name ?? '',
    owner: (identity && ownerOf(snapshot, identity.name)) ?? '',
    action: action.intent.action,
    now: new Date(now),
    args: given?.args,
    method: given?.method,
    path: given?.path,
    params: given?.params,
    query: given?.query,
  };
  const { findings, charges } = applyRules(values === 'any' ? ruleSets.map(withoutRequestValues) : ruleSets, variables);
  const checked: CheckedCharge[] = [];
  for (const charge of request.charged || hold?.charged ? [] : charges) {
    const fits = !exceedsLimit(charge, (await evaluator.spendingOf?.(charge)) ?? NOTHING_SPENT, now);
    // A hold that a budget made waits for its person, and does not run by itself when the budget frees up.
    const wasAsked = hold?.rules?.includes(charge.budget.name) === true;
    if (!fits || wasAsked || charge.problem) findings.push(budgetFinding(charge));
    const { budget, subject, shareId, amount, problem } = charge;
    checked.push({ budget, subject, shareId, amount, problem, fits });
  }
  return {
    findings,
    charges: checked,
    shown: shownValues(ruleSets, variables),
    approvalsNeeded: Math.max(...ruleSets.map(({ approvals }) => approvals)),
  };
}

/** One for each action, and nothing for one without rules. A rule set that covers two of them counts for the first. */
export async function ruleOnActions(
  request: ClassifiedRequest,
  evaluator: Evaluator,
): Promise<(ActionRuling | undefined)[]> {
  const [rulings, applied] = [[] as (ActionRuling | undefined)[], [] as RuleSet[]];
  for (const action of request.actions) {
    const ruleSets = ruleSetsOf(request.snapshot, action).filter((ruleSet) => !applied.includes(ruleSet));
    applied.push(...ruleSets);
    rulings.push(ruleSets.length > 0 ? await ruleOn(request, action, ruleSets, evaluator) : undefined);
  }
  return rulings;
}
