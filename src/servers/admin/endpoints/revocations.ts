import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import * as value from '../../../config/values.js';
import { type Name, parseStoredName } from '../../../core/names.js';
import { isoTime } from '../../../core/quantities.js';
import { Refusal } from '../../../core/refusal.js';
import type { Revocation } from '../../../evidence/revocations.js';
import { type EndpointRequest, ok } from '../../endpoint.js';
import { type AdminEndpoint, note, pageWithin, plainListQuery } from './admin-endpoint.js';
import type { Directory } from '../../../evidence/directory.js';
import type { Revocations } from '../../../evidence/revocations.js';
import type { HoldReview } from '../../../holds/review.js';
import type { Log } from '../../../telemetry/log.js';
import type { Replicas } from '../../../store/store.js';

export interface RevocationParts {
  directory: Directory;
  revocations: Revocations;
  holdReview: HoldReview;
  log: Log;
  afterKeyChange: () => Promise<void>;
  store: Replicas;
}

export interface RevocationView {
  agent: Name;
  /** Absent where the name had no key when it was revoked. */
  public_key?: string;
  reason: string;
  by: Name;
  at: string;
}

/** The response to a revocation. The key is revoked whatever these fields say. */
export interface RevocationResult extends RevocationView {
  /** False if the store could not be written. The revocation then applies only in this process, which retries the write. */
  stored: boolean;
  receipted: boolean;
}

export function viewRevocation({ name, key, reason, by, at }: Revocation): RevocationView {
  return { agent: name, public_key: key, reason, by, at: isoTime(at) };
}

/** The revocation is in force already. The response waits this long at most for what the key authorised to be ended. */
const ENDING_MILLISECONDS = 1000;

const revokeSchema = z.strictObject({ agent: value.name, reason: note.default('') });

/** A name that cannot be looked up counts as active, so that a failing store does not hold up a revocation. */
export async function isLastOperator(
  { snapshot }: EndpointRequest,
  directory: Directory,
  name: Name,
): Promise<boolean> {
  if (!snapshot.config.operators.has(name)) return false;
  for (const other of snapshot.config.operators.keys()) {
    if (other !== name && (await directory.isActive(snapshot, other).catch(() => true))) return false;
  }
  return true;
}

export const REVOCATION_ENDPOINTS: AdminEndpoint<RevocationParts>[] = [
  {
    methods: ['POST'],
    path: '/admin/revoke',
    admitsWithoutCommit: true,
    async handle(request, parts) {
      const { agent, reason } = request.body(revokeSchema);
      const by = request.actor.name;
      if (await isLastOperator(request, parts.directory, agent))
        throw new Refusal(
          'conflict',
          `${agent} was not revoked: it is the only operator, so nobody could undo that. If its key has leaked, ` +
            `replace its public_key in the config, which ends all that the old key authorised. Or add another operator first.`,
        );
      const key = await parts.directory.keyOf(request.snapshot, agent).catch(() => undefined);
      const revocation = { name: agent, key, reason, by, at: Date.now() };
      const { stored, receipted } = await parts.revocations.add(revocation);
      const ended = parts.afterKeyChange().catch((error: unknown) => {
        parts.log.error(
          { err: error, agent },
          'a revocation is in force, but what its key authorised is not ended yet',
        );
      });
      await Promise.race([ended, sleep(ENDING_MILLISECONDS, undefined, { ref: false })]);
      return ok({ ...viewRevocation(revocation), stored, receipted } satisfies RevocationResult);
    },
  },
  {
    methods: ['GET'],
    path: '/admin/revocations',
    query: plainListQuery,
    async handle(request, { revocations }) {
      const { items, next } = pageWithin(await revocations.list(), request.query(plainListQuery), ({ name }) => name);
      return ok({ revocations: items.map(viewRevocation), next });
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/revocations/{agent}',
    async handle(request, parts) {
      const agent = request.nameParameter('agent', parseStoredName);
      const { at } = request.body(z.object({ at: value.instant.optional() }));
      // What the key had authorised must be ended for good before the key counts again.
      if (!(await parts.store.replicasAgree(request.snapshot.hash)))
        throw new Refusal('conflict', 'The replicas have different configs. Lift the revocation once they agree.');
      await parts.afterKeyChange();
      await parts.holdReview.task.idle();
      if (!(await parts.revocations.lift(agent, request.actor.name, at)))
        throw new Refusal('not_found', `${agent} is not revoked.`);
      return ok({ agent, status: 'lifted' });
    },
  },
];
