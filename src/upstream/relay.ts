import { type IncomingHttpHeaders, type ServerResponse, STATUS_CODES } from 'node:http';
import type { Dispatcher } from 'undici';
import { onClose } from '../http/on-close.js';
import { flushHead, hasNoBody, passedFields, type ResponseHeaders } from './response-headers.js';
import { RENUMBERED_CONTINUE } from './unrequested-continue.js';

/** Controls the upstream's side of an exchange. */
export type Controller = Pick<Dispatcher.DispatchController, 'pause' | 'resume' | 'abort'>;

/** Receives a response, in the shape of undici's handlers. `onResponseStart` is also called for each interim response. */
export interface ResponseHandler {
  onRequestStart(controller: Controller): void;
  onResponseStart(controller: Controller, status: number, headers: IncomingHttpHeaders): void;
  onResponseData(controller: Controller, chunk: Buffer): void;
  onResponseEnd(controller: Controller, trailers: IncomingHttpHeaders): void;
  onResponseError(controller: Controller, error: Error): void;
}

export interface RelayEvents {
  /** A status and its headers have arrived, interim or final. Returns the headers to send to the caller. */
  onHeaders(status: number, headers: IncomingHttpHeaders): ResponseHeaders;
  /** The headers were written to the caller's response, so `failed` will not follow. */
  begun?(): void;
  /** The request failed before the final status was sent to the caller. */
  failed(error: unknown): void;
}

/** Streams an upstream response to the caller with backpressure, and aborts the request if the caller disconnects. */
export class Relay implements ResponseHandler {
  private controller: Controller | undefined;
  private awaitsDrain = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly events: RelayEvents,
  ) {
    onClose(response, () => {
      if (!response.writableFinished) this.abort();
    });
  }

  onRequestStart(controller: Controller): void {
    this.controller = controller;
    if (this.response.destroyed) this.abort();
  }

  onResponseStart(_controller: Controller, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) {
      this.sendInterim(status, headers);
      return;
    }
    const { response } = this;
    const sent = this.events.onHeaders(status, headers);
    const isOpenEnded = headers['content-length'] === undefined && !hasNoBody(status);
    // Node throws if trailers are announced on a response that it will not send in chunks.
    if (headers.trailer && isOpenEnded && response.req.httpVersion === '1.1' && response.req.method !== 'HEAD')
      sent.trailer = headers.trailer;
    response.writeHead(status, sent);
    // A 304 may state the length of the body that it leaves out, which undici then reports as a truncated response.
    if (hasNoBody(status)) response.end();
    // A response of unknown length may be an event stream, whose headers must not wait for its first event.
    else if (isOpenEnded) flushHead(response);
    this.events.begun?.();
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.response.writableEnded || this.response.write(chunk)) return;
    controller.pause();
    if (this.awaitsDrain) return;
    this.awaitsDrain = true;
    this.response.once('drain', () => {
      this.awaitsDrain = false;
      controller.resume();
    });
  }

  onResponseEnd(_controller: Controller, trailers: IncomingHttpHeaders): void {
    if (Object.keys(trailers).length > 0) this.response.addTrailers(passedFields(trailers));
    this.response.end();
  }

  /** A truncated response must not look complete, so the caller's connection is destroyed too. */
  onResponseError(_controller: Controller, error: Error): void {
    if (!this.response.headersSent) this.events.failed(error);
    else if (!this.response.writableEnded) this.response.destroy();
  }

  /**
   * A 100 is not passed on, because the listener has answered the caller's `Expect` itself. The others are, unless the
   * caller speaks HTTP/1.0 or has yet to read the last one. Node 20 has no method that sends any interim status.
   */
  private sendInterim(status: number, headers: IncomingHttpHeaders): void {
    const { socket, req } = this.response;
    if (status < 102 || status === RENUMBERED_CONTINUE || req.httpVersion !== '1.1') return;
    if (!socket?.writable || socket.writableNeedDrain) return;
    const lines = Object.entries(passedFields(this.events.onHeaders(status, headers))).flatMap(([name, values]) =>
      [values].flat().map((value) => `${name}: ${value}\r\n`),
    );
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n${lines.join('')}\r\n`, 'latin1');
  }

  private abort(): void {
    this.controller?.abort(new Error('the caller left'));
  }
}
