import type { Permit } from '../admission/permit.js';
import { codeOf } from '../core/input-error.js';
import { Refusal } from '../core/refusal.js';

function serverOf({ request: { service } }: Permit): string {
  return service === undefined ? 'the agent' : `the service ${service}`;
}

export function upstreamTimeout(permit: Permit, cause?: unknown): Refusal {
  return new Refusal(
    'upstream_timeout',
    `The request was admitted, but ${serverOf(permit)} did not answer in time. It may have acted on it.`,
    { cause },
  );
}

/** An HTTP parser's error carries the bytes that it could not read, and those may repeat a credential. */
function withoutResponseBytes(error: unknown): unknown {
  if (!(error instanceof Error)) return error;
  return Object.assign(new Error(error.message), { name: error.name, stack: error.stack, code: codeOf(error) });
}

export function upstreamFailure(permit: Permit, error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (codeOf(error) === 'UND_ERR_HEADERS_TIMEOUT') return upstreamTimeout(permit, error);
  return new Refusal(
    'upstream_unreachable',
    `The request was admitted, but ${serverOf(permit)} could not be reached or broke off.`,
    { cause: withoutResponseBytes(error) },
  );
}

/** Whether the agent closed the connection, as it may do to a pooled one at any time. Only a read is safe to retry then. */
export function isDroppedConnection(error: unknown): boolean {
  return ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
}
