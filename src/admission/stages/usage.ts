import { Refusal } from '../../core/refusal.js';
import type { Denial, Quota, Usage } from '../../store/commit.js';
import type { RequestSoFar } from '../request.js';

/** The rate limits that the request's actions count toward. Callers without a proof share one allowance. */
function quotasOf({ identity, actions }: RequestSoFar): Quota[] | undefined {
  const quotas = actions?.flatMap(({ intent: { action, rateLimit: rate } }) =>
    rate ? { key: `${identity?.name ?? ''} ${action}`, rate } : [],
  );
  return quotas?.length ? quotas : undefined;
}

/** What the request has yet to spend, if anything. Shadow mode spends no challenge, because that is evidence. */
export function usageOf(
  request: RequestSoFar,
  { counted, preconditions, charges }: { counted: boolean } & Pick<Usage, 'preconditions' | 'charges'>,
): Usage | undefined {
  const { identity, shadowed } = request;
  const { proof, challenge } = identity?.unspent ?? {};
  // Quotas are counted together with the proof, so that a retry or a delivery is not counted again.
  const quotas = counted && (identity?.unspent ?? !identity) ? quotasOf(request) : undefined;
  if (!proof && !quotas && !preconditions && !charges) return undefined;
  return { preconditions, challenge: shadowed ? undefined : challenge, proof, quotas, charges };
}

export function rateLimited({ actions }: RequestSoFar, retryAfter: number): Refusal {
  const limited = actions?.flatMap(({ intent }) => (intent.rateLimit ? intent.action : [])).join(' or ');
  return new Refusal('rate_limited', `The rate limit of ${limited} is used up. Try again in ${retryAfter} s.`, {
    retryAfter,
  });
}

export function unspendableProof(cause: Denial['cause']): Refusal {
  if (cause === 'replayed')
    return new Refusal('replayed_proof', 'This proof has been used. Sign each request afresh, with a new nonce.');
  if (cause === 'forgotten') {
    return new Refusal(
      'stale_proof',
      "Proofs of this date can no longer be checked for reuse. Check the gateway's clock, and sign again.",
    );
  }
  return new Refusal('unavailable', 'The replay memory has no room for more of your proofs. Slow down.', {
    retryAfter: 5,
  });
}
