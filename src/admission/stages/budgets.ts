import type { CheckedCharge } from '../../policy/budget.js';
import { BUDGET_USE, usesAfter } from '../../store/budgets.js';
import type { Transaction } from '../../store/commit.js';
import type { RequestSoFar } from '../request.js';

/** What the request adds to budgets if it is forwarded. Shadow mode counts only what enforcement would forward. */
export function chargesOf({ rulings, evaluation }: RequestSoFar): CheckedCharge[] | undefined {
  if (!rulings || evaluation?.verdict.decision !== 'admit') return undefined;
  const charges: CheckedCharge[] = [];
  for (const ruling of rulings) charges.push(...(ruling?.charges ?? []).filter(({ amount }) => amount > 0n));
  return charges.length > 0 ? charges : undefined;
}

/** Returns false if a charge that fitted its budget no longer does. */
export async function chargeBudgets(transaction: Transaction, request: RequestSoFar): Promise<boolean> {
  const charges = chargesOf(request);
  if (!charges) return true;
  const uses = await usesAfter(transaction, charges);
  if (!uses) return false;
  for (const use of uses.values()) await transaction.put(BUDGET_USE, use);
  const hold = request.hold && (await transaction.hold(request.hold.id));
  if (hold) await transaction.updateHold(hold, { charged: true });
  return true;
}
