import type { IncomingHttpHeaders, OutgoingMessage } from 'node:http';
import { HOP_BY_HOP } from '../admission/agent-headers.js';
import type { Permit } from '../admission/permit.js';
import { connectionOptions } from '../core/headers.js';

export type ResponseHeaders = Record<string, string | string[]>;

/** The agent's headers as the caller gets them. The agent cannot speak for the gateway. */
export function responseHeaders(permit: Permit, fromAgent: IncomingHttpHeaders): ResponseHeaders {
  const thisHopOnly = connectionOptions(fromAgent.connection?.toString());
  const headers: ResponseHeaders = {};
  for (const name of Object.keys(fromAgent)) {
    const value = fromAgent[name];
    if (value === undefined || HOP_BY_HOP.has(name) || name.startsWith('cortex-') || thisHopOnly.has(name)) continue;
    if (name !== 'content-length') headers[name] = value;
  }
  // Last, because Node garbles or refuses a non-ASCII Content-Disposition that comes after the length.
  if (fromAgent['content-length'] !== undefined) headers['content-length'] = fromAgent['content-length'];
  return permitHeaders(permit, headers);
}

/** What the gateway says of itself in the answer to a request that it let through, added to `headers`. */
export function permitHeaders({ posture, receipt, shadow }: Permit, headers: ResponseHeaders = {}): ResponseHeaders {
  headers['cortex-decision'] = shadow ?? 'admit';
  headers['cortex-posture'] = posture;
  if (shadow) headers['cortex-mode'] = 'shadow';
  if (receipt) headers['cortex-receipt'] = receipt;
  return headers;
}

/** Sends the headers now. Node's own `flushHeaders` would encode their non-ASCII bytes a second time. */
export function flushHead(message: OutgoingMessage): void {
  if (!message.writableEnded) message.write(Buffer.alloc(0));
}
