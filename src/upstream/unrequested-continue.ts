import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import type { DiagnosticsChannel } from 'undici';

/** The status that a 100 is given. It is unassigned, so undici reads past it as it does any other interim response. */
export const RENUMBERED_CONTINUE = 109;

const STATUS_LENGTH = 'HTTP/1.1 100'.length;
const CONTINUE = /^HTTP\/\d\.\d 100$/;
const FINAL = /^HTTP\/\d\.\d [2-9]/;
const LINE_FEED = 0x0a;
const DIGIT_NINE = 0x39;

/**
 * Looks at a connection's bytes from a request until its final status, and turns each `100` into `109`. It adds and
 * removes nothing, so undici's parser alone decides where a message ends. No header line can look like a status line,
 * because a field name has no slash, and an interim response has no body.
 */
class ContinueRenumberer {
  /** The start of the current line. Absent once the final status has been seen. */
  private line: string | undefined;

  constructor(socket: Socket) {
    // undici pulls with `read()`, which emits 'data' with the same buffer before it returns it.
    socket.on('data', this.onData.bind(this));
  }

  expectResponse(): void {
    this.line = '';
  }

  private onData(chunk: Buffer): void {
    for (let at = 0; this.line !== undefined && at < chunk.length; at++) {
      const byte = chunk.readUInt8(at);
      if (byte === LINE_FEED) this.line = '';
      else if (this.line.length < STATUS_LENGTH) {
        this.line += String.fromCharCode(byte);
        if (this.line.length < STATUS_LENGTH) continue;
        if (FINAL.test(this.line)) this.line = undefined;
        else if (CONTINUE.test(this.line)) chunk[at] = DIGIT_NINE;
      }
    }
  }
}

const bySocket = new WeakMap<Socket, ContinueRenumberer>();
let subscribed = false;

/**
 * A server may send `100 Continue` unasked (RFC 9110, 15.2). undici drops the connection when it does, and has no option
 * against that. This mends every undici client of the process, none of which may pipeline or use HTTP/2.
 */
export function acceptUnrequestedContinue(): void {
  if (subscribed) return;
  subscribed = true;
  subscribe('undici:client:sendHeaders', (message) => {
    const { socket } = message as DiagnosticsChannel.ClientSendHeadersMessage;
    let renumberer = bySocket.get(socket);
    if (!renumberer) bySocket.set(socket, (renumberer = new ContinueRenumberer(socket)));
    renumberer.expectResponse();
  });
}
