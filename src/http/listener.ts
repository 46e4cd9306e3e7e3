import { once } from 'node:events';
import http, { IncomingMessage, ServerResponse, STATUS_CODES } from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pems } from '../config/certificates.js';
import type { Limits } from '../config/limits-schema.js';
import { type Address, formatAddress } from '../config/values.js';
import { causeOf, codeOf, InputError } from '../core/input-error.js';
import { asRefusal, Refusal } from '../core/refusal.js';
import { AcceptPacer } from './accept-pacer.js';
import { type HttpResponse, send, serialize } from './response.js';
import type { Exchange } from './exchange.js';
import { displaceStalledHandshakes } from './tls-handshakes.js';

/** Connections past the limit that are still accepted, for one answer each. A new one displaces the oldest. */
const SPARE_CONNECTIONS = 256;
const MOST_PIPELINED = 32;

export interface Handler {
  /** What it throws is answered through `refuse`. */
  handle(exchange: Exchange): Promise<void>;
  refuse(refusal: Refusal): HttpResponse;
  /** Whether a connection past the limit gets its one request served, and not refused. */
  readonly servesSurplus?: boolean;
}

export interface ListenerSettings {
  limits: Pick<Limits, 'headers' | 'headers_timeout' | 'idle_timeout' | 'connections'>;
  tls: Pems | undefined;
}

/** Node hands every `Upgrade` to the upgrade listener. This keeps all but WebSocket, such as Java's offer of h2c, an ordinary request. */
class Request extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.method === 'GET' && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

function refusalOfParser(error: Error, { headers }: ListenerSettings['limits']): Refusal | undefined {
  const code = codeOf(error) ?? '';
  if (code === 'HPE_HEADER_OVERFLOW')
    return new Refusal('too_large', `The request line and headers are over the limit of ${headers} bytes.`);
  if (code === 'ERR_HTTP_REQUEST_TIMEOUT') return new Refusal('request_timeout', 'The headers did not arrive in time.');
  return code.startsWith('HPE_') ? new Refusal('bad_request', 'The request is not well-formed HTTP/1.1.') : undefined;
}

/**
 * Node adds a socket's peer and time-out when they are first used. So a probe's socket would have another shape than a
 * caller's, and meeting it would make V8 throw away the compiled path of a request. This uses both; the address is of no interest.
 */
function settleShape(socket: Socket): string | undefined {
  return socket.setTimeout(0).remoteAddress;
}

/** An HTTP or HTTPS server with bounded connections and time-outs, that answers every failure itself and can drain. */
export class Listener {
  private readonly server: http.Server | https.Server;
  /** Every open connection, with the answers that it still waits for, oldest first. */
  private readonly connections = new Map<Duplex, ServerResponse[]>();
  private readonly surplus = new Set<Duplex>();
  private readonly pacer = new AcceptPacer();
  private draining = false;

  constructor(
    private readonly handler: Handler,
    private settings: ListenerSettings,
  ) {
    const { limits, tls } = settings;
    // The time for a body is the body reader's to keep: a streamed route has no such limit.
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
    // Node would drop headers past a count silently. Their size is limited already.
    this.server.maxHeadersCount = 0;
    this.configure(settings);
    if (this.server instanceof https.Server) displaceStalledHandshakes(this.server);
    this.server
      .on('connection', this.pacer.noteAccepted.bind(this.pacer))
      .on(tls ? 'secureConnection' : 'connection', this.onConnection.bind(this))
      .on('request', (request, response) => void this.serve({ request, response }))
      .on('checkContinue', (request, response) => void this.serve({ request, response, expectsContinue: true }))
      .on('checkExpectation', (request, response) => void this.serve({ request, response }))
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

  /** Gives the URL, with the port that the system chose where it was asked to. */
  async listen(address: Address, onError: (error: unknown) => void): Promise<string> {
    try {
      await once(this.server.listen({ ...address, backlog: 4096 }), 'listening');
    } catch (error) {
      throw new InputError(`cannot listen on ${formatAddress(address)}: ${causeOf(error)}`);
    }
    this.server.on('error', onError);
    const { port } = this.server.address() as AddressInfo;
    return `${this.server instanceof https.Server ? 'https' : 'http'}://${formatAddress({ host: address.host, port })}`;
  }

  /** Takes no new connection, and lets requests under way finish until `deadline`. */
  async drain(deadline: AbortSignal): Promise<void> {
    this.draining = true;
    this.server.close();
    const waiting = (): ServerResponse[] => [...this.connections.values()].flat();
    for (const response of waiting()) response.shouldKeepAlive = false;
    while (waiting().length > 0 && !deadline.aborted) await sleep(20);
    for (const socket of this.connections.keys()) socket.destroy();
  }

  private onConnection(socket: Socket): void {
    settleShape(socket);
    if (this.connections.size - this.surplus.size >= this.settings.limits.connections) this.addSurplus(socket);
    this.connections.set(socket, []);
    socket.once('close', () => {
      // Node tells only the answer in progress that its connection has gone, not those pipelined behind it.
      for (const queued of this.connections.get(socket)?.filter((response) => !response.socket) ?? []) {
        queued.destroy().emit('close');
      }
      this.connections.delete(socket);
      this.surplus.delete(socket);
    });
  }

  /** Slow senders must not be able to take the spare connections too, and leave a newcomer with no answer at all. */
  private addSurplus(socket: Socket): void {
    const [oldest] = this.surplus;
    if (oldest && this.surplus.size >= SPARE_CONNECTIONS) {
      this.surplus.delete(oldest);
      oldest.destroy();
    }
    this.surplus.add(socket);
  }

  private async serve(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    const waiting = this.connections.get(request.socket) ?? [];
    if (waiting.length >= MOST_PIPELINED) {
      request.socket.destroy();
      return;
    }
    waiting.push(response);
    response.on('close', () => waiting.splice(waiting.indexOf(response), 1));
    const turn = this.pacer.turn();
    if (turn) {
      await turn;
      // The handler relies on hearing of the close.
      if (request.socket.destroyed) return;
    }
    try {
      if (this.draining) response.shouldKeepAlive = false;
      if (this.surplus.has(request.socket)) {
        response.shouldKeepAlive = false;
        if (!this.handler.servesSurplus)
          throw new Refusal('unavailable', 'The gateway has too many open connections. Retry shortly.', {
            retryAfter: 1,
          });
      }
      await this.handler.handle(exchange);
    } catch (error) {
      send(exchange, this.handler.refuse(asRefusal(error)));
    }
  }

  private onUpgrade(request: IncomingMessage, _socket: Duplex, head: Buffer): void {
    const { socket } = request;
    socket.on('error', () => socket.destroy());
    // Behind an answer that is still under way, the two would be written over each other.
    if (this.connections.get(socket)?.length !== 0) {
      socket.destroy();
      return;
    }
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    response.once('finish', () => {
      socket.destroySoon();
    });
    void this.serve({ request, response, upgrade: { socket, head } });
  }

  private onClientError(error: Error, socket: Duplex): void {
    if (socket.writableEnded) return;
    const refusal = refusalOfParser(error, this.settings.limits);
    // What is written now is read as the answer to the oldest open request, so that must be the broken one.
    const isNext = this.connections.get(socket)?.every(({ req, headersSent }) => !req.complete && !headersSent);
    if (!refusal || !socket.writable || !isNext) {
      socket.destroy();
      return;
    }
    const answer = this.handler.refuse(refusal);
    const { headers, payload } = serialize(answer);
    const lines = Object.entries({ ...headers, connection: 'close' }).map(
      ([name, value]) => `${name}: ${String(value)}\r\n`,
    );
    socket.end(
      `HTTP/1.1 ${answer.status} ${STATUS_CODES[answer.status]}\r\n${lines.join('')}\r\n${payload.toString()}`,
    );
    setTimeout(() => socket.destroy(), 1000).unref();
  }
}
