import type { OutgoingHttpHeaders } from 'node:http';
import type { Exchange } from './exchange.js';

const LINGER_MILLISECONDS = 2000;

export interface HttpResponse {
  status: number;
  headers?: OutgoingHttpHeaders;
  /** Sent as JSON, unless it is a string or a buffer and `headers` give its type. */
  body: unknown;
}

export function serialize({ headers, body }: HttpResponse): { headers: OutgoingHttpHeaders; payload: string | Buffer } {
  const payload = typeof body === 'string' || Buffer.isBuffer(body) ? body : `${JSON.stringify(body)}\n`;
  const usual = {
    'content-type': 'application/json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  return { headers: { ...usual, ...headers, 'content-length': String(Buffer.byteLength(payload)) }, payload };
}

export function send({ request, response, upgrade }: Exchange, answer: HttpResponse): void {
  if (response.headersSent || response.destroyed) {
    if (!response.writableEnded) response.destroy();
    return;
  }
  const { headers, payload } = serialize(answer);
  const bodyIsComing =
    !request.complete && (request.headers['transfer-encoding'] ?? request.headers['content-length'] ?? '0') !== '0';
  if (upgrade || !bodyIsComing) {
    response.writeHead(answer.status, headers).end(payload);
    return;
  }
  // Closing on a caller that is still sending resets the connection, and it would never read why. So its body is thrown away for a moment.
  response.writeHead(answer.status, { ...headers, connection: 'close' }).write(payload);
  const timer = setTimeout(() => response.end(), LINGER_MILLISECONDS);
  response.once('close', () => {
    clearTimeout(timer);
  });
  request.once('end', () => response.end()).resume();
}
