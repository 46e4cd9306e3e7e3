import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { parseName } from '../../src/core/names.js';
import type { HoldView } from '../../src/holds/views.js';
import { HOLD_STATUSES, type HoldStatus } from '../../src/store/hold.js';
import { useParameter } from '../api/address.js';
import { withQuery } from '../api/client.js';
import { usePoll } from '../api/hooks.js';
import { Search, Select } from '../components/controls.js';
import { Pager, usePages } from '../components/paging.js';
import { Empty, ErrorNotice, Loaded } from '../components/states.js';
import { HoldList } from './hold-list.js';
import { HoldPane } from './hold-pane.js';
import { STATUSES } from './status.js';

const PAGE_SIZE = 50;
const STATUS_OPTIONS = [
  ...HOLD_STATUSES.map((status) => [status, STATUSES[status].name] as const),
  ['any', 'Any status'] as const,
];

export function Holds(): VNode {
  const [status, setStatus] = useParameter<HoldStatus | 'any'>('status', 'held');
  const [order, setOrder] = useParameter('order', 'oldest');
  const [sender, setSender] = useParameter('sender', '');
  const actor = parseName(sender);
  const filter = { status: status === 'any' ? undefined : status, order, actor };
  const pages = usePages();
  const path = withQuery('/holds', { ...filter, after: pages.after, limit: PAGE_SIZE });
  const polled = usePoll<{ holds: HoldView[]; next?: string }>(path, 3);

  // A selection is never moved by a poll, so that no click lands on a hold that the person has not read.
  const [selection, setSelection] = useState<{ id: string; path: string }>();
  const selected = selection?.path === path ? selection.id : undefined;
  const select = (id: string): void => {
    setSelection({ id, path });
  };
  const first = polled.current ? polled.data?.holds[0]?.id : undefined;
  useEffect(() => {
    if (first && !selected) select(first);
  }, [first, selected]);

  // A narrow screen shows either the list or the hold, whichever has the focus.
  const [focus, setFocus] = useState<{ on: 'list' | 'pane' }>();
  const list = useRef<HTMLDivElement>(null);
  const pane = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (focus?.on === 'pane') pane.current?.focus();
    else if (focus) (list.current?.querySelector<HTMLElement>('.holds') ?? list.current)?.focus();
  }, [focus]);
  const backToList = (): void => {
    setFocus({ on: 'list' });
  };
  const keepFocus = (): void => {
    if (focus && document.activeElement === document.body) pane.current?.focus();
  };

  return (
    <div class={`split ${selected ? `on-${focus?.on ?? 'list'}` : 'alone'}`}>
      <div class="card list" ref={list} tabIndex={-1}>
        <div class="filters">
          <Select label="Status" value={status} options={STATUS_OPTIONS} onChange={setStatus} />
          <Select
            label="Order"
            value={order}
            options={[
              ['oldest', 'Oldest'],
              ['newest', 'Newest'],
            ]}
            onChange={setOrder}
          />
          <Search label="Sender" value={sender} onChange={setSender} />
        </div>
        <ErrorNotice>{sender && !actor ? 'Give a whole name, such as planner.aint.' : undefined}</ErrorNotice>
        <Loaded from={polled}>
          {({ holds, next }) => (
            <>
              {holds.length > 0 ? (
                <HoldList
                  key={pages.after}
                  holds={holds}
                  selected={selected}
                  onSelect={select}
                  onOpen={(id) => {
                    select(id);
                    setFocus({ on: 'pane' });
                  }}
                />
              ) : status === 'held' && !actor && !pages.after ? (
                <Empty icon="admit" title="Nothing is waiting">
                  A request that needs a person appears here as soon as it is held.
                </Empty>
              ) : (
                <Empty icon="inbox" title="No such holds">
                  Try another status or page, or the sender’s whole name.
                </Empty>
              )}
              <Pager pages={pages} next={next} />
            </>
          )}
        </Loaded>
      </div>
      {selected && (
        <section
          key={selected}
          class="card pane"
          ref={pane}
          tabIndex={-1}
          aria-label="Selected hold"
          onKeyDown={({ key }) => {
            if (key === 'Escape') backToList();
          }}
        >
          <button class="quiet back" onClick={backToList}>
            ← All holds
          </button>
          <HoldPane id={selected} onFinished={keepFocus} />
        </section>
      )}
    </div>
  );
}
