import { once } from 'node:events';
import http, { IncomingMessage, ServerResponse, STATUS_CODES } from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pems } from '../config/certificates.js';
import type { Limits } from '../config/limits-schema.js';
import { type Address, formatAddress } from '../config/values.js';
import { freeHeapBytes } from '../core/heap.js';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { asRefusal, Refusal } from '../core/refusal.js';
import { type HttpResponse, send, serialize } from './response.js';
import type { Exchange } from './exchange.js';
import { onClose } from './on-close.js';
import { StalledConnections } from './stalled-connections.js';
import { evictStalledHandshakes } from './tls-handshakes.js';

/** How many connections over the limit are still accepted, for one response each. A new one evicts the oldest. */
const SPARE_CONNECTIONS = 256;
const MAX_PIPELINED = 32;
const MEMORY_CHECK_MILLISECONDS = 100;
const LAST_REQUEST_MILLISECONDS = 2000;

export interface Handler {
  /**
   * Called for one request of a connection at a time, while the connection is open. The response emits 'close' when it
   * has been sent or the connection is lost. An error that is thrown goes to `refuse`, whose result is sent.
   */
  handle(exchange: Exchange): Promise<void>;
  refuse(refusal: Refusal): HttpResponse;
  /** Whether a connection over the limit has its one request served instead of refused, as does any on a full heap. */
  readonly servesOverLimit?: boolean;
}

export interface ListenerSettings {
  limits: Pick<Limits, 'headers' | 'headers_timeout' | 'idle_timeout' | 'connections' | 'bytes_in_flight'>;
  tls: Pems | undefined;
}

/**
 * Node emits 'upgrade' for every `Upgrade` header. This makes all but WebSocket, such as Java's offer of h2c, ordinary
 * requests. Node 20 lacks the `shouldUpgradeCallback` option, which does the same.
 */
class Request extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.method === 'GET' && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

function refusalForParserError(error: Error, { headers }: ListenerSettings['limits']): Refusal | undefined {
  const code = codeOf(error) ?? '';
  if (code === 'HPE_HEADER_OVERFLOW')
    return new Refusal('too_large', `The request line and headers are over the limit of ${headers} bytes.`);
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return new Refusal('request_timeout', 'The headers did not arrive in time.');
  return code.startsWith('HPE_') ? new Refusal('bad_request', 'The request is not well-formed HTTP/1.1.') : undefined;
}

function overloaded(what: string): Refusal {
  return new Refusal('unavailable', `The gateway ${what}. Retry shortly.`, { retryAfter: 1 });
}

function stoppedWaiting(): Refusal {
  return new Refusal(
    'upstream_timeout',
    'The gateway stopped before the answer came. The request may have had effect.',
  );
}

function closeConnectionAfter(response: ServerResponse): void {
  if (!response.headersSent) response.setHeader('Connection', 'close');
}

/** An HTTP or HTTPS server that limits connections and time, sends its own error responses, and can drain. */
export class Listener {
  private readonly server: http.Server | https.Server;
  /** Every open connection, with its unfinished requests. The first is being served; the rest are pipelined behind it. */
  private readonly connections = new Map<Socket, Exchange[]>();
  private readonly surplus = new Set<Duplex>();
  private readonly stalled = new StalledConnections();
  private memoryCheck: NodeJS.Timeout | undefined;
  private isHeapFull = false;
  private draining = false;

  constructor(
    private readonly handler: Handler,
    private settings: ListenerSettings,
    /** Told how many stalled connections were cut to free memory. */
    private readonly onCut?: (count: number) => void,
  ) {
    const { limits, tls } = settings;
    // `requestTimeout` is off because a streamed route has no time limit. `BodyReader` times the other bodies.
    const options = {
      IncomingMessage: Request,
      maxHeaderSize: limits.headers,
      requestTimeout: 0,
      requireHostHeader: false,
      connectionsCheckingInterval: 500,
    };
    this.server = tls
      ? https.createServer({ ...options, ...tls, handshakeTimeout: limits.headers_timeout * 1000 })
      : http.createServer(options);
    // Node would silently drop headers past a count. Their total size is already limited.
    this.server.maxHeadersCount = 0;
    this.configure(settings);
    if (this.server instanceof https.Server) evictStalledHandshakes(this.server);
    this.server
      .on(tls ? 'secureConnection' : 'connection', this.onConnection.bind(this))
      .on('request', (request, response) => {
        this.enqueue({ request, response });
      })
      .on('checkContinue', (request, response) => {
        this.enqueue({ request, response, expectsContinue: true });
      })
      .on('checkExpectation', (request, response) => {
        this.enqueue({ request, response });
      })
      .on('upgrade', this.onUpgrade.bind(this))
      .on('clientError', this.onClientError.bind(this));
  }

  get connectionCount(): number {
    return this.connections.size;
  }

  configure(settings: ListenerSettings): void {
    const { limits, tls } = (this.settings = settings);
    this.server.headersTimeout = Math.ceil(limits.headers_timeout * 1000);
    this.server.keepAliveTimeout = Math.ceil(limits.idle_timeout * 1000);
    this.server.maxConnections = limits.connections + 2 * SPARE_CONNECTIONS;
    if (tls && this.server instanceof https.Server) this.server.setSecureContext(tls);
  }

  /** Returns the URL. If the port was 0, the URL has the port that the system chose. */
  async listen(address: Address, onError: (error: unknown) => void): Promise<string> {
    try {
      await once(this.server.listen({ ...address, backlog: 4096 }), 'listening');
    } catch (error) {
      throw new InputError(`cannot listen on ${formatAddress(address)}: ${causeOf(error)}`);
    }
    this.server.on('error', onError);
    this.memoryCheck = setInterval(this.checkMemory.bind(this), MEMORY_CHECK_MILLISECONDS).unref();
    const { port } = this.server.address() as AddressInfo;
    return `${this.server instanceof https.Server ? 'https' : 'http'}://${formatAddress({ host: address.host, port })}`;
  }

  /**
   * Keeps serving, but closes each connection after its next response, so that callers reconnect through their load
   * balancer. Idle connections are closed a little later, because a busy caller may be sending on one just now.
   */
  endKeepAlive(): void {
    this.draining = true;
    setTimeout(() => {
      this.server.closeIdleConnections();
    }, LAST_REQUEST_MILLISECONDS).unref();
  }

  /**
   * Stops accepting connections, lets requests in progress finish until `deadline`, and then closes every connection.
   * A caller that has had no response by then is told why.
   */
  async drain(deadline: AbortSignal): Promise<void> {
    this.draining = true;
    this.server.close();
    const unfinished = (): Exchange[] => [...this.connections.values()].flat();
    for (const { response } of unfinished()) closeConnectionAfter(response);
    while (unfinished().length > 0 && !deadline.aborted) await sleep(20);
    clearInterval(this.memoryCheck);
    for (const [socket, [first]] of this.connections) {
      if (first && !first.upgrade && !first.response.headersSent) send(first, this.handler.refuse(stoppedWaiting()));
      socket.destroy();
    }
  }

  private checkMemory(): void {
    this.isHeapFull = freeHeapBytes() < 0;
    const count = this.stalled.check(this.connections, this.settings.limits.bytes_in_flight);
    if (count > 0) this.onCut?.(count);
  }

  private onConnection(socket: Socket): void {
    if (this.connections.size - this.surplus.size >= this.settings.limits.connections) this.addSurplus(socket);
    this.connections.set(socket, []);
    socket.once('close', () => {
      this.connections.delete(socket);
      this.surplus.delete(socket);
    });
  }

  /** Evicts the oldest, so that slow senders cannot fill the spare connections too and leave new callers without a response. */
  private addSurplus(socket: Socket): void {
    const [oldest] = this.surplus;
    if (oldest && this.surplus.size >= SPARE_CONNECTIONS) {
      this.surplus.delete(oldest);
      oldest.destroy();
    }
    this.surplus.add(socket);
  }

  /**
   * Serves the requests of a connection one at a time. Node 20 emits no 'close' on a pipelined response whose connection
   * is lost before its turn, so a handler that had started on it would never release what it holds.
   */
  private enqueue(exchange: Exchange): void {
    const { socket } = exchange.request;
    const queue = this.connections.get(socket);
    if (!queue || queue.length >= MAX_PIPELINED) {
      socket.destroy();
      return;
    }
    const serveFirst = (): void => {
      const [first] = queue;
      if (!first || !socket.writable) return;
      onClose(first.response, () => {
        queue.shift();
        serveFirst();
      });
      void this.serve(first);
    };
    queue.push(exchange);
    if (queue.length === 1) serveFirst();
  }

  private async serve(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    try {
      if (this.draining) closeConnectionAfter(response);
      if (this.surplus.has(request.socket)) {
        closeConnectionAfter(response);
        if (!this.handler.servesOverLimit) throw overloaded('has too many open connections');
      }
      if (this.isHeapFull && !this.handler.servesOverLimit) {
        closeConnectionAfter(response);
        throw overloaded('is short of memory');
      }
      await this.handler.handle(exchange);
    } catch (error) {
      send(exchange, this.handler.refuse(asRefusal(error)));
    }
  }

  private onUpgrade(request: IncomingMessage, _socket: Duplex, head: Buffer): void {
    const { socket } = request;
    socket.on('error', () => socket.destroy());
    // An upgrade takes over the socket, so it would corrupt a response that is still in progress.
    if (this.connections.get(socket)?.length !== 0) {
      socket.destroy();
      return;
    }
    const response = new ServerResponse(request);
    closeConnectionAfter(response);
    response.assignSocket(socket);
    response.once('finish', () => {
      socket.destroySoon();
    });
    this.enqueue({ request, response, upgrade: { socket, head } });
  }

  private onClientError(error: Error, socket: Duplex): void {
    if (socket.writableEnded) return;
    const refusal = refusalForParserError(error, this.settings.limits);
    // The caller reads what is written now as the response to its oldest open request, so that must be the malformed one.
    const connections: ReadonlyMap<Duplex, Exchange[]> = this.connections;
    const isNext = connections
      .get(socket)
      ?.every(({ request, response }) => !request.complete && !response.headersSent);
    if (!refusal || !socket.writable || !isNext) {
      socket.destroy();
      return;
    }
    const response = this.handler.refuse(refusal);
    const { headers, payload } = serialize(response);
    const lines = Object.entries({ ...headers, connection: 'close' }).map(
      ([name, value]) => `${name}: ${String(value)}\r\n`,
    );
    socket.end(
      `HTTP/1.1 ${response.status} ${STATUS_CODES[response.status]}\r\n${lines.join('')}\r\n${payload.toString()}`,
    );
    setTimeout(() => socket.destroy(), 1000).unref();
  }
}
