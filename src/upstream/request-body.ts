import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';

/** Smaller bodies are kept until their response ends. At the default limits, every connection can have one. */
const MAX_KEPT_BYTES = 4 * 1024;

export function isLargeBody(body: Buffer | undefined): boolean {
  return body !== undefined && body.length > MAX_KEPT_BYTES;
}

/** The body comes in a list, because a finished generator still refers to its arguments. */
function* yieldOnce(chunks: [Buffer], onSent: () => void): Generator<Buffer | undefined> {
  yield chunks.pop();
  onSent();
}

/**
 * undici keeps a buffer until the response has ended. It keeps nothing of an iterable, which it resumes once the socket
 * has taken the bytes. The options must have a buffer as their body, and a list as their headers.
 */
export function sendingBodyOnce(options: Dispatcher.DispatchOptions, onSent: () => void): Dispatcher.DispatchOptions {
  const body = options.body as Buffer;
  return {
    ...options,
    headers: [...(options.headers as string[]), 'content-length', String(body.length)],
    // undici documents iterable bodies, but its types leave them out.
    body: yieldOnce([body], onSent) as unknown as Readable,
  };
}
