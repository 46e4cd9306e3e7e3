import type { VNode } from 'preact';
import { HOLD_STATUSES } from '../../src/store/hold.js';
import { type AddressChanges, changeAddress, useAddress } from '../api/address.js';
import { Button, Search, Select } from '../components/controls.js';
import { usePages } from '../components/paging.js';
import { SafeText } from '../components/text.js';
import type { HoldFilter } from './rows.js';
import { STATUSES } from './status.js';

const STATUS_OPTIONS: [string, string][] = [
  ...HOLD_STATUSES.map((status): [string, string] => [status, STATUSES[status].name]),
  ['any', 'Any status'],
];
const ORDER_OPTIONS = [
  ['oldest', 'Oldest'],
  ['newest', 'Newest'],
] as const;

/** What waits is listed oldest first, and history newest first, unless the address says otherwise. */
export function useHoldFilter(): HoldFilter {
  const { parameters } = useAddress();
  const text = (name: string): string => parameters.get(name) ?? '';
  const status = STATUS_OPTIONS.find(([value]) => value === text('status'))?.[0] ?? 'held';
  const order =
    ORDER_OPTIONS.find(([value]) => value === text('order'))?.[0] ?? (status === 'held' ? 'oldest' : 'newest');
  return {
    status,
    order,
    actor: text('actor'),
    action: text('action'),
    search: text('search'),
    after: usePages().after,
  };
}

export function changeFilter(changes: AddressChanges): void {
  changeAddress({ ...changes, after: undefined, hold: undefined });
}

export function HoldFilters({ filter: { status, order, actor, action, search } }: { filter: HoldFilter }): VNode {
  const set =
    (name: string) =>
    (value: string): void => {
      changeFilter({ [name]: value });
    };
  return (
    <div class="filters">
      <Search label="Search" value={search} onChange={set('search')} />
      <Select label="Status" value={status} options={STATUS_OPTIONS} onChange={set('status')} />
      <Select<string> label="Order" value={order} options={ORDER_OPTIONS} onChange={set('order')} />
      {(actor || action) && (
        <p class="scope">
          <span class="grow">
            Only <SafeText>{[action, actor && `from ${actor}`].filter(Boolean).join(' ')}</SafeText>
          </span>
          <Button
            kind="quiet"
            onPress={() => {
              changeFilter({ actor: undefined, action: undefined });
            }}
          >
            Show everything
          </Button>
        </p>
      )}
    </div>
  );
}
