import type { BudgetEntry, Charge } from '../policy/budget.js';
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

const idOf = (budget: string, subject: string): string => JSON.stringify([budget, subject]);

export const BUDGET_USE: Collection<BudgetUse> = {
  kind: 'budget_use',
  id: ({ budget, subject }) => idOf(budget, subject),
  subject: ({ subject }) => subject,
  discardAt: ({ until }) => until,
};

export async function budgetEntries(
  reader: Pick<RecordReader, 'get'>,
  { budget, subject }: Charge,
): Promise<readonly BudgetEntry[]> {
  return (await reader.get(BUDGET_USE, idOf(budget.id, subject)))?.entries ?? [];
}
