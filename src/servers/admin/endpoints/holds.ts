import { z } from 'zod';
import { ownerOf } from '../../../config/snapshot.js';
import * as value from '../../../config/values.js';
import type { Name } from '../../../core/names.js';
import { Refusal } from '../../../core/refusal.js';
import type { Directory } from '../../../evidence/directory.js';
import { whoCanApprove } from '../../../holds/approvers.js';
import type { HoldPreviews } from '../../../holds/previews.js';
import { groupHolds, searchHolds } from '../../../holds/search.js';
import { type HoldDetail, type HoldView, viewHold, viewHoldInFull } from '../../../holds/views.js';
import { countPending, type Hold, HOLD_STATUSES, type HoldFilter, type HoldReader } from '../../../store/hold.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { type HoldVisibilityParts, maySeeHold, visibleHolds } from '../roles.js';
import { type AdminEndpoint, pageQuery } from './admin-endpoint.js';

export interface HoldParts extends HoldVisibilityParts {
  store: HoldReader;
  directory: Directory;
  holdPreviews: HoldPreviews;
}

export interface HoldForReview extends HoldDetail {
  /** Those whose approval it can still use. */
  can_approve: Name[];
}

/** The waiting holds of one sender with one action. */
export interface HoldGroupView {
  actor: Name;
  owner?: Name;
  action: string;
  count: number;
  classes: string[];
  /** The first few. */
  holds: HoldView[];
}

export interface HoldGroups {
  groups: HoldGroupView[];
  /** False if there are more groups than `limit`, or more holds than one request counts. */
  complete: boolean;
}

const groupQuery = z.object({
  limit: pageQuery.limit,
  actor: value.name.optional(),
  preview: value.flag.default(false),
  order: value.oneOf(['oldest', 'newest']).default('oldest'),
});

const listQuery = groupQuery.extend({
  after: pageQuery.after,
  status: value.oneOf(HOLD_STATUSES).optional(),
  action: value.action.optional(),
  search: z.string().max(256).optional(),
});

export async function visibleHold(request: EndpointRequest, parts: HoldParts, id: string): Promise<Hold> {
  const hold = await parts.store.hold(id);
  if (!hold || !(await maySeeHold(request, parts, hold)))
    throw new Refusal('not_found', 'There is no hold with this id.');
  return hold;
}

/** Counted over the holds that this person may see and that are held, or released but not yet delivered. */
async function pendingCount(agents: readonly Name[] | undefined, store: HoldReader): Promise<number> {
  if (!agents) return countPending(await store.holdUsage());
  return (await store.countHolds('held', agents)) + (await store.countHolds('released', agents));
}

async function filterOf(
  request: EndpointRequest,
  parts: HoldParts,
  { actor, order }: Pick<z.output<typeof groupQuery>, 'actor' | 'order'>,
): Promise<HoldFilter> {
  return { ofOwner: await visibleHolds(request, parts), actors: actor && [actor], newestFirst: order === 'newest' };
}

async function viewAll(holds: readonly Hold[], previews: HoldPreviews | false): Promise<HoldView[]> {
  const views: HoldView[] = [];
  for (const hold of holds) views.push({ ...viewHold(hold), preview: previews ? await previews.of(hold) : undefined });
  return views;
}

export const HOLD_ENDPOINTS: AdminEndpoint<HoldParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/holds',
    query: listQuery,
    ownersToo: true,
    async handle(request, parts) {
      const { status, actor, order, preview, ...search } = request.query(listQuery);
      const filter = { ...(await filterOf(request, parts, { actor, order })), statuses: status && [status] };
      const { holds, next } = await searchHolds(parts.store, { ...filter, ...search });
      const pending = await pendingCount(filter.ofOwner?.agents, parts.store);
      return ok({ holds: await viewAll(holds, preview && parts.holdPreviews), next, pending });
    },
  },
  {
    methods: ['GET'],
    path: '/admin/holds/groups',
    query: groupQuery,
    ownersToo: true,
    async handle(request, parts) {
      const query = request.query(groupQuery);
      const filter = await filterOf(request, parts, query);
      const { groups, complete } = await groupHolds(parts.store, { ...filter, statuses: ['held'] });
      const views: HoldGroupView[] = [];
      for (const { classes, holds, ...group } of groups.slice(0, query.limit)) {
        const listed = await viewAll(holds, query.preview && parts.holdPreviews);
        views.push({ ...group, owner: ownerOf(request.snapshot, group.actor), classes: [...classes], holds: listed });
      }
      return ok({ groups: views, complete: complete && groups.length <= query.limit } satisfies HoldGroups);
    },
  },
  {
    methods: ['GET'],
    path: '/admin/holds/{id}',
    ownersToo: true,
    async handle(request, parts) {
      const { store, directory } = parts;
      const hold = await visibleHold(request, parts, request.parameter('id'));
      return ok({
        ...(await viewHoldInFull(hold, store)),
        can_approve: await whoCanApprove(request.snapshot, directory, hold),
      } satisfies HoldForReview);
    },
  },
];
