import type { Socket } from 'node:net';
import type { Server } from 'node:tls';

/** Node does not say which socket a TLS connection wraps, but the two have the same ends. */
const endsOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/**
 * `maxConnections` counts sockets that are still in their handshake, and Node drops whoever comes past it unanswered.
 * This keeps the last place free: the oldest unfinished handshake gives way. The caller must keep the connections
 * whose handshake is over well below that limit.
 */
export function displaceStalledHandshakes(server: Server): void {
  const open = new Set<Socket>();
  /** Oldest first. */
  const unfinished = new Map<string, Socket>();

  const forget = (ends: string, socket: Socket): void => {
    open.delete(socket);
    if (unfinished.get(ends) === socket) unfinished.delete(ends);
  };

  server.on('connection', (socket: Socket) => {
    open.add(socket);
    for (const [ends, oldest] of unfinished) {
      if (open.size < server.maxConnections) break;
      forget(ends, oldest);
      oldest.destroy();
    }
    const ends = endsOf(socket);
    unfinished.set(ends, socket);
    socket.once('close', () => {
      forget(ends, socket);
    });
  });
  server.on('secureConnection', (socket) => unfinished.delete(endsOf(socket)));
}
