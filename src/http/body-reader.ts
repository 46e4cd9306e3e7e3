import type { IncomingMessage } from 'node:http';
import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import type { Exchange } from './exchange.js';
import { onClose } from './on-close.js';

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

function overMemoryLimit(): Refusal {
  return new Refusal('unavailable', 'The gateway has no room for another body just now. Retry shortly.', {
    retryAfter: 1,
  });
}

/** Collects chunks in one buffer. A list would cost about a hundred bytes per chunk, and a caller can send one-byte chunks. */
class GrowingBuffer {
  private size = 0;
  private buffer: Buffer = NO_BODY;

  constructor(private readonly maxBytes: number) {}

  append(chunk: Buffer): void {
    const size = this.size + chunk.length;
    if (size > this.buffer.length) {
      const capacity = Math.max(size, Math.min(2 * size, this.maxBytes));
      this.buffer = Buffer.concat([this.buffer.subarray(0, this.size)], capacity);
    }
    chunk.copy(this.buffer, this.size);
    this.size = size;
  }

  /** Returns the bytes, and drops the reference to them. */
  take(): Buffer {
    const bytes = this.buffer.subarray(0, this.size);
    this.buffer = NO_BODY;
    this.size = 0;
    return bytes;
  }
}

/** The bytes of one body that count against the limit. It refers to none of them, so it can outlive the body. */
interface Reservation {
  bytes: number;
  /** Present while the body is still arriving. */
  refuse: ((refusal: Refusal) => void) | undefined;
}

/** Reads request bodies within the limits on size, time and total memory. */
export class BodyReader {
  /** The bytes received, not those declared. A body counts until it is refused or released, or its response closes. */
  bytesInFlight = 0;
  /** The bodies that have begun to arrive and are not whole, oldest first. */
  private readonly unfinished = new Set<Reservation>();

  /** Rejects with a `Refusal`. If `putsBack` says so, a body that is too large can still be piped whole after that. */
  read(exchange: Exchange, limits: Limits, putsBack?: () => boolean): Promise<Buffer> {
    const reservation: Reservation = { bytes: 0, refuse: undefined };
    const release = (): void => {
      reservation.refuse?.(closedEarly());
      this.release(reservation);
    };
    exchange.releaseBody = release;
    onClose(exchange.response, release);
    const { request, response } = exchange;
    const bytes = request.readableLength;
    const hasRoom = bytes <= limits.body && this.bytesInFlight + bytes <= limits.bytes_in_flight;
    if (!request.complete || !hasRoom || response.destroyed)
      return this.collect(exchange, limits, reservation, putsBack);
    // Nearly every body has arrived whole by now, and needs no timer or listener.
    this.bytesInFlight += reservation.bytes = bytes;
    return Promise.resolve((request.read() as Buffer | null) ?? NO_BODY);
  }

  private collect(
    { request, response, expectsContinue }: Exchange,
    limits: Limits,
    reservation: Reservation,
    putsBack: (() => boolean) | undefined,
  ): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      if (response.destroyed) throw closedEarly();
      const maxBytes = Number(request.headers['content-length'] ?? limits.body);
      if (maxBytes > limits.body) throw tooLarge(limits);
      if (expectsContinue && !request.complete) response.writeContinue();
      const body = new GrowingBuffer(maxBytes);

      const stopReading = (): Buffer => {
        clearTimeout(timer);
        request.off('data', onData).off('end', onEnd);
        reservation.refuse = undefined;
        this.unfinished.delete(reservation);
        return body.take();
      };
      const refuse = (reservation.refuse = (refusal): void => {
        stopReading();
        // Waiting for the response to close would let one body over the memory limit get all the others refused.
        this.release(reservation);
        reject(refusal);
      });
      const refuseTooLarge = (last: Buffer): void => {
        if (putsBack?.()) request.pause().unshift(Buffer.concat([body.take(), last]));
        refuse(tooLarge(limits));
      };
      const onData = (chunk: Buffer): void => {
        reservation.bytes += chunk.length;
        this.bytesInFlight += chunk.length;
        if (reservation.bytes < maxBytes) this.unfinished.add(reservation);
        if (reservation.bytes > limits.body) refuseTooLarge(chunk);
        else if (this.makeRoom(reservation, limits)) body.append(chunk);
        else refuse(overMemoryLimit());
      };
      const onEnd = (): void => {
        resolve(stopReading());
      };
      const timer = setTimeout(() => {
        refuse(new Refusal('request_timeout', `The body did not arrive within ${limits.body_timeout} s.`));
      }, limits.body_timeout * 1000);
      request.on('data', onData).on('end', onEnd);
    });
  }

  /**
   * Refuses the unfinished bodies that began before this one, oldest first, until it fits. A proof cannot be checked
   * before its body is whole, so otherwise anyone could block every caller with uploads that never end.
   */
  private makeRoom(reservation: Reservation, { bytes_in_flight: maxBytes }: Limits): boolean {
    if (this.bytesInFlight <= maxBytes) return true;
    for (const older of this.unfinished) {
      if (older === reservation) break;
      older.refuse?.(overMemoryLimit());
      if (this.bytesInFlight <= maxBytes) return true;
    }
    return false;
  }

  private release(reservation: Reservation): void {
    this.bytesInFlight -= reservation.bytes;
    reservation.bytes = 0;
  }
}
