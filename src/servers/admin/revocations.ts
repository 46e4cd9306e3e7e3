import { z } from 'zod';
import * as value from '../../config/values.js';
import type { Name } from '../../core/names.js';
import { isoTime } from '../../core/quantities.js';
import { Refusal } from '../../core/refusal.js';
import type { Revocation } from '../../evidence/revocations.js';
import { ok } from '../endpoint.js';
import { type AdminEndpoint, note, pageQuery, pageWithin } from './admin-endpoint.js';

export interface RevocationView {
  agent: Name;
  /** Absent where the name had no key when it was revoked. */
  public_key?: string;
  reason: string;
  by: Name;
  at: string;
}

/** The answer to a revocation. It is in force whatever these say. */
export interface RevocationResult extends RevocationView {
  /** False where the store could not be written: it then holds in this process alone, which keeps trying to store it. */
  stored: boolean;
  receipted: boolean;
}

function viewRevocation({ name, key, reason, by, at }: Revocation): RevocationView {
  return { agent: name, public_key: key, reason, by, at: isoTime(at) };
}

const revokeSchema = z.strictObject({ agent: value.name, reason: note.default('') });

export const REVOCATION_ENDPOINTS: AdminEndpoint[] = [
  {
    methods: ['POST'],
    path: '/admin/revoke',
    despiteStorageFailure: true,
    async answer(request, services) {
      const { agent, reason } = request.body(revokeSchema);
      const by = request.actor.name;
      const succeeds = (step: Promise<unknown>): Promise<boolean> =>
        step.then(
          () => true,
          (error: unknown) => (
            services.log.error({ err: error, agent }, 'a revocation is in force, but not fully recorded'),
            false
          ),
        );
      const key = await services.directory.keyOf(request.snapshot, agent).catch(() => undefined);
      const revocation = { name: agent, key, reason, by, at: Date.now() };
      const stored = await succeeds(services.revocations.add(revocation));
      const receipted = await succeeds(
        services.committer.record({ event: 'evidence', step: 'revoked', actor: agent, by, detail: { reason } }),
      );
      await succeeds(services.afterKeyChange());
      return ok({ ...viewRevocation(revocation), stored, receipted } satisfies RevocationResult);
    },
  },
  {
    methods: ['GET'],
    path: '/admin/revocations',
    async answer(request, { revocations }) {
      const { items, next } = pageWithin(
        await revocations.list(),
        request.query(z.object(pageQuery)),
        ({ name }) => name,
      );
      return ok({ revocations: items.map(viewRevocation), next });
    },
  },
  {
    methods: ['DELETE'],
    path: '/admin/revocations/{agent}',
    async answer(request, services) {
      const agent = request.nameParameter('agent');
      // What the key had authorised must be ended for good before the key counts again.
      if (!(await services.store.replicasAgree(request.snapshot.hash)))
        throw new Refusal('conflict', 'The replicas have different configs. Lift the revocation once they agree.');
      await services.afterKeyChange();
      await services.holds.review.task.idle();
      if (!(await services.revocations.lift(agent))) throw new Refusal('not_found', `${agent} is not revoked.`);
      await services.committer.record({
        event: 'evidence',
        step: 'revocation_lifted',
        actor: agent,
        by: request.actor.name,
      });
      return ok({ agent, status: 'lifted' });
    },
  },
];
