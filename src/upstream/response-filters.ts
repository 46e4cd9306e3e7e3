import type { IncomingHttpHeaders } from 'node:http';
import { Refusal } from '../core/refusal.js';
import type { Controller, ResponseHandler } from './relay.js';
import { hasNoBody } from './response-headers.js';
import { readText } from './response-text.js';

const MAX_BUFFERED_BYTES = 256 * 1024;

/** These describe the bytes that the agent sent, and would be false of a rewritten body. */
const ABOUT_BYTES = /^(?:content-(?:length|encoding|digest|md5)|repr-digest|digest|etag)$/;

export function withoutHeadersAboutBytes(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !ABOUT_BYTES.test(name)));
}

/** Wraps a handler, to see, delay or change the agent's response before the caller gets it. */
export interface ResponseFilter {
  (next: ResponseHandler): ResponseHandler;
  /** The agent is then asked for the whole body, uncompressed. */
  readonly readsBody?: boolean;
}

/** A handler that passes on to `next` whatever `own` does not take. */
export function passingOn(next: ResponseHandler, own: Partial<ResponseHandler>): ResponseHandler {
  return {
    onRequestStart: next.onRequestStart.bind(next),
    onResponseStart: next.onResponseStart.bind(next),
    onResponseData: next.onResponseData.bind(next),
    onResponseEnd: next.onResponseEnd.bind(next),
    onResponseError: next.onResponseError.bind(next),
    ...own,
  };
}

export function readingBody(filter: (next: ResponseHandler) => ResponseHandler): ResponseFilter {
  return Object.assign(filter, { readsBody: true });
}

/** The response passes through `first`, and then through `second`. */
export function chainFilters(first?: ResponseFilter, second?: ResponseFilter): ResponseFilter | undefined {
  if (!first || !second) return first ?? second;
  const both = (next: ResponseHandler): ResponseHandler => first(second(next));
  return first.readsBody || second.readsBody ? readingBody(both) : both;
}

/** Delays a response until the promise from `prepare` resolves. If it rejects, the caller gets none of the response. */
export function delayResponse(
  prepare: (status: number, headers: IncomingHttpHeaders) => Promise<void> | undefined,
): ResponseFilter {
  return (next) => {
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
      onRequestStart: next.onRequestStart.bind(next),
      onResponseStart(controller, status, headers) {
        const prepared = status < 200 ? undefined : prepare(status, headers);
        if (prepared) queued = [];
        runOrQueue(next.onResponseStart.bind(next, controller, status, headers));
        prepared?.then(flush.bind(undefined, controller)).catch((error: unknown) => {
          controller.abort(error as Error);
          next.onResponseError(controller, error as Error);
        });
      },
      onResponseData(controller, chunk) {
        if (queued && (bytes += chunk.length) > MAX_BUFFERED_BYTES) controller.pause();
        runOrQueue(next.onResponseData.bind(next, controller, chunk));
      },
      onResponseEnd(controller, trailers) {
        runOrQueue(next.onResponseEnd.bind(next, controller, trailers));
      },
      onResponseError(controller, error) {
        runOrQueue(next.onResponseError.bind(next, controller, error));
      },
    };
  };
}

function isSuccessWithBody(status: number): boolean {
  return status >= 200 && status < 300 && !hasNoBody(status);
}

/** Calls `read` with the text of a successful response of up to `maxBytes`, just before the caller's response is ended. */
export function observeBody(maxBytes: number, read: (body: string) => void): ResponseFilter {
  return readingBody((next) => {
    let kept: { headers: IncomingHttpHeaders; chunks: Buffer[] } | undefined;
    let bytes = 0;
    return passingOn(next, {
      onResponseStart(controller, status, headers) {
        kept = isSuccessWithBody(status) ? { headers, chunks: [] } : undefined;
        next.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        if ((bytes += chunk.length) > maxBytes) kept = undefined;
        kept?.chunks.push(chunk);
        next.onResponseData(controller, chunk);
      },
      onResponseEnd(controller, trailers) {
        const end = async (): Promise<void> => {
          const body = kept && (await readText(kept.chunks, kept.headers, maxBytes));
          if (body?.complete) read(body.text);
          next.onResponseEnd(controller, trailers);
        };
        end().catch(next.onResponseError.bind(next, controller));
      },
    });
  });
}

/** Returns undefined to change nothing. */
type BodyRewrite = (text: string, status: number) => string | undefined | Promise<string | undefined>;

interface Buffered {
  status: number;
  headers: IncomingHttpHeaders;
  chunks: Buffer[];
}

export function unreadable(maxBytes: number): Refusal {
  return new Refusal(
    'upstream_unreachable',
    `The gateway must read this answer, but it is over ${maxBytes} bytes or cannot be decoded.`,
  );
}

async function rewritten(response: Buffered, maxBytes: number, rewrite: BodyRewrite): Promise<Buffered> {
  if (response.chunks.length === 0) return response;
  const { text, complete } = await readText(response.chunks, response.headers, maxBytes);
  if (!complete) throw unreadable(maxBytes);
  const changed = await rewrite(text, response.status);
  if (changed === undefined) return response;
  const body = Buffer.from(changed);
  const headers = withoutHeadersAboutBytes(response.headers);
  headers['content-type'] &&= [headers['content-type']]
    .flat()
    .join()
    .replace(/(?<=charset=)[^;]*/i, 'utf-8');
  headers['content-length'] = String(body.length);
  return { status: response.status, headers, chunks: [body] };
}

/**
 * Holds back a successful response until it is whole, and lets `rewrite` change its text. Any other response,
 * and an event stream, passes as it is. If the body is over `maxBytes` or cannot be decoded, or `rewrite` throws, the
 * caller gets a 502 and none of it.
 */
export function rewriteBody(maxBytes: number, rewrite: BodyRewrite): ResponseFilter {
  return readingBody((next) => {
    let buffered: Buffered | undefined;
    let bytes = 0;
    return passingOn(next, {
      onResponseStart(controller, status, headers) {
        if (isSuccessWithBody(status) && !isEventStream(headers)) buffered = { status, headers, chunks: [] };
        else next.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        if (!buffered) next.onResponseData(controller, chunk);
        else if ((bytes += chunk.length) > maxBytes) controller.abort(unreadable(maxBytes));
        else buffered.chunks.push(chunk);
      },
      onResponseEnd(controller, trailers) {
        const original = buffered;
        buffered = undefined;
        if (!original) {
          next.onResponseEnd(controller, trailers);
          return;
        }
        const send = async (): Promise<void> => {
          if (bytes > maxBytes) throw unreadable(maxBytes);
          const { status, headers, chunks } = await rewritten(original, maxBytes, rewrite);
          next.onResponseStart(controller, status, headers);
          for (const chunk of chunks) next.onResponseData(controller, chunk);
          next.onResponseEnd(controller, trailers);
        };
        send().catch(next.onResponseError.bind(next, controller));
      },
    });
  });
}

export function isEventStream(headers: IncomingHttpHeaders): boolean {
  return /^text\/event-stream/i.test(headers['content-type'] ?? '');
}
