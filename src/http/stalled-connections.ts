import type { Socket } from 'node:net';
import type { Exchange } from './exchange.js';
import { reset } from './reset.js';

/** What a stalled transfer holds besides the bytes counted here: about two reads of the socket at its other end. */
const OTHER_END_BYTES = 128 * 1024;

/** The bytes that the caller has sent, if the gateway has stopped reading because the agent does not take them. */
function unsentToAgent(socket: Socket, [first]: readonly Exchange[]): number {
  const { readableLength, readableHighWaterMark } = !first || first.upgrade ? socket : first.request;
  return readableLength >= readableHighWaterMark ? readableLength : 0;
}

/**
 * Bounds the memory of connections that wait for a reader. Backpressure limits each to a few buffers, but thousands of
 * them still add up. Looking at the sockets from a timer covers every kind of response, and costs a request nothing.
 */
export class StalledConnections {
  /** How many bytes each had moved at the last check. The one that has stood still longest comes first. */
  private readonly stalled = new Map<Socket, number>();

  /** Cuts those that have stood still longest, until the rest hold at most `maxBytes`. Returns how many it cut. */
  check(connections: ReadonlyMap<Socket, readonly Exchange[]>, maxBytes: number): number {
    const standingStill = new Map<Socket, number>();
    let total = 0;
    for (const socket of this.stalled.keys()) if (!connections.has(socket)) this.stalled.delete(socket);
    for (const [socket, exchanges] of connections) {
      const waiting = socket.destroyed ? 0 : socket.writableLength + unsentToAgent(socket, exchanges);
      if (waiting === 0) {
        this.stalled.delete(socket);
        continue;
      }
      const moved = socket.writableLength > 0 ? socket.bytesWritten : socket.bytesRead;
      total += waiting + OTHER_END_BYTES;
      if (this.stalled.get(socket) === moved) {
        standingStill.set(socket, waiting + OTHER_END_BYTES);
      } else {
        this.stalled.delete(socket);
        this.stalled.set(socket, moved);
      }
    }
    let count = 0;
    for (const socket of this.stalled.keys()) {
      const bytes = standingStill.get(socket);
      // The last one stays, so that a response larger than the limit can still be sent.
      if (total <= maxBytes || bytes === undefined || this.stalled.size === 1) break;
      reset(socket);
      this.stalled.delete(socket);
      total -= bytes;
      count += 1;
    }
    return count;
  }
}
