import { type Expression, ExpressionError, type Variables } from './expression.js';
import type { Finding } from './rules.js';

/** Amounts are whole billionths, so that they add up exactly: ten times 0.1 is 1. */
const DECIMALS = 9;
const ONE = 10n ** BigInt(DECIMALS);
/** What is spent within one hundredth of a period is kept as one entry, so a budget never has more than 101. */
const ENTRIES_PER_PERIOD = 100;

export interface Budget extends Finding {
  /** The name of its rule set. What was spent is kept under this, so it still counts when the limit is changed. */
  id: string;
  sum?: Expression;
  limit: bigint;
  periodMilliseconds: number;
  by: 'actor' | 'owner' | 'all';
}

/** What a request would add to a budget if it were forwarded. */
export interface Charge {
  budget: Budget;
  /** Whose share of the budget it is. Empty for `by: all`, and for those without a proof or an owner. */
  subject: string;
  shareId: string;
  amount: bigint;
  /** Set if the sum is not a number of 0 or more. The budget then applies, and the request counts as 0. */
  problem?: string;
}

/** `fits` is whether the charge was within the limit when its request was evaluated. */
export type CheckedCharge = Charge & { fits: boolean };

/** A stored format. The amount counts until one period after `at`, the time of the last request that it includes. */
export type BudgetEntry = readonly [at: number, amount: string];

/** What has been spent of one share. A stored format. */
export interface Spending {
  /** Oldest first. */
  entries: readonly BudgetEntry[];
  /** The sum of all the entries, so that a request need not add up a hundred. A stored record may lack it. */
  total?: string;
}

export const NOTHING_SPENT: Spending = { entries: [] };

/** Works on the decimal digits, because multiplying would make 0.07 a little more than it is. */
export function toAmount(value: number): bigint {
  if (Number.isSafeInteger(value)) return BigInt(value) * ONE;
  const [mantissa = '', exponent] = value.toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const shift = Number(exponent) - (digits.length - 1) + DECIMALS;
  if (shift >= 0) return BigInt(digits) * 10n ** BigInt(shift);
  const divisor = 10n ** BigInt(-shift);
  // However small an amount is, it is not free.
  return (BigInt(digits) + divisor / 2n) / divisor || 1n;
}

export function fromAmount(amount: bigint): number {
  return Number(`${amount}e-${DECIMALS}`);
}

/** Identifies one subject's share of one budget. A stored format. */
export function shareIdOf(budgetId: string, subject: string): string {
  return JSON.stringify([budgetId, subject]);
}

export function chargeFor(budget: Budget, variables: Variables): Charge {
  const subject = budget.by === 'all' ? '' : variables[budget.by];
  const shareId = shareIdOf(budget.id, subject);
  const sum = budget.sum ? budget.sum.evaluate(variables) : 1;
  const value = typeof sum === 'bigint' ? Number(sum) : sum;
  if (typeof value === 'number' && value >= 0 && value < Infinity)
    return { budget, subject, shareId, amount: toAmount(value) };
  const problem = sum instanceof ExpressionError ? sum.message : 'it is not a number of 0 or more';
  return { budget, subject, shareId, amount: 0n, problem };
}

/** Entries are in order of time, so those that have stopped counting come first. */
export function entriesInPeriod(budget: Budget, { entries }: Spending, now: number): readonly BudgetEntry[] {
  const first = entries.findIndex(([at]) => now < at + budget.periodMilliseconds);
  return first < 0 ? [] : entries.slice(first);
}

export function amountUsed(budget: Budget, spending: Spending, now: number): bigint {
  const counted = entriesInPeriod(budget, spending, now);
  if (spending.total !== undefined && counted.length === spending.entries.length) return BigInt(spending.total);
  return counted.reduce((total, [, amount]) => total + BigInt(amount), 0n);
}

export function exceedsLimit({ budget, amount }: Charge, spending: Spending, now: number): boolean {
  return amountUsed(budget, spending, now) + amount > budget.limit;
}

/** The spending after a charge. Joining the newest entry makes an amount count a little longer, and never shorter. */
export function withCharge({ budget, amount }: Charge, spending: Spending, now: number): Spending {
  const kept = entriesInPeriod(budget, spending, now);
  const total = String(amountUsed(budget, spending, now) + amount);
  const slotOf = (time: number): number => Math.floor((time * ENTRIES_PER_PERIOD) / budget.periodMilliseconds);
  const newest = kept.at(-1);
  if (!newest || slotOf(newest[0]) < slotOf(now)) return { entries: [...kept, [now, String(amount)]], total };
  return { entries: kept.with(-1, [Math.max(now, newest[0]), String(BigInt(newest[1]) + amount)]), total };
}

export function budgetFinding({ budget: { name, tier, reason }, problem }: Charge): Finding {
  return { name, tier, reason: problem ? `${reason} Its sum cannot be counted, so it applies: ${problem}.` : reason };
}
