import type { RequestSoFar } from '../admission/request.js';
import { sha256Hex } from '../core/hash.js';
import { headerValue } from '../core/headers.js';
import type { Hold } from '../store/hold.js';

function idempotencyDigest({ http }: RequestSoFar): string | undefined {
  const key = headerValue(http.headers, 'idempotency-key');
  return key ? sha256Hex(key) : undefined;
}

/** What a plain request leaves on the pass that it uses, so that its retries are known for one more lifetime. */
export function markOfUse({ pass }: Hold, request: RequestSoFar): Partial<Hold> | undefined {
  if (!pass || !request.route?.waits) return undefined;
  return { pass: { ...pass, usedWith: idempotencyDigest(request) }, expiresAt: Date.now() + pass.lifetime };
}

/**
 * An SDK that gets no response tries again, although its call may have used the pass and run. It then repeats its
 * `Idempotency-Key`, as Stripe's does, or counts its attempts in a header, as OpenAI's and Anthropic's do.
 */
export function retriesUsedPass({ pass, status }: Hold, request: RequestSoFar): boolean {
  if (!pass || (status !== 'delivered' && status !== 'failed') || !request.route?.waits) return false;
  const isCountedRetry = Number(headerValue(request.http.headers, 'x-stainless-retry-count')) > 0;
  return isCountedRetry || (pass.usedWith !== undefined && pass.usedWith === idempotencyDigest(request));
}
