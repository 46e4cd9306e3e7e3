import { InputError } from '../core/input-error.js';
import { formatDuration } from '../core/quantities.js';
import { compileExpression } from '../expressions/compile.js';
import { type Budget, toAmount } from '../policy/budget.js';
import type { Expression } from '../policy/expression.js';
import { keysRead } from '../policy/keys-read.js';
import { decidingExpressions, type Effect, EFFECTS, type Rule, type RuleSet, TIER_OF_EFFECT } from '../policy/rules.js';
import type { ShortForm } from './rules-schema.js';
import type { KeyPath, Report } from './yaml-file.js';

/** Stands in for an expression with a mistake, in a config that is refused anyway. */
const MISTAKEN: Expression = { text: '', reads: [], evaluate: () => undefined };

const EFFECT_REASONS: Record<Effect, string> = {
  allow: 'is allowed',
  report: 'is allowed, and reported to the owner',
  ask: 'always waits for a person',
  deny: 'is denied by the policy',
};

export function isEffect(word: string): word is Effect {
  return EFFECTS.some((effect) => effect === word);
}

function expressionAt(report: Report, path: KeyPath, ...given: Parameters<typeof compileExpression>): Expression {
  try {
    return compileExpression(...given);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    report(path, error.message);
    return MISTAKEN;
  }
}

const onOneLine = (text: string): string => text.replace(/\s*\n\s*/g, ' ');
const asSentence = (text: string): string => onOneLine(text).replace(/[\p{L}\p{N}]$/u, '$&.');

function compileRules(name: string, { rules }: ShortForm, report: Report): Rule[] {
  return (rules ?? []).map(({ when, unless = '', then, reason }, index) => {
    const [key, text] = when === undefined ? ['unless', unless] : ['when', when];
    const written = `${key} ${onOneLine(text)}`;
    return {
      name: `${name}: ${written}`,
      tier: TIER_OF_EFFECT[then],
      reason: reason ? asSentence(reason) : `A rule of ${name} says: ${then} ${written}.`,
      condition: expressionAt(report, ['rules', index, key], text, 'condition'),
      appliesIf: when !== undefined,
    };
  });
}

function compileBudget(name: string, { budget }: ShortForm, report: Report): Budget | undefined {
  if (!budget) return undefined;
  const { sum, limit, per, by, then, reason } = budget;
  const terms = `budget of ${limit} per ${formatDuration(per)}`;
  return {
    id: name,
    name: `${name}: ${terms}`,
    tier: TIER_OF_EFFECT[then],
    reason: reason ? asSentence(reason) : `This does not fit the ${terms} for ${name}.`,
    sum: sum === undefined ? undefined : expressionAt(report, ['budget', 'sum'], sum, 'sum'),
    limit: toAmount(limit),
    periodMilliseconds: per * 1000,
    by,
  };
}

/** `report` takes paths within the intent or the short form. */
export function compileRuleSet(name: string, action: string, given: ShortForm, report: Report): RuleSet {
  const { effect, approvals = 1 } = given;
  const [rules, budget] = [compileRules(name, given, report), compileBudget(name, given, report)];
  const show = (given.show ?? []).map((text, index) => expressionAt(report, ['show', index], text));
  return {
    name,
    action,
    class: given.class,
    effect: effect && {
      name: `${name}: ${effect}`,
      tier: TIER_OF_EFFECT[effect],
      reason: `${name} ${EFFECT_REASONS[effect]}.`,
    },
    rules,
    budget,
    show,
    reads: keysRead([...decidingExpressions({ rules, budget }), ...show].flatMap(({ reads }) => reads)),
    approvals,
  };
}
