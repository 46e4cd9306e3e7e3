import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Verb } from '../../src/servers/admin/endpoints/hold-decisions.js';
import { changeAddress, currentAddress, useAddress } from '../api/address.js';
import { Button } from '../components/controls.js';
import { Pager, usePages } from '../components/paging.js';
import { Loaded } from '../components/states.js';
import { type BulkChoice, BulkDecision } from './bulk-decision.js';
import { changeFilter, HoldFilters, useHoldFilter } from './hold-filters.js';
import { HoldList } from './hold-list.js';
import { HoldPane } from './hold-pane.js';
import { useKeys } from './keys.js';
import { NoHolds } from './no-holds.js';
import { PickBar, usePicks } from './picks.js';
import { type Row, useRows } from './rows.js';

/** A wide screen shows the list beside the open hold. A narrow one shows one or the other. */
const WIDE = matchMedia('(width >= 900px)');

const KEYS = [
  ['j k', 'move'],
  ['x', 'select'],
  ['*', 'all'],
  ['a', 'approve'],
  ['r', 'reject'],
  ['/', 'search'],
];

export function Holds(): VNode {
  const filter = useHoldFilter();
  const pages = usePages();
  const polled = useRows(filter);
  const rows = polled.current ? (polled.data?.rows ?? []) : [];
  const holds = rows.flatMap(({ hold }) => hold ?? []);
  const picks = usePicks(
    polled.path,
    holds.filter(({ status }) => status === 'held'),
  );
  const [choice, setChoice] = useState<BulkChoice>();
  const root = useRef<HTMLDivElement>(null);
  const find = (selector: string): HTMLElement | undefined =>
    root.current?.querySelector<HTMLElement>(selector) ?? undefined;

  // The open hold is never changed by a poll, so that no click lands on a hold that the person has not read.
  const open = useAddress().parameters.get('hold') ?? undefined;
  const first = holds[0]?.id;
  useLayoutEffect(() => {
    // The list renders once more when the address has moved on to another view, whose address it must not change.
    const isShown = ['', 'inbox'].includes(currentAddress().view);
    if (isShown && first && !open && WIDE.matches) changeAddress({ hold: first }, 'replace');
  }, [first, open]);

  // The cursor follows the open hold, and can also rest on a group. If its row leaves, the next row is where it was.
  const [cursor, setCursor] = useState(open);
  const at = rows.findIndex(({ id }) => id === cursor);
  const lastAt = useRef(0);
  if (at >= 0) lastAt.current = at;
  const nextAt = at >= 0 ? at + 1 : Math.min(lastAt.current, rows.length - 1);
  const nextHold = [...rows.slice(Math.max(0, nextAt)), ...rows].find(({ hold }) => hold && hold.id !== open);
  useLayoutEffect(() => {
    if (open) setCursor(open);
    if (WIDE.matches) return;
    if (open) scrollTo(0, 0);
    else if (cursor) document.getElementById(cursor)?.scrollIntoView({ block: 'center' });
    if (cursor ?? open) find(open ? '.pane' : '.holds')?.focus({ preventScroll: true });
  }, [open]);

  const moveTo = (row: Row | undefined): void => {
    if (!row) return;
    setCursor(row.id);
    if (row.hold && (WIDE.matches || open)) changeAddress({ hold: row.id }, 'replace');
    document.getElementById(row.id)?.scrollIntoView({ block: 'nearest' });
  };
  const openRow = (row: Row | undefined): void => {
    if (row?.group) changeFilter({ actor: row.group.actor, action: row.group.action });
    else if (row) changeAddress({ hold: row.id });
    if (row?.hold) setCursor(row.id);
  };
  const decide = (verb: Verb): void => {
    const chosen =
      picks.picked.size > 0 ? [...picks.picked.values()] : picks.available.filter(({ id }) => id === cursor);
    if (chosen.length > 0) setChoice({ verb, holds: chosen });
  };
  const afterBulk = (): void => {
    const decided = new Set(choice?.holds.map(({ id }) => id));
    picks.clear();
    if (cursor === undefined || !decided.has(cursor)) return;
    moveTo([...rows.slice(Math.max(0, nextAt)), ...rows].find(({ hold }) => hold && !decided.has(hold.id)));
  };
  const backToList = (): void => {
    if (WIDE.matches) (find('.holds') ?? find('.list'))?.focus();
    else changeAddress({ hold: undefined });
  };
  const toggle = (): void => {
    const hold = picks.available.find(({ id }) => id === cursor);
    if (hold) picks.toggle(hold);
  };
  const [down, up] = [moveTo.bind(null, rows[nextAt]), moveTo.bind(null, rows[lastAt.current - 1])];
  useKeys({
    j: down,
    ArrowDown: down,
    k: up,
    ArrowUp: up,
    Home: moveTo.bind(null, rows[0]),
    End: moveTo.bind(null, rows.at(-1)),
    Enter() {
      openRow(rows[at]);
      if (rows[at]?.hold) find('.pane')?.focus();
    },
    x: toggle,
    ' ': toggle,
    '*': picks.toggleAll,
    a: decide.bind(null, 'approve'),
    r: decide.bind(null, 'reject'),
    '/': () => find('[type=search]')?.focus(),
    Escape: backToList,
  });

  return (
    <div class={open ? 'split open' : 'split'} ref={root}>
      <div class="card list" tabIndex={-1}>
        <HoldFilters filter={filter} />
        <PickBar picks={picks} onDecide={decide} />
        <Loaded from={polled}>
          {({ rows: listed, next, partial }) => (
            <>
              {listed.length > 0 ? (
                <HoldList
                  rows={listed}
                  cursor={rows[at]?.id}
                  picked={picks.picked}
                  onPick={picks.toggle}
                  onOpen={openRow}
                />
              ) : (
                polled.current && !polled.error && <NoHolds filter={filter} hasMore={next !== undefined} />
              )}
              {partial && <p class="notice hold">More is waiting than is counted here. Search, or change the order.</p>}
              <Pager pages={pages} next={next} />
            </>
          )}
        </Loaded>
        {picks.available.length > 0 && (
          <p class="keys muted">
            {KEYS.map(([key, meaning]) => (
              <span>
                <kbd>{key}</kbd> {meaning}
              </span>
            ))}
          </p>
        )}
      </div>
      {open && (
        <section key={open} class="card pane" tabIndex={-1} aria-label="Selected hold">
          <div class="pane-nav">
            <Button kind="quiet" onPress={backToList}>
              ← All holds
            </Button>
            {nextHold && (
              <Button kind="quiet" onPress={moveTo.bind(null, nextHold)}>
                Next hold →
              </Button>
            )}
          </div>
          <HoldPane
            id={open}
            onFinished={() => {
              if (document.activeElement === document.body) find('.pane')?.focus({ preventScroll: true });
            }}
          />
        </section>
      )}
      {choice && <BulkDecision {...choice} onDecided={afterBulk} onClose={setChoice.bind(null, undefined)} />}
    </div>
  );
}
