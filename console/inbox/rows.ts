import type { HoldView } from '../../src/holds/views.js';
import type { HoldGroups, HoldGroupView } from '../../src/servers/admin/endpoints/holds.js';
import { withQuery } from '../api/client.js';
import { type Polled, usePoll } from '../api/hooks.js';

/** A page of waiting holds is long, so that one act can clear a flood. */
const PAGE_SIZES = { waiting: 500, others: 50, groups: 200 };

export type Row = { id: string } & ({ hold: HoldView; group?: undefined } | { group: HoldGroupView; hold?: undefined });

export interface HoldFilter {
  status: string;
  order: string;
  actor: string;
  action: string;
  search: string;
  after: string | undefined;
}

export interface Rows {
  rows: Row[];
  next?: string;
  /** The holds are grouped, and some groups are left out or not fully counted. */
  partial?: boolean;
}

type Response = HoldGroups | { holds: HoldView[]; next?: string };

const holdRow = (hold: HoldView): Row => ({ id: hold.id, hold });

function rowsOf(response: Response): Rows {
  if ('holds' in response) return { rows: response.holds.map(holdRow), next: response.next };
  const rows = response.groups.flatMap((group) => [
    ...(group.count > 1 ? [{ id: `group-${group.actor}-${group.action}`, group }] : []),
    ...group.holds.map(holdRow),
  ]);
  return { rows, partial: !response.complete };
}

export function isUnfiltered({ status, actor, action, search, after }: HoldFilter): boolean {
  return status === 'held' && !actor && !action && !search && !after;
}

/** With no filter, the waiting holds come grouped by sender and action, so that a flood hides nothing else. */
export function useRows(filter: HoldFilter): Polled<Rows> & { path: string } {
  const { status, order, search } = filter;
  const limit = status === 'held' ? PAGE_SIZES.waiting : PAGE_SIZES.others;
  const path = isUnfiltered(filter)
    ? withQuery('/holds/groups', { order, limit: PAGE_SIZES.groups, preview: 'true' })
    : withQuery('/holds', { ...filter, status: status === 'any' ? undefined : status, limit, preview: 'true' });
  const polled = usePoll<Response>(path, search ? 10 : 3);
  return { ...polled, data: polled.data && rowsOf(polled.data), path };
}
