import { declaresBody } from '../http/body-reader.js';
import type { IncomingMessage } from 'node:http';
import { TLSSocket } from 'node:tls';
import type { ReceivedRequest } from '../admission/request.js';
import type { Snapshot } from '../config/snapshot.js';
import { sha256Hex } from '../core/hash.js';
import { headerFields } from '../core/headers.js';
import { Refusal } from '../core/refusal.js';
import type { RouteMatch } from '../protocols/route-table.js';
import type { Target } from '../protocols/target.js';

/** `body` is absent on a streamed route. `publicUrl` replaces what the request says about where it was sent. */
export function receivedRequest(
  snapshot: Snapshot,
  request: IncomingMessage,
  target: Target,
  body: Buffer | undefined,
  { publicUrl, match }: { publicUrl?: string; match?: RouteMatch } = {},
): ReceivedRequest {
  const headers = headerFields(request.rawHeaders);
  const [host, secondHost] = headers.get('host') ?? [];
  if (
    secondHost !== undefined ||
    (host === undefined && request.httpVersion === '1.1') ||
    /[\s/\\?#@]/.test(host ?? '')
  ) {
    throw new Refusal('bad_request', 'Send exactly one Host header, with a host and an optional port.');
  }
  const address = request.socket.remoteAddress ?? '';
  const encrypted = request.socket instanceof TLSSocket;
  return {
    snapshot,
    target,
    match,
    peer: { address: address.startsWith('::ffff:') && address.includes('.') ? address.slice(7) : address, encrypted },
    http: {
      method: request.method ?? '',
      target: target.raw,
      origin: publicUrl ?? `${encrypted ? 'https' : 'http'}://${host ?? ''}`,
      headers,
      body: body && { bytes: body, sha256: sha256Hex(body) },
      hasBody: body ? body.length > 0 : declaresBody(request),
    },
  };
}
