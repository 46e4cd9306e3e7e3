import { issuerNamedBy } from '../config/vouched-names.js';
import { Refusal } from '../core/refusal.js';
import type { Directory } from '../evidence/directory.js';
import type { Issuers } from '../evidence/tokens/issuers.js';
import { bearerTokens, unverifiedToken } from '../proof/bearer.js';
import type { Identity, ReceivedRequest } from './request.js';

/** Whether the request has a token that names a listed issuer, valid or not. */
export function hasListedToken({ snapshot, http }: ReceivedRequest): boolean {
  return snapshot.config.issuers.size > 0 && bearerTokens(http.headers).some((token) => issuerNamedBy(snapshot, token));
}

/** Verifies the bearer token of a request that has no signature. Any token but a listed issuer's is the agent's business. */
export async function identityFromToken(
  request: ReceivedRequest,
  { issuers, directory }: { issuers: Issuers; directory: Directory },
): Promise<Identity | undefined> {
  const { snapshot, http } = request;
  const { proofs } = snapshot.config;
  const [token] = bearerTokens(http.headers);
  if (token === undefined) return undefined;
  const [isRepeated, isAccepted] = [http.headers.get('authorization')?.length !== 1, proofs.includes('bearer')];
  if (isRepeated || !isAccepted) {
    if (!hasListedToken(request)) return undefined;
    const notAccepted = `Sign with ${proofs.join(' or ')}; bearer is not accepted here.`;
    throw new Refusal('malformed_proof', isAccepted ? 'Send the Authorization header once.' : notAccepted);
  }
  const verified = await issuers.verify(snapshot, token);
  if (!verified) return undefined;
  const { signer, expiresAt } = verified;
  if (!(await directory.isValid(snapshot, signer))) throw unverifiedToken();
  // A token can be used again, so only the rate limits are left to spend.
  return { name: signer.name, bound: false, challenged: false, bearer: true, signer, expiresAt, unspent: {} };
}
