import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Relay } from './relay.js';

type Controller = Dispatcher.DispatchController;

const MOST_BYTES_HELD_BACK = 256 * 1024;

/** Stands between the agent's answer and the relay that passes it on. */
export type ResponseFilter = (relay: Relay) => Dispatcher.DispatchHandler;

/** Holds an answer back until what `prepare` returns has resolved. If that rejects, the caller sees none of the answer. */
export function gated(
  prepare: (status: number, headers: IncomingHttpHeaders) => Promise<void> | undefined,
): ResponseFilter {
  return (relay) => {
    let waiting: (() => void)[] | undefined;
    let bytes = 0;
    const inTurn = (step: () => void): void => {
      if (waiting) waiting.push(step);
      else step();
    };
    const open = (controller: Controller): void => {
      for (const step of waiting ?? []) step();
      waiting = undefined;
      if (bytes > MOST_BYTES_HELD_BACK) controller.resume();
    };
    return {
      onRequestStart: relay.onRequestStart.bind(relay),
      onResponseStart(controller, status, headers) {
        const prepared = status < 200 ? undefined : prepare(status, headers);
        if (prepared) waiting = [];
        inTurn(relay.onResponseStart.bind(relay, controller, status, headers));
        prepared?.then(open.bind(undefined, controller)).catch((error: unknown) => {
          controller.abort(error as Error);
          relay.onResponseError(controller, error as Error);
        });
      },
      onResponseData(controller, chunk) {
        if (waiting && (bytes += chunk.length) > MOST_BYTES_HELD_BACK) controller.pause();
        inTurn(relay.onResponseData.bind(relay, controller, chunk));
      },
      onResponseEnd() {
        inTurn(relay.onResponseEnd.bind(relay));
      },
      onResponseError(controller, error) {
        inTurn(relay.onResponseError.bind(relay, controller, error));
      },
    };
  };
}

/** Gives `read` a copy of a successful answer of up to `mostBytes`, just before the caller has all of it. */
export function tapped(mostBytes: number, read: (body: string) => void): ResponseFilter {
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
        if ((bytes += chunk.length) > mostBytes) chunks = undefined;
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
