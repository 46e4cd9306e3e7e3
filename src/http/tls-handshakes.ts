import type { Socket } from 'node:net';
import type { Server } from 'node:tls';

/** Node does not say which socket a TLS connection wraps, but the two have the same addresses. */
const addressesOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/**
 * `maxConnections` counts sockets that are still in their handshake, and Node drops any connection past it without a
 * response. This keeps one slot free by closing the oldest unfinished handshake. The listener must keep its established
 * connections well below that limit.
 */
export function evictStalledHandshakes(server: Server): void {
  const open = new Set<Socket>();
  /** Oldest first. */
  const unfinished = new Map<string, Socket>();

  const forget = (addresses: string, socket: Socket): void => {
    open.delete(socket);
    if (unfinished.get(addresses) === socket) unfinished.delete(addresses);
  };

  server.on('connection', (socket: Socket) => {
    open.add(socket);
    for (const [addresses, oldest] of unfinished) {
      if (open.size < server.maxConnections) break;
      forget(addresses, oldest);
      oldest.destroy();
    }
    const addresses = addressesOf(socket);
    unfinished.set(addresses, socket);
    socket.once('close', () => {
      forget(addresses, socket);
    });
  });
  server.on('secureConnection', (socket) => unfinished.delete(addressesOf(socket)));
}
