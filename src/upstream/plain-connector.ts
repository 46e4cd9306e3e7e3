import type { Socket } from 'node:net';
import type * as Undici from 'undici';
import { buildConnector } from 'undici';

/** Shared by all connections: each read is copied out before the next begins. */
const landing = Buffer.alloc(64 * 1024);

/** Connects as undici does, without TLS. Left to itself, Node would allocate 64 KiB for every read, however small the answer. */
export const connectPlainly: Undici.buildConnector.connector = (destination, done) => {
  let socket: Socket;
  // False stops the reading until undici asks for more, which keeps the agent to the caller's pace.
  const callback = (bytes: number): boolean => socket.push(Buffer.from(landing.subarray(0, bytes)));
  const connect = buildConnector({ onread: { buffer: landing, callback } } as Undici.buildConnector.BuildOptions);
  connect(destination, (...outcome) => {
    // Node reads nothing before it has connected.
    if (outcome[1]) socket = outcome[1];
    done(...outcome);
  });
};
