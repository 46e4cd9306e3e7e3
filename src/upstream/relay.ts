import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { TickBatcher } from '../http/tick-batcher.js';
import { flushHead } from './response-headers.js';

/** Answers that arrive together go out together. */
const endings = new TickBatcher();

export interface RelayEvents {
  /** The agent has begun to answer. Gives the headers to send on. */
  answered(status: number, headers: IncomingHttpHeaders): Record<string, string | string[]>;
  /** Those headers were accepted, so `failed` will not follow. */
  begun?(): void;
  /** Nothing has been sent to the caller yet. */
  failed(error: unknown): void;
}

/** Passes an answer on as it arrives, at the caller's pace, and stops the request when the caller leaves. */
export class Relay implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;
  private length = NaN;
  /** The whole body, where it came in one piece. */
  private whole: Buffer | undefined;

  constructor(
    private readonly response: ServerResponse,
    private readonly events: RelayEvents,
  ) {
    response.on('close', () => {
      if (!response.writableFinished) this.abort();
    });
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.response.destroyed) this.abort();
  }

  onResponseStart(_controller: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.response.writeHead(status, this.events.answered(status, headers));
    this.length = Number(headers['content-length']);
    // An answer of unknown length may be a stream whose first event is far off.
    if (headers['content-length'] === undefined) flushHead(this.response);
    this.events.begun?.();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (chunk.length === this.length) this.whole = chunk;
    if (this.whole || this.response.write(chunk)) return;
    controller.pause();
    this.response.once('drain', () => {
      controller.resume();
    });
  }

  onResponseEnd(): void {
    void endings.wait().then(() => this.response.end(this.whole));
  }

  /** An answer that breaks off must not look complete, so the caller's connection is cut too. */
  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    if (this.response.headersSent) this.response.destroy();
    else this.events.failed(error);
  }

  private abort(): void {
    this.controller?.abort(new Error('the caller left'));
  }
}
