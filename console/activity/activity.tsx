import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ActivityView } from '../../src/servers/admin/endpoints/activity.js';
import { changeAddress, useAddress } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll, useSignedIn } from '../api/hooks.js';
import { formatDateTime, pluralize } from '../components/format.js';
import { Heading } from '../components/layout.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, ErrorNotice, Loaded } from '../components/states.js';
import { Chart } from './chart.js';
import { Export } from './export.js';
import { Filters } from './filters.js';
import { HoldStory } from './hold-story.js';
import { ReceiptRow } from './receipt-row.js';
import { filtersOf, periodOf, type Search, useSearch } from './search.js';

const PAGE_SIZE = 50;
const POLL_SECONDS = 5;

/**
 * New receipts would move the rows. So opening a row or turning a page ends the period at that moment, in `as_of`, and
 * the same rows come back after a reload or from a copied link.
 */
function Results({ search }: { search: Search }): VNode {
  const { parameters } = useAddress();
  const [openId, asOf] = [parameters.get('open') ?? undefined, parameters.get('as_of') ?? undefined];
  const pages = usePages();
  const [hasFocus, setHasFocus] = useState(false);
  const path = withQuery('/activity', {
    ...filtersOf(search),
    ...periodOf(search, asOf),
    after: pages.after,
    limit: PAGE_SIZE,
  });
  const polled = usePoll<ActivityView>(path, hasFocus && asOf === undefined ? 0 : POLL_SECONDS);
  const isFiltered = [search.actor, search.action, search.rule, search.decision].some(Boolean);

  return (
    <Loaded from={polled}>
      {(data) => {
        const endsNow = asOf === undefined && !(search.period === 'between' && search.until);
        const setCursors = (cursors: readonly string[]): void => {
          pages.setCursors(cursors);
          changeAddress({ open: '', as_of: cursors.length > 0 ? data.until : '' }, 'replace');
        };
        const toggle = (id: string): void => {
          const open = id === openId ? undefined : id;
          changeAddress({ open, as_of: (open ?? pages.after) && data.until });
        };
        return (
          <>
            {search.event === 'decision' && <Chart data={data} endsNow={endsNow} />}
            <section class="card" aria-label="Decisions" aria-busy={!polled.current}>
              <div class="results">
                <p class="muted">
                  <b>{pluralize(data.total, 'receipt')}</b>
                  {asOf !== undefined && ` until ${formatDateTime(data.until)}. `}
                  {asOf !== undefined && (
                    <button
                      class="quiet"
                      onClick={() => {
                        changeAddress({ after: '', open: '', as_of: '' });
                      }}
                    >
                      Show the latest
                    </button>
                  )}
                </p>
                <Export
                  query={{ ...filtersOf(search), since: data.series[0]?.at, until: data.until }}
                  inactive={!polled.current || data.total === 0}
                />
              </div>
              {data.total === 0 && polled.current && (
                <Empty icon="activity" title="No receipts">
                  Nothing in this period {isFiltered ? 'matches the filters' : 'was recorded'}. Try a longer one.
                </Empty>
              )}
              <ol
                class="decisions"
                onFocusIn={({ target }) => {
                  setHasFocus(target instanceof Element && target.matches(':focus-visible'));
                }}
                onFocusOut={() => {
                  setHasFocus(false);
                }}
              >
                {data.decisions.map((receipt) => (
                  <ReceiptRow key={receipt.id} receipt={receipt} open={receipt.id === openId} onToggle={toggle} />
                ))}
              </ol>
              {data.decisions.some(({ floor }) => floor) && (
                <p class="results muted small">Large digits are proven; small ones are the floor.</p>
              )}
              <Pager pages={{ ...pages, setCursors }} next={data.next} />
            </section>
          </>
        );
      }}
    </Loaded>
  );
}

export function Activity(): VNode {
  const { role } = useSignedIn().me;
  const hold = useAddress().parameters.get('hold');
  const search = useSearch();
  if (hold) return <HoldStory key={hold} id={hold} />;
  const isEmpty = search.period === 'between' && Date.parse(search.since) >= Date.parse(search.until);
  return (
    <div class="view">
      <Heading
        title="Activity"
        lead={`The receipts of ${role === 'owner' ? 'your agents' : 'proven callers'}, from every replica.`}
      />
      <Filters search={search} />
      {isEmpty ? <ErrorNotice>The period is empty. Set From before Until.</ErrorNotice> : <Results search={search} />}
    </div>
  );
}
