import { z } from 'zod';
import type { Snapshot } from '../../../config/snapshot.js';
import type { Name } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { amountUsed, type Budget, entriesInPeriod, fromAmount, shareIdOf } from '../../../policy/budget.js';
import { BUDGET_USE, type BudgetUse } from '../../../store/budgets.js';
import type { RecordReader } from '../../../store/records.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { isOperator, maySee } from '../roles.js';
import { type AdminEndpoint, pageOf, pageQuery } from './admin-endpoint.js';

/** One share of a budget. A budget of which nothing is used has one row, without a subject. */
export interface BudgetView {
  /** The intent or the short form that has the budget. */
  budget: string;
  /** The name under which it decides. */
  rule: string;
  sum?: string;
  by: Budget['by'];
  /** The actor or owner. Absent for `by: all`, and for the share of those without a proof or an owner. */
  subject?: string;
  /** Approved calls count too, so this can be above the limit. */
  used: number;
  limit: number;
  per_seconds: number;
  /** The oldest amount, and when it stops counting. */
  frees_next?: { amount: number; at: string };
  frees_all_at?: string;
}

type Share = Pick<BudgetUse, 'subject' | 'entries' | 'total'>;

const listQuery = z.object({
  limit: pageQuery.limit,
  // The position of a budget, and the last subject that was listed for it.
  after: z
    .string()
    .regex(/^\d{1,9}:\S{0,256}$/, 'must be the next of an earlier page')
    .optional(),
});

function budgetsOf({ ruleSets }: Snapshot): Budget[] {
  return [...ruleSets.values()].flatMap(({ budget }) => budget ?? []);
}

/** The stored shares in the order of their subjects, from the first or after the subject `after`. */
async function* sharesOf(store: RecordReader, budget: Budget, after: string | undefined): AsyncGenerator<Share> {
  const common = after === undefined && (await store.get(BUDGET_USE, shareIdOf(budget.id, '')));
  if (common) yield common;
  for (let last = budget.by === 'all' ? undefined : (after ?? ''); last !== undefined;) {
    const found = await store.list(BUDGET_USE, { after: shareIdOf(budget.id, last), limit: 200 });
    const own = found.filter((use) => use.budget === budget.id);
    yield* own;
    last = own.at(-1)?.subject;
  }
}

function viewBudget(budget: Budget, share: Share, now: number): BudgetView {
  const counted = entriesInPeriod(budget, share, now);
  const [oldest, newest] = [counted[0], counted.at(-1)];
  const endOf = (at: number): string => isoTime(at + budget.periodMilliseconds);
  return {
    budget: budget.id,
    rule: budget.name,
    sum: budget.sum?.text,
    by: budget.by,
    subject: share.subject || undefined,
    used: fromAmount(amountUsed(budget, share, now)),
    limit: fromAmount(budget.limit),
    per_seconds: budget.periodMilliseconds / 1000,
    frees_next: oldest && { amount: fromAmount(BigInt(oldest[1])), at: endOf(oldest[0]) },
    frees_all_at: newest && endOf(newest[0]),
  };
}

function maySeeShare(request: EndpointRequest, { by }: Budget, { subject }: Share): boolean {
  if (isOperator(request)) return true;
  return by === 'owner' ? subject === request.actor.name : subject !== '' && maySee(request, subject as Name);
}

async function* rowsOf(
  request: EndpointRequest,
  store: RecordReader,
  after: string | undefined,
): AsyncGenerator<{ cursor: string; view: BudgetView }> {
  const [first = '0', lastSubject] = after?.split(':') ?? [];
  const now = Date.now();
  for (const [position, budget] of budgetsOf(request.snapshot).entries()) {
    // A budget that everyone shares would tell an owner what the agents of others have spent.
    if (position < Number(first) || (budget.by === 'all' && !isOperator(request))) continue;
    const from = position === Number(first) ? lastSubject : undefined;
    let hasRow = from !== undefined;
    for await (const share of sharesOf(store, budget, from)) {
      if (!maySeeShare(request, budget, share)) continue;
      const view = viewBudget(budget, share, now);
      if (view.used === 0) continue;
      hasRow = true;
      yield { cursor: `${position}:${share.subject}`, view };
    }
    if (!hasRow) yield { cursor: `${position}:`, view: viewBudget(budget, { subject: '', entries: [] }, now) };
  }
}

export const BUDGETS_ENDPOINT: AdminEndpoint<{ store: RecordReader }> = {
  methods: ['GET'],
  path: '/admin/budgets',
  query: listQuery,
  ownersToo: true,
  async handle(request, { store }) {
    const { after, limit } = request.query(listQuery);
    const rows = [];
    for await (const row of rowsOf(request, store, after)) if (rows.push(row) > limit) break;
    const { items, next } = pageOf(rows, limit, ({ cursor }) => cursor);
    return ok({ budgets: items.map(({ view }) => view), next });
  },
};
