import type { ServerResponse } from 'node:http';

const waiting = new WeakMap<ServerResponse, (() => void)[]>();

/**
 * As `response.once('close', callback)`, but all of a response's callbacks share one listener, and are dropped once they
 * have run. Node keeps two or more listeners in an array that it never empties. After a burst of new connections V8
 * takes such arrays for long-lived, and each then keeps its whole request in memory until a full garbage collection.
 * On a streamed route, http-proxy-3 still adds a listener of its own.
 */
export function onClose(response: ServerResponse, callback: () => void): void {
  const callbacks = waiting.get(response) ?? [];
  if (callbacks.push(callback) > 1) return;
  waiting.set(response, callbacks);
  response.once('close', () => {
    waiting.delete(response);
    for (const each of callbacks.splice(0)) each();
  });
}
