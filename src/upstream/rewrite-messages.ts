import type { IncomingHttpHeaders } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Controller, ResponseHandler } from './relay.js';
import {
  chainFilters,
  isEventStream,
  passingOn,
  type ResponseFilter,
  rewriteBody,
  unreadable,
  withoutHeadersAboutBytes,
} from './response-filters.js';

export interface MessageRewrite {
  /** Returns the message that the caller gets in place of this one. If it rejects, the caller gets none of it. */
  rewrite(message: string): Promise<string>;
  /** A stream has failed after its head was sent. Returns a last message, or nothing to cut the connection. */
  failed(error: unknown): string | undefined;
}

function eventText({ event, id, data }: EventSourceMessage): string {
  const fields = [event !== undefined && `event: ${event}`, id !== undefined && `id: ${id}`];
  return `${[...fields.filter(Boolean), ...data.split(/\r\n?|\n/).map((line) => `data: ${line}`)].join('\n')}\n\n`;
}

/** Parses a stream and writes it out again, so that the caller gets nothing but what the gateway has read. */
class EventRewriter implements ResponseHandler {
  private readonly decoder = new TextDecoder();
  private readonly parser;
  /** Each step runs after those before it. */
  private steps = Promise.resolve();
  private waitingSteps = 0;
  private isPausedByCaller = false;
  private hasEnded = false;
  /** The server is paused while a step waits, and for as long as the caller is behind. */
  private readonly forCaller: Controller = {
    pause: () => {
      this.isPausedByCaller = true;
      this.server.pause();
    },
    resume: () => {
      this.isPausedByCaller = false;
      this.resumeIfIdle();
    },
    abort: (error) => {
      this.server.abort(error);
    },
  };

  constructor(
    private readonly server: Controller,
    private readonly next: ResponseHandler,
    private readonly maxBytes: number,
    private readonly messages: MessageRewrite,
  ) {
    this.parser = createParser({
      maxBufferSize: maxBytes,
      onEvent: (event) => {
        // An event without data only carries an id, from which the client can resume.
        this.send(async () =>
          eventText(event.data.trim() ? { ...event, data: await messages.rewrite(event.data) } : event),
        );
      },
      onComment: (comment) => {
        this.send(() => `: ${comment}\n\n`);
      },
      onRetry: (milliseconds) => {
        this.send(() => `retry: ${milliseconds}\n\n`);
      },
      onError: ({ type }) => {
        if (type === 'max-buffer-size-exceeded') this.send(() => Promise.reject(unreadable(maxBytes)));
      },
    });
  }

  onRequestStart(): void {
    // The request started before the response was known to be a stream.
  }

  onResponseStart(_server: Controller, status: number, headers: IncomingHttpHeaders): void {
    const isEncoded = (headers['content-encoding'] ?? 'identity') !== 'identity';
    this.next.onResponseStart(this.forCaller, status, {
      ...withoutHeadersAboutBytes(headers),
      'content-type': 'text/event-stream',
    });
    if (isEncoded) this.send(() => Promise.reject(unreadable(this.maxBytes)));
  }

  onResponseData(_server: Controller, chunk: Buffer): void {
    this.parser.feed(this.decoder.decode(chunk, { stream: true }));
    if (this.waitingSteps > 0) this.server.pause();
  }

  onResponseEnd(_server: Controller, trailers: IncomingHttpHeaders): void {
    this.inOrder(this.next.onResponseEnd.bind(this.next, this.forCaller, trailers));
  }

  onResponseError(_server: Controller, error: Error): void {
    this.inOrder(this.next.onResponseError.bind(this.next, this.forCaller, error));
  }

  private send(text: () => string | Promise<string>): void {
    this.inOrder(async () => {
      this.next.onResponseData(this.forCaller, Buffer.from(await text()));
    });
  }

  private inOrder(step: () => void | Promise<void>): void {
    this.waitingSteps += 1;
    this.steps = this.steps
      .then(() => (this.hasEnded ? undefined : step()))
      .catch(this.fail.bind(this))
      .then(() => {
        this.waitingSteps -= 1;
        this.resumeIfIdle();
      })
      .catch(this.next.onResponseError.bind(this.next, this.forCaller));
  }

  private resumeIfIdle(): void {
    if (this.waitingSteps === 0 && !this.isPausedByCaller && !this.hasEnded) this.server.resume();
  }

  private fail(error: Error): void {
    this.hasEnded = true;
    this.server.abort(error);
    const last = this.messages.failed(error);
    if (last === undefined) throw error;
    this.next.onResponseData(this.forCaller, Buffer.from(eventText({ data: last.trimEnd() })));
    this.next.onResponseEnd(this.forCaller, {});
  }
}

function rewriteEvents(maxBytes: number, messages: MessageRewrite): ResponseFilter {
  return (next) => {
    let handler = next;
    return passingOn(next, {
      onResponseStart(controller, status, headers) {
        if (status >= 200 && status < 300 && isEventStream(headers))
          handler = new EventRewriter(controller, next, maxBytes, messages);
        handler.onResponseStart(controller, status, headers);
      },
      onResponseData(controller, chunk) {
        handler.onResponseData(controller, chunk);
      },
      onResponseEnd(controller, trailers) {
        handler.onResponseEnd(controller, trailers);
      },
      onResponseError(controller, error) {
        handler.onResponseError(controller, error);
      },
    });
  };
}

/** Passes the body of a successful response through `messages`, or each event if it is a stream. None may be over `maxBytes`. */
export function rewriteMessages(maxBytes: number, messages: MessageRewrite): ResponseFilter | undefined {
  // A 202 carries no message, and clients do not read its body.
  const body = rewriteBody(maxBytes, (text, status) => (status === 202 ? undefined : messages.rewrite(text)));
  return chainFilters(body, rewriteEvents(maxBytes, messages));
}
