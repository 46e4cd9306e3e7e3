import { formatDuration } from '../../core/quantities.js';
import type { BudgetView } from '../../servers/admin/endpoints/budgets.js';
import { listAdmin } from '../admin-api.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { type Fields, formatTime, show, table } from '../output.js';

function budgetFields(view: BudgetView): Fields {
  const { budget, by, subject, used, limit, frees_next: next } = view;
  return {
    budget,
    of: by === 'all' ? 'everyone' : subject,
    used,
    limit,
    per: formatDuration(view.per_seconds),
    'frees next': next && `${next.amount} at ${formatTime(next.at)}`,
    'all free at': formatTime(view.frees_all_at),
  };
}

async function list(options: RemoteOptions): Promise<void> {
  const found = await listAdmin<BudgetView>(options, 'budgets');
  show(options, { budgets: found }, () => table(found.map(budgetFields), 'There are no budgets.'));
}

export function budgets(program: CliCommand): void {
  program.operatorCommand('budgets', 'show how much of each budget is used, and when it frees up').run(list);
}
