import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';

/** A request and its response. */
export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** The caller waits for "100 Continue" before it sends its body. */
  expectsContinue?: boolean;
  /** The caller asks for a WebSocket. `response` is then used only to refuse it. */
  upgrade?: { socket: Duplex; head: Buffer };
  /** Set once a body is being read. Stops counting it against the memory limit, before the response closes. */
  releaseBody?: () => void;
}
