import { z } from 'zod';
import { servesRecipient } from '../../../config/snapshot.js';
import * as value from '../../../config/values.js';
import { Refusal } from '../../../core/refusal.js';
import { channelStatus, viewChannel } from '../../../evidence/channels.js';
import type { SnaftStep } from '../../../evidence/snaft.js';
import { DEFAULT_SNAFT_SCOPE } from '../../../policy/intent.js';
import { type Endpoint, ok } from '../../endpoint.js';
import type { Snaft } from '../../../evidence/snaft.js';

export interface SnaftParts {
  snaft: Snaft;
}

const MAX_TTL_SECONDS = 30 * 86_400;

const proposalSchema = z.object({
  to: value.name,
  intent: z.string().max(200).default(''),
  scope: value.listOf(value.scope).pipe(z.array(z.string()).min(1).max(16)).default([DEFAULT_SNAFT_SCOPE]),
  ttl: value.duration.pipe(z.number().max(MAX_TTL_SECONDS)).default(300),
});

const stepSchema = z.object({ reason: z.string().max(1000).optional(), note: z.string().max(1000).optional() });

export const SNAFT_STEPS: readonly SnaftStep[] = ['accept', 'reject', 'close'];

export function snaftStepEndpoint(step: SnaftStep, path: string, asOperator: boolean): Endpoint<SnaftParts> {
  return {
    methods: ['POST'],
    path,
    async handle(request, { snaft }) {
      const { reason, note = reason } = request.body(stepSchema);
      return ok(
        viewChannel(await snaft.take(step, request.parameter('id'), { signer: request.actor, asOperator }, note)),
      );
    },
  };
}

export const SNAFT_ENDPOINTS: Endpoint<SnaftParts>[] = [
  {
    methods: ['POST'],
    path: '/api/snaft/propose',
    async handle(request, { snaft }) {
      const proposal = request.body(proposalSchema);
      if (!servesRecipient(request.snapshot, proposal.to)) {
        throw new Refusal(
          'wrong_recipient',
          `This gateway does not serve ${proposal.to}. Propose at that agent's gateway.`,
        );
      }
      return ok(viewChannel(await snaft.propose(request.actor, proposal)), 201);
    },
  },
  ...SNAFT_STEPS.map((step) => snaftStepEndpoint(step, `/api/snaft/${step}/{id}`, false)),
  {
    methods: ['GET'],
    path: '/api/snaft/incoming',
    async handle({ actor }, { snaft }) {
      const incoming = (await snaft.all()).filter(
        (channel) => channel.to === actor.name && channelStatus(channel, Date.now()) === 'pending',
      );
      return ok({ proposals: incoming.map(viewChannel) });
    },
  },
  {
    methods: ['GET'],
    path: '/api/snaft/status/{id}',
    async handle(request, { snaft }) {
      return ok(viewChannel(await snaft.find(request.parameter('id'), { signer: request.actor, asOperator: false })));
    },
  },
];
