import type { IncomingHttpHeaders, OutgoingMessage } from 'node:http';
import type { Permit } from '../admission/permit.js';
import { connectionOptions, HOP_BY_HOP } from '../core/headers.js';

export type ResponseHeaders = Record<string, string | string[]>;

/** The headers to send to the caller. The agent's `Cortex-*` headers are dropped, so that it cannot forge the gateway's. */
export function responseHeaders(permit: Permit, fromAgent: IncomingHttpHeaders): ResponseHeaders {
  const thisHopOnly = connectionOptions(fromAgent.connection?.toString());
  const headers: ResponseHeaders = {};
  for (const [name, value] of Object.entries(fromAgent)) {
    if (value === undefined || HOP_BY_HOP.has(name) || name.startsWith('cortex-') || thisHopOnly.has(name)) continue;
    if (name !== 'content-length') headers[name] = value;
  }
  // Content-Length goes last, because Node garbles or refuses a non-ASCII Content-Disposition that follows it.
  if (fromAgent['content-length'] !== undefined) headers['content-length'] = fromAgent['content-length'];
  return permitHeaders(permit, headers);
}

/** Adds to `headers` the `Cortex-*` response headers of a request that the gateway let through, and returns them. */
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
