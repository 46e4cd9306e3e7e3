import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

/** One request, and the means to answer it. */
export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** The caller waits for "100 Continue" before it sends its body. */
  expectsContinue?: boolean;
  /** The caller asks for a WebSocket. `response` then serves only to refuse. */
  upgrade?: { socket: Duplex; head: Buffer };
}
