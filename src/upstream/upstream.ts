import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Permit } from '../admission/permit.js';
import type { Snapshot } from '../config/snapshot.js';
import { Pool } from 'undici';
import type { Refusal } from '../core/refusal.js';
import { isRead } from '../protocols/route.js';
import type { Hold } from '../store/hold.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { ResponseFilter } from './response-filters.js';
import { responseHeaders } from './response-headers.js';
import { connectPlainly } from './plain-connector.js';
import { Relay } from './relay.js';
import { isDroppedConnection, upstreamFailure } from './upstream-failure.js';

const LONGEST_KEPT_ANSWER_BYTES = 64 * 1024;
const HTTP_VERSION = Buffer.from('HTTP/');
const OPEN_BRACE = 0x7b;

/** Callbacks and not a promise, so that nothing is left to resume once an answer is on its way. */
export interface ResponseWatcher {
  answered(headers: IncomingHttpHeaders): void;
  /** Nothing has been sent, and the caller still waits. It must not throw. */
  failed(refusal: Refusal): void;
}

interface Connections {
  snapshot: Snapshot;
  settings: string;
  pool: Pool;
  basePath: string;
}

/** The agent, for requests whose body has been read. */
export class Upstream {
  private connections: Connections | undefined;

  constructor(private readonly metrics: Metrics) {}

  relay(permit: Permit, response: ServerResponse, watcher: ResponseWatcher, filter?: ResponseFilter): void {
    const started = performance.now();
    let mayRetry = isRead(permit.method);
    const relay: Relay = new Relay(response, {
      answered: (_status, headers) => {
        this.metrics.upstreamDuration.observe((performance.now() - started) / 1000);
        watcher.answered(headers);
        return responseHeaders(permit, headers);
      },
      failed: (error) => {
        if (response.destroyed) return;
        const retries = mayRetry && isDroppedConnection(error);
        mayRetry = false;
        if (retries) this.dispatch(permit, relay, filter);
        else watcher.failed(upstreamFailure(error));
      },
    });
    this.dispatch(permit, relay, filter);
  }

  /** Sends a held request, and keeps the start of the answer for its sender. Throws where there was no answer. */
  async deliver(permit: Permit, signal: AbortSignal): Promise<NonNullable<Hold['response']>> {
    const { pool, basePath } = this.connectionsFor(permit.snapshot);
    const started = performance.now();
    const deadline = AbortSignal.timeout(Math.ceil(permit.snapshot.config.limits.upstream_timeout * 1000));
    const answer = await pool.request({ ...requestOf(permit, basePath), signal: AbortSignal.any([signal, deadline]) });
    this.metrics.upstreamDuration.observe((performance.now() - started) / 1000);
    const chunks: Buffer[] = [];
    let room = LONGEST_KEPT_ANSWER_BYTES;
    let complete = false;
    try {
      for await (const chunk of answer.body as AsyncIterable<Buffer>) {
        chunks.push(chunk.subarray(0, room));
        if ((room -= chunk.length) < 0) break;
      }
      complete = room >= 0;
    } catch {
      // The status has told what became of the request; the body is a courtesy.
    }
    return {
      status: answer.statusCode,
      body: Buffer.concat(chunks).toString(),
      truncated: complete ? undefined : true,
    };
  }

  async close(): Promise<void> {
    await this.connections?.pool.destroy();
  }

  private dispatch(permit: Permit, relay: Relay, filter: ResponseFilter | undefined): void {
    const { pool, basePath } = this.connectionsFor(permit.snapshot);
    pool.dispatch(requestOf(permit, basePath), filter?.(relay) ?? relay);
  }

  private connectionsFor(snapshot: Snapshot): Connections {
    const old = this.connections;
    if (old?.snapshot === snapshot) return old;
    const settings = JSON.stringify([snapshot.config.upstream, snapshot.certificates.upstream]);
    if (old?.settings === settings) return (this.connections = { ...old, snapshot });
    old?.pool.close().catch(() => undefined);
    const { origin, protocol } = new URL(snapshot.config.upstream);
    const connect =
      protocol === 'https:' ? { ...snapshot.certificates.upstream, rejectUnauthorized: true } : connectPlainly;
    const pool = new Pool(origin, { connect });
    return (this.connections = { snapshot, settings, pool, basePath: snapshot.config.upstream.slice(origin.length) });
  }
}

/**
 * A server that answers without reading the body, as Python's http.server does, takes it for the next request.
 * That one would be unjudged and could name any `Cortex-Actor`, so such a body goes out with `Connection: close`.
 */
function couldPassForRequest(body: Buffer): boolean {
  if (body.includes(HTTP_VERSION)) return true;
  // A request line of HTTP/0.9 names no version.
  return body[0] !== OPEN_BRACE && /^[\w-]*[^!-~]/.test(body.toString('latin1', 0, 32));
}

function requestOf({ snapshot, method, target, headers, body }: Permit, basePath: string): Dispatcher.DispatchOptions {
  return {
    method,
    path: basePath + target,
    headers: headers as string[],
    body: body?.length ? body : null,
    reset: body?.length && (isRead(method) || couldPassForRequest(body)) ? true : undefined,
    headersTimeout: Math.ceil(snapshot.config.limits.upstream_timeout * 1000),
    // An event stream may be silent for as long as it likes.
    bodyTimeout: 0,
    // A connection carries one request at a time, so there is none to hold back.
    blocking: false,
  };
}
