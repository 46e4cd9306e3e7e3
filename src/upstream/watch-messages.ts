import type { IncomingHttpHeaders } from 'node:http';
import { createParser } from 'eventsource-parser';
import { orRefusal } from '../core/refusal.js';
import type { Controller } from './relay.js';
import { isEventStream, passingOn, readingBody, type ResponseFilter } from './response-filters.js';
import { readText } from './response-text.js';

/** Returns a promise for the one message that it waits for, and nothing for any other. The promise must not reject. */
type Watcher = (message: unknown) => Promise<void> | undefined;

const parsed = (text: string): unknown => orRefusal((): unknown => JSON.parse(text));

/** Events pass as they come, until the one that `watch` waits for. */
function watchEvents(maxBytes: number, watch: Watcher): (chunk: Buffer) => Promise<void> | undefined {
  const decoder = new TextDecoder();
  let awaited: Promise<void> | undefined;
  let tooLong = false;
  const parser = createParser({
    maxBufferSize: maxBytes,
    onEvent: ({ data }) => void (awaited ??= watch(parsed(data))),
    onError: ({ type }) => void (tooLong ||= type === 'max-buffer-size-exceeded'),
  });
  return (chunk) => {
    if (!awaited && !tooLong) parser.feed(decoder.decode(chunk, { stream: true }));
    return awaited;
  };
}

/**
 * Shows `watch` the JSON body of a 200 response, or each event of its stream. The caller gets a message only when the
 * promise for it has resolved. Nothing is changed, and a message of over `maxBytes` passes unseen.
 */
export function watchMessages(maxBytes: number, watch: Watcher): ResponseFilter {
  return readingBody((next) => {
    let feed: ReturnType<typeof watchEvents> | undefined;
    let body: { headers: IncomingHttpHeaders; chunks: Buffer[]; bytes: number } | undefined;
    /** Set once the response has been held back. Every later step runs after it, in order. */
    let delay: Promise<void> | undefined;
    const inOrder = (controller: Controller, step: () => void): void => {
      if (delay) delay = delay.then(step).catch(next.onResponseError.bind(next, controller));
      else step();
    };
    const release = (controller: Controller): void => {
      for (const chunk of body?.chunks ?? []) inOrder(controller, next.onResponseData.bind(next, controller, chunk));
      body = undefined;
    };
    return passingOn(next, {
      onResponseStart(controller, status, headers) {
        if (status === 200 && isEventStream(headers)) feed = watchEvents(maxBytes, watch);
        else if (status === 200) body = { headers, chunks: [], bytes: 0 };
        next.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        if (body && (body.bytes += chunk.length) <= maxBytes) {
          body.chunks.push(chunk);
          return;
        }
        release(controller);
        if (!delay && (delay = feed?.(chunk))) {
          controller.pause();
          inOrder(controller, controller.resume.bind(controller));
        }
        inOrder(controller, next.onResponseData.bind(next, controller, chunk));
      },
      onResponseEnd(controller, trailers) {
        if (body) delay = readText(body.chunks, body.headers, maxBytes).then(({ text }) => watch(parsed(text)));
        release(controller);
        inOrder(controller, next.onResponseEnd.bind(next, controller, trailers));
      },
      onResponseError(controller, error) {
        inOrder(controller, next.onResponseError.bind(next, controller, error));
      },
    });
  });
}
