import type { OutgoingHttpHeaders } from 'node:http';
import type { Exchange } from './exchange.js';
import { onClose } from './on-close.js';

const LINGER_MILLISECONDS = 2000;

export interface HttpResponse {
  status: number;
  headers?: OutgoingHttpHeaders;
  /** Sent as JSON, unless it is a string or a buffer and `headers` give its type. */
  body: unknown;
}

export function serialize({ headers, body }: HttpResponse): { headers: OutgoingHttpHeaders; payload: string | Buffer } {
  const payload = typeof body === 'string' || Buffer.isBuffer(body) ? body : `${JSON.stringify(body)}\n`;
  const defaults = {
    'content-type': 'application/json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  return { headers: { ...defaults, ...headers, 'content-length': String(Buffer.byteLength(payload)) }, payload };
}

export function send({ request, response, upgrade }: Exchange, content: HttpResponse): void {
  if (response.headersSent || response.destroyed) {
    if (!response.writableEnded) response.destroy();
    return;
  }
  const { headers, payload } = serialize(content);
  const isBodyPending =
    !request.complete && (request.headers['transfer-encoding'] ?? request.headers['content-length'] ?? '0') !== '0';
  if (upgrade || !isBodyPending) {
    response.writeHead(content.status, headers).end(payload);
    return;
  }
  // Closing while the caller is still sending would reset the connection before the caller has read the response.
  // So the rest of the body is read and discarded, for a limited time.
  response.writeHead(content.status, { ...headers, connection: 'close' }).write(payload);
  const timer = setTimeout(() => response.end(), LINGER_MILLISECONDS);
  onClose(response, () => {
    clearTimeout(timer);
  });
  request.once('end', () => response.end()).resume();
}
