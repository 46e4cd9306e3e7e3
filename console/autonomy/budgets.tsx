import type { VNode } from 'preact';
import { formatDuration } from '../../src/core/quantities.js';
import type { BudgetView } from '../../src/servers/admin/endpoints/budgets.js';
import { withQuery } from '../api/client.js';
import { usePoll } from '../api/hooks.js';
import { RelativeTime } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Loaded } from '../components/states.js';

const PAGE_SIZE = 12;
const AMOUNT = new Intl.NumberFormat('en', { maximumFractionDigits: 9 });

function Budget({ view }: { view: BudgetView }): VNode {
  const { budget, by, subject, used, limit, frees_next: next, frees_all_at: allAt } = view;
  const whose = by === 'all' ? 'everyone' : subject;
  return (
    <li class={used >= limit ? 'spent hold' : undefined}>
      <p>
        <b>{budget}</b> <span class="muted">{whose}</span>
      </p>
      <progress value={used} max={limit} aria-label={`Use of the budget for ${budget}`} />
      <p>
        <b>{AMOUNT.format(used)}</b> of {AMOUNT.format(limit)} per {formatDuration(view.per_seconds)}
      </p>
      {next && allAt && (
        <p class="muted small">
          {AMOUNT.format(next.amount)} frees up <RelativeTime at={next.at} />
          {allAt !== next.at && (
            <>
              , and all of it <RelativeTime at={allAt} />
            </>
          )}
        </p>
      )}
    </li>
  );
}

/** Renders nothing for a config without budgets. */
export function Budgets(): VNode | null {
  const pages = usePages('budgets_after');
  const path = withQuery('/budgets', { after: pages.after, limit: PAGE_SIZE });
  const polled = usePoll<{ budgets: BudgetView[]; next?: string }>(path, 5);
  if (!polled.data?.budgets.length && !pages.after) return null;
  return (
    <section class="card padded" aria-label="Budgets">
      <h2>Budgets</h2>
      <Loaded from={polled}>
        {({ budgets, next }) => (
          <>
            <ul class="budgets">
              {budgets.map((view) => (
                <Budget key={`${view.budget} ${view.subject}`} view={view} />
              ))}
            </ul>
            <Pager pages={pages} next={next} />
          </>
        )}
      </Loaded>
    </section>
  );
}
