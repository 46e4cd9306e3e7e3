import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import type { Permit } from '../admission/permit.js';
import type { Destination } from '../config/destinations.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Refusal } from '../core/refusal.js';
import { retryTime } from '../core/retry-after.js';
import { isRead } from '../protocols/route.js';
import type { StoredResponse } from '../store/hold.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { LazyCommandServers } from './commands/lazy-command-servers.js';
import { headersFor, hidingCredentials, maskedBody, maskFor } from './credentials.js';
import { destinationOf, targetAt } from './destination.js';
import { Pools } from './pools.js';
import { MAX_STORED_RESPONSE_BYTES } from './record-response.js';
import { chainFilters, type ResponseFilter } from './response-filters.js';
import { hasNoBody, responseHeaders } from './response-headers.js';
import { askingForPlainBody, type Body, readText } from './response-text.js';
import { Relay } from './relay.js';
import { sendingBodyOnce } from './request-body.js';
import { acceptUnrequestedContinue } from './unrequested-continue.js';
import { isDroppedConnection, upstreamFailure } from './upstream-failure.js';

const HTTP_VERSION = Buffer.from('HTTP/');
const OPEN_BRACE = 0x7b;

export interface ResponseWatcher {
  /** The agent's response headers have arrived. */
  onHeaders(headers: IncomingHttpHeaders): void;
  /** The body has been written to the agent. If this is given, the pool keeps no reference to the body after that. */
  onSent?: () => void;
  /** The request failed before anything was sent, and the caller is still connected. Must not throw. */
  failed(refusal: Refusal): void;
}

/** What came of delivering a hold. `retryAt` is the time in the agent's `Retry-After`. */
export interface Delivery {
  response: StoredResponse;
  retryAt?: number;
}

/** Sends requests whose body is in memory to their routes' servers, over pooled connections. */
export class Upstream {
  private readonly pools = new Pools();
  private readonly commands: LazyCommandServers;

  constructor(
    private readonly metrics: Metrics,
    config: LiveConfig,
    log: Log,
  ) {
    this.commands = new LazyCommandServers(config, log);
    acceptUnrequestedContinue();
  }

  relay(permit: Permit, response: ServerResponse, watcher: ResponseWatcher, filter?: ResponseFilter): void {
    const started = performance.now();
    // A pass is for one request, and the server may have acted on one that it did not answer.
    let mayRetry = isRead(permit.method) && !permit.request.hold;
    const relay: Relay = new Relay(response, {
      onHeaders: (status, headers) => {
        if (status < 200) return responseHeaders(permit, headers);
        this.metrics.upstreamDuration.observe((performance.now() - started) / 1000);
        watcher.onHeaders(headers);
        return responseHeaders(permit, headers);
      },
      failed: (error) => {
        if (response.destroyed) return;
        const retries = mayRetry && isDroppedConnection(error);
        mayRetry = false;
        if (retries) this.dispatch(permit, relay, filter);
        else watcher.failed(upstreamFailure(permit, error));
      },
    });
    this.dispatch(permit, relay, filter, watcher.onSent);
  }

  /** Sends a held request, and returns the start of the response for its sender. Throws if there was no response. */
  async deliver(permit: Permit, signal: AbortSignal): Promise<Delivery> {
    const destination = destinationOf(permit);
    const started = performance.now();
    const deadline = AbortSignal.timeout(Math.ceil(permit.snapshot.config.limits.upstream_timeout * 1000));
    const {
      statusCode: status,
      headers,
      body,
    } = await this.pools.for(permit.snapshot, destination).request({
      ...dispatchOptions(permit, destination, true),
      signal: AbortSignal.any([signal, deadline]),
    });
    this.metrics.upstreamDuration.observe((performance.now() - started) / 1000);
    const retryAt = retryTime(headers['retry-after'], Date.now());
    // The status shows that the request was delivered, so a body that cannot be read is only marked as truncated.
    body.on('error', () => undefined);
    const mask = maskFor(destination);
    const masked = mask && ((plain: Body): Body => maskedBody(mask, plain));
    const { text, complete } = await readText(body, headers, MAX_STORED_RESPONSE_BYTES, masked);
    body.destroy();
    return { response: { status, body: text, truncated: complete || hasNoBody(status) ? undefined : true }, retryAt };
  }

  async close(): Promise<void> {
    await Promise.all([this.pools.close(), this.commands.close()]);
  }

  private dispatch(permit: Permit, relay: Relay, filter: ResponseFilter | undefined, onSent?: () => void): void {
    const destination = destinationOf(permit);
    if (destination.command) {
      this.commands.dispatch(permit, destination.command, filter?.(relay) ?? relay);
      return;
    }
    const pool = this.pools.for(permit.snapshot, destination);
    const options = dispatchOptions(permit, destination, filter?.readsBody);
    const handler = chainFilters(hidingCredentials(permit, destination), filter)?.(relay) ?? relay;
    pool.dispatch(onSent ? sendingBodyOnce(options, onSent) : options, handler);
  }
}

/**
 * A server that responds without reading the body, as Python's http.server does, parses the body as the next request.
 * That request would bypass admission and could name any `Cortex-Actor`, so such a body is sent with `Connection: close`.
 */
function looksLikeRequest(body: Buffer): boolean {
  if (body.includes(HTTP_VERSION)) return true;
  // A request line of HTTP/0.9 names no version.
  return body[0] !== OPEN_BRACE && /^[\w-]*[^!-~]/.test(body.toString('latin1', 0, 32));
}

function dispatchOptions(permit: Permit, destination: Destination, readsBody = false): Dispatcher.DispatchOptions {
  const { snapshot, method, target, body } = permit;
  const headers = headersFor(permit, destination);
  return {
    method,
    path: targetAt(destination, target),
    headers: readsBody ? askingForPlainBody(headers) : (headers as string[]),
    body: body?.length ? body : null,
    reset: body?.length && (isRead(method) || looksLikeRequest(body)) ? true : undefined,
    headersTimeout: Math.ceil(snapshot.config.limits.upstream_timeout * 1000),
    // Requests are never pipelined, so there is nothing for a slow response to block.
    blocking: false,
    // An event stream may be silent indefinitely.
    bodyTimeout: 0,
  };
}
