import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { flushHead } from './response-headers.js';

export interface RelayEvents {
  /** The upstream's status and headers have arrived. Returns the headers to send to the caller. */
  onHeaders(status: number, headers: IncomingHttpHeaders): Record<string, string | string[]>;
  /** The headers were written to the caller's response, so `failed` will not follow. */
  begun?(): void;
  /** The request failed before anything was sent to the caller. */
  failed(error: unknown): void;
}

/** Streams an upstream response to the caller with backpressure, and aborts the request if the caller disconnects. */
export class Relay implements Dispatcher.DispatchHandler {
  private controller: Dispatcher.DispatchController | undefined;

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
    this.response.writeHead(status, this.events.onHeaders(status, headers));
    // A response of unknown length may be an event stream, whose headers must not wait for its first event.
    if (headers['content-length'] === undefined) flushHead(this.response);
    this.events.begun?.();
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (this.response.write(chunk)) return;
    controller.pause();
    this.response.once('drain', () => {
      controller.resume();
    });
  }

  onResponseEnd(): void {
    this.response.end();
  }

  /** A truncated response must not look complete, so the caller's connection is destroyed too. */
  onResponseError(_controller: Dispatcher.DispatchController, error: Error): void {
    if (this.response.headersSent) this.response.destroy();
    else this.events.failed(error);
  }

  private abort(): void {
    this.controller?.abort(new Error('the caller left'));
  }
}
