import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';

/** A reset also frees what the kernel still holds for the other end. Node offers none over TLS, or after `end`. */
export function reset(socket: Socket): void {
  if (socket instanceof TLSSocket || socket.writableEnded || socket.connecting) socket.destroy();
  else socket.resetAndDestroy();
}
