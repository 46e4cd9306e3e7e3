import { isStricter, type Tier } from './autonomy.js';
import { type Budget, type Charge, chargeFor } from './budget.js';
import { type Expression, ExpressionError, type Variables } from './expression.js';
import type { KeysRead } from './keys-read.js';

export const EFFECTS = ['allow', 'report', 'ask', 'deny'] as const;
export type Effect = (typeof EFFECTS)[number];

export const TIER_OF_EFFECT: Readonly<Record<Effect, Tier>> = {
  allow: 'act_and_tell',
  report: 'act_and_report',
  ask: 'ask_first',
  deny: 'never',
};

/** An effect, a rule or a budget that applies to a request. It has none of the caller's text. */
export interface Finding {
  /** Such as `refund: when args.amount > 50`. It comes from the rule's text, so moving a rule does not rename it. */
  name: string;
  tier: Tier;
  reason: string;
}

export interface Rule extends Finding {
  condition: Expression;
  /** True for `when`, and false for `unless`. */
  appliesIf: boolean;
}

/** What an intent, or a short form, says about the requests that it covers. */
export interface RuleSet {
  /** The intent's name, or the place of the short form, such as `tools/call:write at /mcp`. */
  name: string;
  /** The intent that gives the floor and the relation. */
  action: string;
  /** Only a short form has one here. An intent's class is part of the intent. */
  class?: string;
  effect?: Finding;
  rules: readonly Rule[];
  budget?: Budget;
  show: readonly Expression[];
  /** What its expressions read, from the variables down. */
  reads: KeysRead;
  /** How many different people must approve. */
  approvals: number;
}

/** The expressions that can change a decision, which those under `show` cannot. */
export function decidingExpressions({ rules, budget }: Pick<RuleSet, 'rules' | 'budget'>): Expression[] {
  return [...rules.map(({ condition }) => condition), ...(budget?.sum ? [budget.sum] : [])];
}

/** A rule that cannot be evaluated applies. */
function findingOf({ name, tier, reason, condition, appliesIf }: Rule, variables: Variables): Finding | undefined {
  const value = condition.evaluate(variables);
  if (typeof value === 'boolean') return value === appliesIf ? { name, tier, reason } : undefined;
  const cause = value instanceof ExpressionError ? value.message : 'its result is neither true nor false';
  return { name, tier, reason: `${reason} It cannot be evaluated, so it applies: ${cause}.` };
}

/** What the rules say about one request, before any budget is looked up. */
export interface Ruling {
  findings: Finding[];
  charges: Charge[];
}

/** Pure, and run for every request: nothing that depends on a request's values is cached. */
export function applyRules(ruleSets: readonly RuleSet[], variables: Variables): Ruling {
  const findings: Finding[] = [];
  const charges: Charge[] = [];
  for (const { effect, rules, budget } of ruleSets) {
    if (effect) findings.push(effect);
    for (const rule of rules) {
      const finding = findingOf(rule, variables);
      if (finding) findings.push(finding);
    }
    if (budget) charges.push(chargeFor(budget, variables));
  }
  return { findings, charges };
}

/** The findings of the strictest tier, by name, so that the order of the rules never shows in a decision. */
export function strictestFindings(findings: readonly Finding[]): Finding[] {
  const key = ({ name, reason }: Finding): string => `${name}\n${reason}`;
  return findings
    .filter(({ tier }) => !findings.some((other) => isStricter(other.tier, tier)))
    .sort((one, other) => (key(one) < key(other) ? -1 : 1));
}

export function reasonOf(findings: readonly Finding[]): string {
  return [...new Set(findings.map(({ reason }) => reason))].join(' ');
}
