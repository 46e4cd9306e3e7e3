import { z } from 'zod';
import * as value from '../../../config/values.js';
import type { Name } from '../../../core/names.js';
import { asRefusal, type RefusalCode } from '../../../core/refusal.js';
import type { HoldApprovals, PersonDecision } from '../../../holds/approvals.js';
import { whoCanApprove } from '../../../holds/approvers.js';
import { grantableNeeds } from '../../../holds/grant-scope.js';
import { type HoldView, viewHold } from '../../../holds/views.js';
import type { Committer } from '../../../receipts/committer.js';
import type { Hold, HoldStatus } from '../../../store/hold.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { isOperator } from '../roles.js';
import { type AdminEndpoint, note } from './admin-endpoint.js';
import { type HoldParts, visibleHold } from './holds.js';

export interface HoldDecisionParts extends HoldParts {
  approvals: HoldApprovals;
  committer: Committer;
}

export type Verb = 'approve' | 'reject';

export interface DecidedHold extends HoldView {
  can_approve: Name[];
  /** Set if `for_seconds` granted nothing. */
  warning?: string;
}

/** What became of one hold of many: its new status, or why it was left alone. */
export interface BulkResult {
  id: string;
  status?: HoldStatus;
  code?: RefusalCode;
  reason?: string;
}

const MAX_GRANT_SECONDS = 365 * 86_400;
const MAX_HOLDS_AT_ONCE = 500;

const decisionSchema = z.strictObject({
  note: note.optional(),
  version: value.count.optional(),
  for_seconds: value.duration.pipe(z.number().max(MAX_GRANT_SECONDS)).optional(),
});

const bulkSchema = z.strictObject({
  note: note.optional(),
  holds: z
    .array(z.strictObject({ id: z.string().max(64), version: value.count.optional() }))
    .min(1)
    .max(MAX_HOLDS_AT_ONCE),
});

function decisionBy(request: EndpointRequest): PersonDecision {
  return { by: request.actor, role: isOperator(request) ? 'operator' : 'owner' };
}

function whyNothingGranted({ status, needs }: Hold): string | undefined {
  if (status !== 'held') return 'Nothing was granted for later requests, because this hold had already been released.';
  if (grantableNeeds(needs).length > 0) return undefined;
  return (
    'Nothing was granted for later requests, and the next one will ask again: an approval for a while ' +
    'stands in only for a relation or a channel. To stop being asked, loosen the class or change the rule.'
  );
}

function decideOne(verb: Verb): AdminEndpoint<HoldDecisionParts> {
  return {
    methods: ['POST'],
    path: `/admin/holds/{id}/${verb}`,
    ownersToo: true,
    async handle(request, parts) {
      const { approvals, directory } = parts;
      const { for_seconds: forSeconds, ...given } = request.body(decisionSchema);
      const before = await visibleHold(request, parts, request.parameter('id'));
      const after = await approvals[verb](before, { ...decisionBy(request), ...given, forSeconds });
      return ok({
        ...viewHold(after),
        can_approve: await whoCanApprove(request.snapshot, directory, after),
        warning: verb === 'approve' && forSeconds !== undefined ? whyNothingGranted(before) : undefined,
      } satisfies DecidedHold);
    },
  };
}

/** It takes a list and never a filter, so that it cannot cover a hold which arrived after the person looked. */
function decideMany(verb: Verb): AdminEndpoint<HoldDecisionParts> {
  return {
    methods: ['POST'],
    path: `/admin/holds/${verb}`,
    ownersToo: true,
    async handle(request, parts) {
      const { approvals, committer } = parts;
      const { holds, note } = request.body(bulkSchema);
      const decide = async ({ id, version }: (typeof holds)[number]): Promise<BulkResult> => {
        try {
          const hold = await visibleHold(request, parts, id);
          return { id, status: (await approvals[verb](hold, { ...decisionBy(request), note, version })).status };
        } catch (error) {
          const { code, reason, status } = asRefusal(error);
          if (code === 'unavailable') throw error;
          const denied = { event: 'endpoint', step: 'denied', actor: request.actor.name, code, hold: id } as const;
          if (status === 403) await committer.commit({ receipts: [denied] });
          return { id, code, reason };
        }
      };
      if (verb === 'reject') return ok({ results: await Promise.all(holds.map(decide)) });
      // One at a time and oldest first, so that a sender's requests are delivered in the order in which they came.
      const results: BulkResult[] = [];
      for (const hold of holds.toSorted((one, other) => (one.id < other.id ? -1 : 1))) results.push(await decide(hold));
      return ok({ results });
    },
  };
}

export const HOLD_DECISION_ENDPOINTS = (['approve', 'reject'] as const).flatMap((verb) => [
  decideOne(verb),
  decideMany(verb),
]);
