import type { IncomingMessage } from 'node:http';
import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import type { Exchange } from './exchange.js';

export const NO_BODY = Buffer.alloc(0);

/** Whether a body follows. Refuses framing that Node accepts and another server might read differently. */
export function declaresBody({ headers, httpVersion }: IncomingMessage): boolean {
  const encoding = headers['transfer-encoding'];
  if (encoding === undefined) return Number(headers['content-length'] ?? 0) > 0;
  if (encoding.toLowerCase() === 'chunked' && httpVersion === '1.1') return true;
  throw new Refusal('unsupported_body', 'The only Transfer-Encoding accepted is chunked, over HTTP/1.1.');
}

function closedEarly(): Refusal {
  return new Refusal('bad_request', 'The connection closed before the body was read.');
}

function tooLarge({ body }: Limits): Refusal {
  return new Refusal('too_large', `The body is over the limit of ${body} bytes. Send less, or use a streamed route.`);
}

/** A body so far, in one piece: a list of chunks would cost some hundred bytes for each, and a caller can make each one byte. */
class GrowingBody {
  size = 0;
  private room: Buffer = NO_BODY;

  constructor(private readonly mostBytes: number) {}

  get bytes(): Buffer {
    return this.size === this.room.length ? this.room : this.room.subarray(0, this.size);
  }

  add(chunk: Buffer): void {
    const size = this.size + chunk.length;
    if (this.size === 0) {
      this.room = chunk;
    } else {
      if (size > this.room.length)
        this.room = Buffer.concat([this.bytes], Math.max(size, Math.min(2 * size, this.mostBytes)));
      chunk.copy(this.room, this.size);
    }
    this.size = size;
  }
}

/** Reads bodies within the limits on size, time and memory. Bytes count against the memory as they arrive, not as they are promised. */
export class BodyReader {
  bytesInFlight = 0;

  /** Throws, or rejects with, a `Refusal`. A small body has usually arrived with its headers, and needs no listener or timer. */
  read(exchange: Exchange, limits: Limits): Buffer | Promise<Buffer> {
    const { request, response } = exchange;
    if (response.destroyed) throw closedEarly();
    const size = request.readableLength;
    const fits = size > 0 && size <= limits.body && this.bytesInFlight + size <= limits.bytes_in_flight;
    if (!request.complete || !fits) return this.readAsItComes(exchange, limits);
    this.bytesInFlight += size;
    response.on('close', () => (this.bytesInFlight -= size));
    return request.read(size) as Buffer;
  }

  private readAsItComes({ request, response, expectsContinue }: Exchange, limits: Limits): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const mostBytes = Number(request.headers['content-length'] ?? limits.body);
      if (mostBytes > limits.body) throw tooLarge(limits);
      if (expectsContinue) response.writeContinue();
      let body = new GrowingBody(mostBytes);
      let counted = 0;
      const release = (): void => {
        this.bytesInFlight -= counted;
        counted = 0;
      };

      const stop = (refusal?: Refusal): void => {
        clearTimeout(timer);
        request.off('data', onData).off('end', stop);
        if (refusal) {
          // At once, and not when the caller has gone: or one refusal for want of room would bring on all the others.
          release();
          reject(refusal);
        } else {
          resolve(body.bytes);
        }
        body = new GrowingBody(0);
      };
      const onData = (chunk: Buffer): void => {
        counted += chunk.length;
        this.bytesInFlight += chunk.length;
        if (counted > limits.body) stop(tooLarge(limits));
        else if (this.bytesInFlight > limits.bytes_in_flight) {
          stop(
            new Refusal('unavailable', 'The gateway has no room for another body just now. Retry shortly.', {
              retryAfter: 1,
            }),
          );
        } else body.add(chunk);
      };
      const timer = setTimeout(() => {
        stop(new Refusal('request_timeout', `The body did not arrive within ${limits.body_timeout} s.`));
      }, limits.body_timeout * 1000);

      request.on('data', onData).on('end', stop);
      response.once('close', () => {
        if (!request.readableEnded) stop(closedEarly());
        release();
      });
    });
  }
}
