import { INTERNAL_ERROR, type JSONRPCErrorResponse, type RequestId } from '@modelcontextprotocol/server';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import { restoreNumbers } from '../../stdio/exact-numbers.js';
import type { Controller, ResponseHandler } from '../relay.js';

type Pausable = Pick<Controller, 'pause' | 'resume'>;

export function errorMessage(id: RequestId, { reason }: Refusal): JSONRPCErrorResponse {
  return { jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message: reason } };
}

export function errorResponse(status: number, code: number, message: string): Response {
  return Response.json({ jsonrpc: '2.0', id: null, error: { code, message } }, { status });
}

/** Gives the `Response` of an SDK transport to a handler, as undici gives it an HTTP server's. */
export class Reply implements Controller {
  /** Resolves when the response is complete, has failed or is no longer wanted. */
  readonly closed: Promise<void>;
  isClosed = false;
  /** Paused while the caller reads more slowly than the server writes. */
  source: Pausable | undefined;
  private hasBegun = false;
  private isPaused = false;
  private reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  private resolveClosed: (() => void) | undefined;

  constructor(private readonly handler: ResponseHandler) {
    this.closed = new Promise((resolve) => (this.resolveClosed = resolve));
    handler.onRequestStart(this);
  }

  pause(): void {
    if (!this.isPaused && !this.isClosed) this.source?.pause();
    this.isPaused = !this.isClosed;
  }

  resume(): void {
    if (this.isPaused) this.source?.resume();
    this.isPaused = false;
  }

  abort(error: Error): void {
    if (this.close()) this.handler.onResponseError(this, error);
  }

  /** Reports a failure with its HTTP status. Returns false if the status has been sent already. */
  refuse(refusal: Refusal): boolean {
    if (!this.hasBegun) this.abort(refusal);
    return !this.hasBegun;
  }

  /** With `waitsForBody`, the status waits for the first event, so that `refuse` can still replace it. */
  async send(response: Response, waitsForBody = false): Promise<void> {
    const reader = (this.reader = response.body?.getReader() as typeof this.reader);
    try {
      if (this.isClosed) await reader?.cancel();
      if (!waitsForBody) this.begin(response);
      for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
        this.begin(response);
        // The transports write each message as one chunk.
        const text = restoreNumbers(Buffer.from(read.value).toString());
        if (!this.isClosed) this.handler.onResponseData(this, Buffer.from(text));
      }
      this.begin(response);
      if (this.close()) this.handler.onResponseEnd(this, {});
    } catch (error) {
      this.abort(asRefusal(error));
    }
  }

  private begin({ status, headers }: Response): void {
    if (this.hasBegun || this.isClosed) return;
    this.hasBegun = true;
    this.handler.onResponseStart(this, status, Object.fromEntries(headers));
  }

  /** Returns false if it was closed already. */
  private close(): boolean {
    if (this.isClosed) return false;
    this.isClosed = true;
    this.resume();
    this.reader?.cancel().catch(() => undefined);
    this.resolveClosed?.();
    return true;
  }
}
