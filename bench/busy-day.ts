// A budget keeps an entry for each hundredth of its period, so it is at its largest after a period of constant use.
import { toAmount } from '../src/policy/budget.js';
import { BUDGET_USE } from '../src/store/budgets.js';
import { openSqliteStore } from '../src/store/sqlite/sqlite-store.js';
import { caller, DEFAULT_SIZE } from './actors.js';
import type { Gateway } from './gateway.js';

const DAY = 86_400_000;
const ENTRIES = 100;
/** About what one sender adds in a hundredth of a day at saturation. */
const AMOUNT = String(toAmount(400_000_000));

/** Restarts the gateway with the state that it would have after a day in which every sender used `budget` all the time. */
export async function afterBusyDay(gateway: Gateway, budget: string): Promise<Gateway> {
  await gateway.child.stop();
  const store = await openSqliteStore(gateway.stateFolder);
  const now = Date.now();
  const entries = Array.from({ length: ENTRIES }, (_, age) => [now - (age * DAY) / ENTRIES, AMOUNT] as const).reverse();
  await store.transaction(async (transaction) => {
    for (let index = 0; index < DEFAULT_SIZE.actors; index++)
      await transaction.put(BUDGET_USE, { budget, subject: caller(index).name, entries, until: now + DAY });
  });
  await store.close();
  return gateway.startAgain();
}
