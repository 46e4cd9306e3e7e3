import { exceedsLimit, withCharge } from '../../policy/budget.js';
import { BUDGET_USE, budgetEntries } from '../../store/budgets.js';
import type { Transaction } from '../../store/commit.js';
import type { EvaluatedRequest } from '../request.js';
import type { ActionRuling } from './rules.js';

/** What the request adds to budgets if it is forwarded. Shadow mode counts only what enforcement would forward. */
export function chargesOf({ rulings, evaluation }: EvaluatedRequest): ActionRuling['charges'] {
  if (!rulings || evaluation.verdict.decision !== 'admit') return [];
  return rulings.flatMap((ruling) => ruling?.charges ?? []).filter(({ amount }) => amount > 0n);
}

/** Returns false if a charge that fitted its budget no longer does. The caller must then undo the transaction. */
export async function chargeBudgets(transaction: Transaction, request: EvaluatedRequest): Promise<boolean> {
  const charges = chargesOf(request);
  const now = Date.now();
  for (const charge of charges) {
    const { budget, subject, fits } = charge;
    const before = await budgetEntries(transaction, charge);
    if (fits && exceedsLimit(charge, before, now)) return false;
    const entries = withCharge(charge, before, now);
    const until = (entries.at(-1)?.[0] ?? now) + budget.periodMilliseconds;
    await transaction.put(BUDGET_USE, { budget: budget.id, subject, entries, until });
  }
  const hold = charges.length > 0 && request.hold && (await transaction.hold(request.hold.id));
  if (hold) await transaction.updateHold(hold, { charged: true });
  return true;
}
