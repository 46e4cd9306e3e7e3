import type { ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { Agent } from 'undici';
import type { Snapshot } from '../../config/snapshot.js';
import { headerFields } from '../../core/headers.js';
import { codeOf, messageOf } from '../../core/input-error.js';
import { readCapped } from '../../core/read-capped.js';
import { Refusal } from '../../core/refusal.js';
import { throttle } from '../../core/throttle.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import { Relay, type RelayEvents } from '../../upstream/relay.js';
import { type HttpResponse } from '../../http/response.js';
import { rejection } from '../responses.js';
import { BodyReader } from '../../http/body-reader.js';
import type { Exchange } from '../../http/exchange.js';
import { declaresBody, NO_BODY } from '../../http/body-reader.js';
import type { Services } from '../services.js';
import { signRequest } from '../../proof/sign-request.js';
import { CARD_PATHS } from '../../protocols/a2a-paths.js';
import { parseTarget } from '../../protocols/target.js';
import { type Destination, destinationOf } from './destination.js';
import { requireLocalProgram } from './local-caller.js';
import { loadOutboundKey, type OutboundKey } from './outbound-key.js';
import { namesListener, ownDispatcher } from './own-gateway.js';
import { callerHeaders, localCard, type Mapping, peerHeaders } from './rewriting.js';

const LONGEST_CARD = 1024 * 1024;
const INBOX = /^\/api\/ipoll\/(?:pull|history)\b/;

function failureOf({ name }: Destination, cause: unknown): Refusal {
  return codeOf(cause) === 'UND_ERR_HEADERS_TIMEOUT'
    ? new Refusal('upstream_timeout', `${name} did not answer in time. It may have acted on the request.`, { cause })
    : new Refusal('upstream_unreachable', `${name} could not be reached, or broke off.`, { cause });
}

/** The whole path of one of the agent's own calls: check the caller, find the destination, sign, relay. */
export class OutboundPath {
  /** Set as the listeners open. No peer may be one of `barred`. */
  readonly urls: { gateway?: string; barred: string[] } = { barred: [] };
  private readonly bodies = new BodyReader();
  private readonly peers = new Agent({ connect: { rejectUnauthorized: true } });
  private readonly mayLog = throttle(20);
  private own: { cert: string | undefined; dispatcher: Agent } | undefined;
  private key: OutboundKey | undefined;

  constructor(private readonly services: Pick<Services, 'config' | 'log' | 'senders'>) {
    this.key = loadOutboundKey(services.config.current);
    services.config.on('loaded', (snapshot) => {
      try {
        this.key = loadOutboundKey(snapshot);
      } catch (error) {
        this.key = undefined;
        services.log.error(`outbound calls are refused until this is mended: ${messageOf(error)}`);
      }
    });
  }

  async handle(exchange: Exchange): Promise<void> {
    const { config, senders, log } = this.services;
    const { request, response, upgrade } = exchange;
    const headers = headerFields(request.rawHeaders);
    const origin = requireLocalProgram(headers);
    if (upgrade) throw new Refusal('bad_request', 'The outbound listener opens no WebSocket.');
    const [method, target] = [request.method ?? '', parseTarget(request.url ?? '')];
    const body = declaresBody(request) ? await this.bodies.read(exchange, config.current.config.limits) : NO_BODY;

    const [snapshot, key] = [config.current, this.key];
    if (!key) throw new Refusal('unavailable', "The outbound listener has no key. See the gateway's log.");
    const { json_depth: maxJsonDepth, upstream_timeout: timeout } = snapshot.config.limits;
    const readable = { method, target, headers, body, parameters: {}, actor: key.name, maxJsonDepth };
    const destination = destinationOf(snapshot, readable, senders);
    const remote = this.baseOf(destination);
    const mapping = { remote, local: destination.base ? `${origin}/peers/${destination.name}` : origin };
    const remoteOrigin = new URL(remote).origin;
    const path = remote.slice(remoteOrigin.length) + destination.target;
    const proof = signRequest(key.name, key.sign, { method, target: path, body, tag: destination.name });
    const options: Dispatcher.DispatchOptions = {
      origin: remoteOrigin,
      path,
      method,
      headers: [...peerHeaders(headers), ...Object.entries(proof).flat()],
      body: body.length > 0 ? body : null,
      headersTimeout: Math.ceil(timeout * 1000),
      bodyTimeout: 0,
    };
    log.debug({ peer: destination.name, method }, 'signed');

    const dispatcher = destination.base ? this.peers : this.ownFor(snapshot);
    const isCard = method === 'GET' && CARD_PATHS.some((card) => target.path.endsWith(card));
    const filter = !destination.base && INBOX.test(target.path) ? senders.watchInbox() : undefined;
    const answered: RelayEvents['answered'] = (_status, given) => callerHeaders(given, mapping, remoteOrigin + path);
    try {
      if (isCard) await passCard(dispatcher, options, response, answered, mapping);
      else await relay(dispatcher, options, response, answered, filter);
    } catch (error) {
      if (!response.destroyed) throw failureOf(destination, error);
    }
  }

  refuse(refusal: Refusal): HttpResponse {
    if (this.mayLog()) this.services.log.warn({ code: refusal.code, err: refusal.cause }, 'an outbound call failed');
    return rejection(refusal);
  }

  async close(): Promise<void> {
    await Promise.all([this.peers.destroy(), this.own?.dispatcher.destroy()]);
  }

  private baseOf({ name, base = this.urls.gateway }: Destination): string {
    if (!base) throw new Refusal('unavailable', 'The gateway is still starting.', { retryAfter: 1 });
    const url = new URL(base);
    if (/^\/admin(?:\/|$)/i.test(url.pathname) || this.urls.barred.some((listener) => namesListener(url, listener)))
      throw new Refusal('denied', `The URL of ${name} is an admin or outbound address. List its proxy port.`);
    return base;
  }

  private ownFor({ certificates }: Snapshot): Agent {
    const cert = certificates.listener?.cert;
    if (this.own && this.own.cert === cert) return this.own.dispatcher;
    this.own?.dispatcher.close().catch(() => undefined);
    return (this.own = { cert, dispatcher: ownDispatcher(cert) }).dispatcher;
  }
}

function relay(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  response: ServerResponse,
  answered: RelayEvents['answered'],
  filter: ResponseFilter | undefined,
): Promise<void> {
  return new Promise((begun, failed) => {
    const handler = new Relay(response, { answered, begun, failed });
    dispatcher.dispatch(options, filter?.(handler) ?? handler);
  });
}

async function passCard(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  response: ServerResponse,
  answered: RelayEvents['answered'],
  mapping: Mapping,
): Promise<void> {
  const signal = AbortSignal.timeout(options.headersTimeout ?? 0);
  const { statusCode, headers, body } = await dispatcher.request({ ...options, signal });
  const card = localCard(await readCapped(body, LONGEST_CARD), mapping);
  response.writeHead(statusCode, { ...answered(statusCode, headers), 'content-length': card.length }).end(card);
}
