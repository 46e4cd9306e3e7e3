import { type BudgetEntry, type Charge, type CheckedCharge, exceedsLimit, withCharge } from '../policy/budget.js';
import type { Collection, RecordReader } from './records.js';

/** What one subject has spent of one budget. */
export interface BudgetUse {
  budget: string;
  subject: string;
  /** Oldest first. */
  entries: readonly BudgetEntry[];
  /** When the last entry stops counting. */
  until: number;
}

/** A record's time to be discarded is rounded up to this, so that most charges need not change it. */
const HOUR = 3_600_000;

const idOf = (budget: string, subject: string): string => JSON.stringify([budget, subject]);

export const BUDGET_USE: Collection<BudgetUse> = {
  kind: 'budget_use',
  id: ({ budget, subject }) => idOf(budget, subject),
  subject: ({ subject }) => subject,
  discardAt: ({ until }) => Math.ceil(until / HOUR) * HOUR,
};

export async function budgetEntries(
  reader: Pick<RecordReader, 'get'>,
  { budget, subject }: Charge,
): Promise<readonly BudgetEntry[]> {
  return (await reader.get(BUDGET_USE, idOf(budget.id, subject)))?.entries ?? [];
}

/**
 * What the budgets hold after one request's charges, or nothing if a charge that fitted no longer does. `reader` must
 * be the only writer until the result is stored.
 */
export async function usesAfter(
  reader: Pick<RecordReader, 'get'>,
  charges: readonly CheckedCharge[],
): Promise<BudgetUse[] | undefined> {
  const [uses, now] = [[] as BudgetUse[], Date.now()];
  for (const charge of charges) {
    const { budget, subject, fits } = charge;
    const before = await budgetEntries(reader, charge);
    if (fits && exceedsLimit(charge, before, now)) return undefined;
    const entries = withCharge(charge, before, now);
    uses.push({ budget: budget.id, subject, entries, until: (entries.at(-1)?.[0] ?? now) + budget.periodMilliseconds });
  }
  return uses;
}
