import { z } from 'zod';
import { directoryLookup } from '../../../admission/signatures.js';
import type { ReceivedRequest } from '../../../admission/request.js';
import * as value from '../../../config/values.js';
import { parseName } from '../../../core/names.js';
import { Refusal } from '../../../core/refusal.js';
import { type Claim, VERIFICATION_CHANNELS, verifyTextOf, viewClaim } from '../../../evidence/claims/records.js';
import type { KeyLookup } from '../../../proof/prove.js';
import { EndpointRequest, type Endpoint, ok } from '../../endpoint.js';
import type { Claims } from '../../../evidence/claims/claims.js';
import type { Directory } from '../../../evidence/directory.js';
import type { ClaimVerifier } from '../../../evidence/claims/verifier.js';
import type { Committer } from '../../../receipts/committer.js';

export interface ClaimParts {
  claims: Claims;
  directory: Directory;
  verifier: ClaimVerifier;
  committer: Committer;
}

const VERIFICATIONS = { count: 30, seconds: 3600 };

const startSchema = z.object({
  domain: value.name,
  public_key: value.publicKey,
  description: z.string().max(500).default(''),
  capabilities: z.array(value.scope).max(32).default([]),
});

const verifySchema = z.object({ channel: value.oneOf(VERIFICATION_CHANNELS), evidence: z.string().max(512) });

/**
 * On the claim routes alone, a caller may prove a key that the directory does not have yet.
 * The name must be free before the proof is believed, or a claimant would be taken for that name's holder.
 */
export function claimantLookup(
  { claims, directory }: Pick<ClaimParts, 'claims' | 'directory'>,
  received: ReceivedRequest,
): KeyLookup {
  const starts = received.target.segments.slice(3).join('/').toLowerCase() === 'start';
  return async (keyId) => {
    const known = starts ? undefined : await directoryLookup(directory, received.snapshot)(keyId);
    if (known) return known;
    if (received.snapshot.config.claims === 'closed') {
      // After the first step, an unknown name is refused like a wrong signature, so that the response reveals no names.
      if (!starts) return undefined;
      throw new Refusal('denied', 'This gateway takes no claims. Ask its operator to add your key.');
    }
    if (!claims.mayAcceptClaimant())
      throw new Refusal('rate_limited', 'Too many claims are arriving. Retry shortly.', { retryAfter: 1 });
    const name = parseName(keyId);
    if (!starts) {
      const claim = name && (await claims.find(name));
      const waits = claim && claim.status !== 'active' && (await directory.isUnused(received.snapshot, claim));
      return waits ? { signer: { name: claim.name, key: claim.key } } : undefined;
    }
    const { domain, public_key: key } = new EndpointRequest(received).body(startSchema);
    if (domain !== name)
      throw new Refusal('sender_mismatch', 'Sign a claim under the name that it claims, with the key that it names.');
    await claims.requireFree(received.snapshot, { name, key });
    return { signer: { name, key } };
  };
}

async function ownClaim({ actor }: EndpointRequest, { claims }: ClaimParts): Promise<Claim> {
  const claim = await claims.find(actor.name);
  if (claim?.key === actor.key) return claim;
  throw new Refusal('not_found', `${actor.name} is not a name that was claimed here.`);
}

export const CLAIM_ENDPOINTS: Endpoint<ClaimParts>[] = [
  {
    methods: ['POST'],
    path: '/api/ains/claim/start',
    async handle(request, { claims }) {
      const { description, capabilities } = request.body(startSchema);
      return ok(viewClaim(await claims.start(request.actor, { description, capabilities })), 201);
    },
  },
  {
    methods: ['POST'],
    path: '/api/ains/claim/complete',
    handle: async (request, { claims }) => ok(viewClaim(await claims.complete(request.snapshot, request.actor))),
  },
  {
    methods: ['POST'],
    path: '/api/ains/claim/verify',
    async handle(request, parts) {
      const { channel, evidence } = request.body(verifySchema);
      const claim = await ownClaim(request, parts);
      const { denial } = await parts.committer.commit({
        usage: { quotas: [{ key: `${claim.name} claim verify`, rate: VERIFICATIONS }] },
      });
      if (denial?.cause === 'over_quota')
        throw new Refusal('rate_limited', `A name gets ${VERIFICATIONS.count} verifications an hour.`, denial);
      const fact = await parts.verifier.verify(channel, evidence, verifyTextOf(claim));
      return ok(viewClaim(await parts.claims.addVerification(request.actor, fact)));
    },
  },
  {
    methods: ['GET'],
    path: '/api/ains/claim/status/{name}',
    async handle(request, parts) {
      if (request.nameParameter('name') !== request.actor.name)
        throw new Refusal('not_yours', 'You may read only your own claim.');
      return ok(viewClaim(await ownClaim(request, parts)));
    },
  },
];
