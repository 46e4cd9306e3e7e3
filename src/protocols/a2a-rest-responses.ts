import { headerValue } from '../core/headers.js';
import type { RawRequest, Notice, RenderedResponse } from './adapter.js';
import { RPC_CODES } from './json-rpc.js';
import { UnknownTask } from './task-ids.js';

const STATUS_NAMES: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  409: 'ABORTED',
  429: 'RESOURCE_EXHAUSTED',
  504: 'DEADLINE_EXCEEDED',
};

/** A client that sends no version uses 0.3. */
function usesLegacyVersion({ headers, target }: RawRequest): boolean {
  return target.segments.includes('v1') && (headerValue(headers, 'a2a-version') ?? '0.3').startsWith('0.');
}

/** The task is in a final state, because the server does not know it: the client must send again, not poll. */
function heldTask(id: string, { text, detail }: Notice, legacy: boolean): object {
  const message = { messageId: id, role: 'ROLE_AGENT', [legacy ? 'content' : 'parts']: [{ text }] };
  const status = { state: 'TASK_STATE_REJECTED', message };
  return { task: { id, contextId: id, status, metadata: { cortexgate: detail } } };
}

/** A held send gets a task as its response. For any other REST method 200 means "done", so a hold is a 409. */
export function restResponse(request: RawRequest, operation: string | undefined, notice: Notice): RenderedResponse {
  const { hold, refusal, text: message, detail } = notice;
  const legacy = usesLegacyVersion(request);
  if (hold && operation === 'SendMessage') return { status: 200, body: heldTask(hold, notice, legacy) };
  if (hold && operation === 'SendStreamingMessage') {
    const body = `data: ${JSON.stringify(heldTask(hold, notice, legacy))}\n\n`;
    return { status: 200, headers: { 'content-type': 'text/event-stream' }, body };
  }
  const status = refusal?.status ?? 409;
  // Clients know a missing task by A2A's own code or reason.
  const isUnknownTask = refusal instanceof UnknownTask;
  const code = isUnknownTask ? refusal.rpcCode : hold ? RPC_CODES.held : RPC_CODES.refused;
  if (legacy) return { status, body: { code, message, data: detail } };
  const info = {
    '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
    domain: isUnknownTask ? 'a2a-protocol.org' : 'cortexgate',
    reason: isUnknownTask ? 'TASK_NOT_FOUND' : (refusal?.code ?? 'held').toUpperCase(),
    metadata: { hold, rule: detail.rule },
  };
  const name = STATUS_NAMES[status] ?? (status >= 500 ? 'UNAVAILABLE' : 'INVALID_ARGUMENT');
  return { status, body: { error: { code: status, status: name, message, details: [info] } } };
}
