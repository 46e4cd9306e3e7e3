import { z } from 'zod';
import { EFFECTS } from '../policy/rules.js';
import * as value from './values.js';

const MAX_APPROVERS = 10;

/** YAML reads `when: true` and `sum: 2` as a flag and a number, and both are CEL too. */
const expression = z.preprocess(
  (given) => (typeof given === 'boolean' || typeof given === 'number' ? String(given) : given),
  value.text,
);
const effect = value.oneOf(EFFECTS);
const reason = value.text.max(500).optional().describe('What the caller and the approver are told.');

const rule = z
  .strictObject({
    when: expression.optional().describe('The rule applies if this CEL expression is true.'),
    unless: expression.optional().describe('The rule applies if this CEL expression is false.'),
    then: effect.describe('The effect when the rule applies.'),
    reason,
  })
  .refine(({ when, unless }) => (when === undefined) !== (unless === undefined), 'needs either when or unless');

const budget = z.strictObject({
  sum: expression.optional().describe('What a request adds, as a CEL expression. Without it, each adds 1.'),
  limit: value.amount.describe('The most that may be forwarded within the period.'),
  per: value.period.describe('The period, which ends at each request, as in 1d.'),
  by: value.oneOf(['actor', 'owner', 'all']).default('actor').describe('Who shares one limit.'),
  then: effect.default('ask').describe('The effect on a request that would pass the limit.'),
  reason,
});

/** The keys that an intent and a short form share. */
export const ruleKeys = {
  effect: effect.optional().describe('The effect on every request. Rules and the class can only tighten it.'),
  rules: z.array(rule).nullish().describe('The strictest rule that applies decides.'),
  budget: budget.optional().describe('Adds up what is forwarded, approved calls included.'),
  show: value.listOf(expression).optional().describe('The values that say what a request is. Receipts keep them.'),
  approvals: value.count
    .pipe(z.int().min(1).max(MAX_APPROVERS))
    .optional()
    .describe('How many different people must approve a request that asks first.'),
};

const shortForm = z.strictObject({ ...ruleKeys, class: value.className.optional() });

export type ShortForm = z.output<typeof shortForm>;

/** An intent's name, an effect, or the short form. */
export const actionOrShortForm = z.union([value.action, shortForm], {
  error: 'must be an action, an effect, or a mapping with effect, class, rules, budget, show or approvals',
});
