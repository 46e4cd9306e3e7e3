import { asRefusal, Refusal } from '../core/refusal.js';
import type { Denial, Quota } from '../store/store.js';
import type { Petition } from './petition.js';

/** The rate limits that these count toward, if there are any. */
export function quotasOf(petitions: readonly Petition[]): Quota[] | undefined {
  let quotas: Quota[] | undefined;
  for (const { caller, classified } of petitions) {
    const rate = classified?.intent.rateLimit;
    if (rate) (quotas ??= []).push({ key: `${caller?.name ?? ''} ${classified.intent.action}`, rate });
  }
  return quotas;
}

/** `limited` are the petitions whose rate limits were in the charge. */
export function refusalFor(denial: Denial, limited: readonly Petition[]): Refusal {
  switch (denial.cause) {
    case 'replayed':
      return new Refusal('replayed_proof', 'This proof has been used. Sign each request afresh, with a new nonce.');
    case 'forgotten':
      return new Refusal(
        'stale_proof',
        "Proofs of this date can no longer be checked for reuse. Check the gateway's clock, and sign again.",
      );
    case 'memory_full':
      return new Refusal('unavailable', 'The replay memory has no room for more of your proofs. Slow down.', {
        retryAfter: 5,
      });
    case 'mistaken':
      return asRefusal(new Error('a charge without preconditions was denied for them'));
    case 'over_quota': {
      const actions = limited.flatMap(({ classified }) =>
        classified?.intent.rateLimit ? classified.intent.action : [],
      );
      const reason = `The rate limit of ${actions.join(' or ')} is used up. Try again in ${denial.retryAfter} s.`;
      return new Refusal('rate_limited', reason, denial);
    }
  }
}
