import { codeOf } from '../core/input-error.js';
import { Refusal } from '../core/refusal.js';

export function upstreamTimeout(cause?: unknown): Refusal {
  return new Refusal(
    'upstream_timeout',
    'The request was admitted, but the agent did not answer in time. It may have acted on it.',
    { cause },
  );
}

export function upstreamFailure(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (codeOf(error) === 'UND_ERR_HEADERS_TIMEOUT') return upstreamTimeout(error);
  return new Refusal(
    'upstream_unreachable',
    'The request was admitted, but the agent could not be reached or broke off.',
    { cause: error },
  );
}

/** Whether the agent closed the connection, as it may do to a pooled one at any time. Only a read is safe to retry then. */
export function isDroppedConnection(error: unknown): boolean {
  return ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
}
