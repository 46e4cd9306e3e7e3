import { z } from 'zod';
import * as value from '../../../config/values.js';
import type { Name } from '../../../core/names.js';
import { Refusal } from '../../../core/refusal.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { viewHold, viewHoldInFull } from '../../../holds/views.js';
import { type Hold, HOLD_STATUSES } from '../../../store/hold.js';
import { countPending } from '../../../store/hold.js';
import { type AdminEndpoint, note, pageOf, pageQuery } from './admin-endpoint.js';
import { type HoldVisibilityParts, isOperator, maySeeHold, visibleHolds } from '../roles.js';
import type { HoldApprovals } from '../../../holds/approvals.js';
import type { HoldReader } from '../../../store/hold.js';

export interface HoldParts extends HoldVisibilityParts {
  approvals: HoldApprovals;
  store: HoldReader;
}

const MAX_GRANT_SECONDS = 365 * 86_400;

const listQuery = z.object({
  ...pageQuery,
  status: value.oneOf(HOLD_STATUSES).optional(),
  actor: value.name.optional(),
  order: value.oneOf(['oldest', 'newest']).default('oldest'),
});

const decisionSchema = z.strictObject({
  note: note.optional(),
  version: value.count.optional(),
  for_seconds: value.duration.pipe(z.number().max(MAX_GRANT_SECONDS)).optional(),
});

async function holdIn(request: EndpointRequest, parts: HoldParts): Promise<Hold> {
  const hold = await parts.store.hold(request.parameter('id'));
  if (!hold || !(await maySeeHold(request, parts, hold)))
    throw new Refusal('not_found', 'There is no hold with this id.');
  return hold;
}

/** Counted over the holds that this person may see and that are held, or released but not yet delivered. */
async function pendingCount(agents: readonly Name[] | undefined, store: HoldReader): Promise<number> {
  if (!agents) return countPending(await store.holdUsage());
  const usages = await Promise.all(agents.map((agent) => store.holdUsage(agent)));
  return usages.reduce((sum, { actor }) => sum + actor.count, 0);
}

export const HOLD_ENDPOINTS: AdminEndpoint<HoldParts>[] = [
  {
    methods: ['GET'],
    path: '/admin/holds',
    query: listQuery,
    ownersToo: true,
    async handle(request, parts) {
      const { store } = parts;
      const { status, actor, order, after, limit } = request.query(listQuery);
      const ofOwner = await visibleHolds(request, parts);
      const found = await store.holds({
        statuses: status && [status],
        actors: actor && [actor],
        ofOwner,
        newestFirst: order === 'newest',
        after,
        limit: limit + 1,
      });
      const { items, next } = pageOf(found, limit, ({ id }) => id);
      return ok({ holds: items.map(viewHold), next, pending: await pendingCount(ofOwner?.agents, store) });
    },
  },
  {
    methods: ['GET'],
    path: '/admin/holds/{id}',
    ownersToo: true,
    async handle(request, parts) {
      const hold = await holdIn(request, parts);
      return ok(viewHoldInFull(hold, await parts.store.heldRequest(hold.id)));
    },
  },
  ...(['approve', 'reject'] as const).map((verb): AdminEndpoint<HoldParts> => ({
    methods: ['POST'],
    path: `/admin/holds/{id}/${verb}`,
    ownersToo: true,
    async handle(request, parts) {
      const { for_seconds: forSeconds, ...given } = request.body(decisionSchema);
      const hold = await holdIn(request, parts);
      return ok(
        viewHold(
          await parts.approvals[verb](hold, {
            ...given,
            forSeconds,
            by: request.actor,
            role: isOperator(request) ? 'operator' : 'owner',
          }),
        ),
      );
    },
  })),
];
