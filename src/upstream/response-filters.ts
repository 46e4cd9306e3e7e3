import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Relay } from './relay.js';

type Controller = Dispatcher.DispatchController;

const MAX_BUFFERED_BYTES = 256 * 1024;

/** Wraps a relay, to see or delay the agent's response before the caller gets it. */
export type ResponseFilter = (relay: Relay) => Dispatcher.DispatchHandler;

/** Delays a response until the promise from `prepare` resolves. If it rejects, the caller gets none of the response. */
export function delayResponse(
  prepare: (status: number, headers: IncomingHttpHeaders) => Promise<void> | undefined,
): ResponseFilter {
  return (relay) => {
    let queued: (() => void)[] | undefined;
    let bytes = 0;
    const runOrQueue = (step: () => void): void => {
      if (queued) queued.push(step);
      else step();
    };
    const flush = (controller: Controller): void => {
      for (const step of queued ?? []) step();
      queued = undefined;
      if (bytes > MAX_BUFFERED_BYTES) controller.resume();
    };
    return {
      onRequestStart: relay.onRequestStart.bind(relay),
      onResponseStart(controller, status, headers) {
        const prepared = status < 200 ? undefined : prepare(status, headers);
        if (prepared) queued = [];
        runOrQueue(relay.onResponseStart.bind(relay, controller, status, headers));
        prepared?.then(flush.bind(undefined, controller)).catch((error: unknown) => {
          controller.abort(error as Error);
          relay.onResponseError(controller, error as Error);
        });
      },
      onResponseData(controller, chunk) {
        if (queued && (bytes += chunk.length) > MAX_BUFFERED_BYTES) controller.pause();
        runOrQueue(relay.onResponseData.bind(relay, controller, chunk));
      },
      onResponseEnd() {
        runOrQueue(relay.onResponseEnd.bind(relay));
      },
      onResponseError(controller, error) {
        runOrQueue(relay.onResponseError.bind(relay, controller, error));
      },
    };
  };
}

/** Calls `read` with the body of a successful response of up to `maxBytes`, just before the caller's response is ended. */
export function observeBody(maxBytes: number, read: (body: string) => void): ResponseFilter {
  return (relay) => {
    let chunks: Buffer[] | undefined;
    let bytes = 0;
    return {
      onRequestStart: relay.onRequestStart.bind(relay),
      onResponseError: relay.onResponseError.bind(relay),
      onResponseStart(controller, status, headers) {
        chunks = status < 300 ? [] : undefined;
        relay.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        if ((bytes += chunk.length) > maxBytes) chunks = undefined;
        chunks?.push(chunk);
        relay.onResponseData(controller, chunk);
      },
      onResponseEnd() {
        if (chunks) read(Buffer.concat(chunks).toString());
        relay.onResponseEnd();
      },
    };
  };
}
