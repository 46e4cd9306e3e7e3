import {
  type Charge,
  type CheckedCharge,
  exceedsLimit,
  NOTHING_SPENT,
  shareIdOf,
  type Spending,
  withCharge,
} from '../policy/budget.js';
import type { Collection, RecordReader } from './records.js';

/** What one subject has spent of one budget. */
export interface BudgetUse extends Spending {
  budget: string;
  subject: string;
  /** When the last entry stops counting. */
  until: number;
}

/** A record's time to be discarded is rounded up to this, so that most charges need not change it. */
const HOUR = 3_600_000;

export const BUDGET_USE: Collection<BudgetUse> = {
  kind: 'budget_use',
  id: ({ budget, subject }) => shareIdOf(budget, subject),
  subject: ({ subject }) => subject,
  discardAt: ({ until }) => Math.ceil(until / HOUR) * HOUR,
};

export async function spendingOf(reader: Pick<RecordReader, 'get'>, { shareId }: Charge): Promise<Spending> {
  return (await reader.get(BUDGET_USE, shareId)) ?? NOTHING_SPENT;
}

/**
 * What the budgets hold after one request's charges, by share id, or nothing if a charge that fitted no longer does.
 * `reader` must be the only writer until the result is stored.
 */
export async function usesAfter(
  reader: Pick<RecordReader, 'get'>,
  charges: readonly CheckedCharge[],
): Promise<Map<string, BudgetUse> | undefined> {
  const uses = new Map<string, BudgetUse>();
  const now = Date.now();
  for (const charge of charges) {
    const { budget, subject, shareId, fits } = charge;
    const before = await spendingOf(reader, charge);
    if (fits && exceedsLimit(charge, before, now)) return undefined;
    const { entries, total } = withCharge(charge, before, now);
    const until = (entries.at(-1)?.[0] ?? now) + budget.periodMilliseconds;
    uses.set(shareId, { budget: budget.id, subject, entries, total, until });
  }
  return uses;
}
