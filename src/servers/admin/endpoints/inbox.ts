import { viewChannel } from '../../../evidence/channels.js';
import { type HoldView, viewHold } from '../../../holds/views.js';
import type { Hold, HoldReader } from '../../../store/hold.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { type HoldVisibilityParts, isOperator, visibleHolds } from '../roles.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import type { ClaimParts } from './claims.js';
import type { SnaftParts } from './snaft.js';
import { pinnedRoutes, type ToolParts } from './tools.js';

export interface InboxParts extends HoldVisibilityParts, SnaftParts, ToolParts, Pick<ClaimParts, 'claims'> {
  store: HoldReader;
}

/** How much waits for this person, of each kind. */
export interface InboxView {
  waiting: { holds: number; snaft: number; claims: number; tools: number };
  /** The holds that are approved, and not yet delivered or used. */
  released: number;
  /** The newest holds that this person approved, and that did not go through or are being retried. */
  undelivered: HoldView[];
}

const SCANNED_PER_STATUS = 100;
const MAX_UNDELIVERED = 20;

function isUndelivered({ status, needs, attempts, follows }: Hold): boolean {
  if (status === 'released') return attempts > 1;
  return status === 'failed' || (needs.length === 0 && !follows);
}

async function waitingForOperators(
  { snapshot }: EndpointRequest,
  { snaft, claims, toolPins }: InboxParts,
): Promise<Omit<InboxView['waiting'], 'holds'>> {
  return {
    snaft: (await snaft.all()).filter((channel) => viewChannel(channel).status === 'pending').length,
    claims: (await claims.all()).filter(({ status }) => status === 'review').length,
    tools: (await toolPins.withheld(pinnedRoutes(snapshot))).length,
  };
}

export const INBOX_ENDPOINT: AdminEndpoint<InboxParts> = {
  methods: ['GET'],
  path: '/admin/inbox',
  ownersToo: true,
  async handle(request, parts) {
    const { store } = parts;
    const ofOwner = await visibleHolds(request, parts);
    const actors = ofOwner?.agents;
    const others = isOperator(request) ? await waitingForOperators(request, parts) : { snaft: 0, claims: 0, tools: 0 };
    const recent: Hold[] = [];
    for (const status of ['released', 'failed', 'expired'] as const) {
      // Of a sender's released holds, it is the oldest that is being tried.
      const newestFirst = status !== 'released';
      recent.push(...(await store.holds({ statuses: [status], ofOwner, newestFirst, limit: SCANNED_PER_STATUS })));
    }
    const mine = recent.filter(({ approvals }) => approvals.some(({ by }) => by.name === request.actor.name));
    return ok({
      waiting: { holds: await store.countHolds('held', actors), ...others },
      released: await store.countHolds('released', actors),
      undelivered: mine.filter(isUndelivered).slice(0, MAX_UNDELIVERED).map(viewHold),
    } satisfies InboxView);
  },
};
