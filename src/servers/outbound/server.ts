import type { ServerResponse } from 'node:http';
import type { Dispatcher } from 'undici';
import { Agent } from 'undici';
import { admit } from '../../admission/admit.js';
import type { Permit } from '../../admission/permit.js';
import type { LiveConfig } from '../../config/live-config.js';
import type { Snapshot } from '../../config/snapshot.js';
import type { Address } from '../../config/values.js';
import { headerFields } from '../../core/headers.js';
import { codeOf } from '../../core/input-error.js';
import { readCapped } from '../../core/read-capped.js';
import { Refusal } from '../../core/refusal.js';
import { throttle } from '../../core/throttle.js';
import type { ResponseFilter } from '../../upstream/response-filters.js';
import { Relay, type RelayEvents } from '../../upstream/relay.js';
import { isLargeBody, sendingBodyOnce } from '../../upstream/request-body.js';
import { type HttpResponse } from '../../http/response.js';
import { rejection } from '../responses.js';
import type { Exchange } from '../../http/exchange.js';
import { declaresBody, NO_BODY } from '../../http/body-reader.js';
import { connector } from '../../network/connector.js';
import { signRequest } from '../../proof/sign-request.js';
import { CARD_PATHS } from '../../protocols/a2a-paths.js';
import { parseTarget } from '../../protocols/target.js';
import type { Committer } from '../../receipts/committer.js';
import type { Log } from '../../telemetry/log.js';
import type { ListenerSettings } from '../../http/listener.js';
import type { MessageSenders } from '../message-senders.js';
import { receivedRequest } from '../receive.js';
import type { Server, ServerStatus } from '../server.js';
import { outboundSource } from './source.js';
import { requireLocalProgram } from './local-caller.js';
import type { LiveOutboundKey, OutboundKey } from './outbound-key.js';
import { ownDispatcher } from './own-gateway.js';
import { callerHeaders, localCard, type Mapping, peerHeaders } from './rewriting.js';
import { type ServiceCalls, serviceIn } from './service-calls.js';

const MAX_CARD_BYTES = 1024 * 1024;
const INBOX = /^\/api\/ipoll\/(?:pull|history)\b/;

function failureOf(name: string, cause: unknown): Refusal {
  return codeOf(cause) === 'UND_ERR_HEADERS_TIMEOUT'
    ? new Refusal('upstream_timeout', `${name} did not answer in time. It may have acted on the request.`, { cause })
    : new Refusal('upstream_unreachable', `${name} could not be reached, or broke off.`, { cause });
}

interface Parts {
  config: LiveConfig;
  log: Log;
  committer: Committer;
  senders: MessageSenders;
  key: LiveOutboundKey;
  services: ServiceCalls;
}

/** The loopback port for the agent's own calls, which it signs and relays, or hands to `ServiceCalls`. */
export class OutboundServer implements Server {
  private readonly peers = new Agent({ connect: connector({ rejectUnauthorized: true }) });
  private readonly mayLog = throttle(20);
  private own: { cert: string | undefined; dispatcher: Agent } | undefined;

  constructor(
    readonly address: Address,
    private readonly parts: Parts,
    private readonly status: ServerStatus,
  ) {}

  settings({ config }: Snapshot): ListenerSettings {
    return { limits: config.limits, tls: undefined };
  }

  onDraining(): void {
    this.parts.services.drain();
  }

  async handle(exchange: Exchange): Promise<void> {
    const { config, committer, senders, services } = this.parts;
    const { request, upgrade } = exchange;
    const service = serviceIn(request.url ?? '');
    if (service) {
      await services.handle(exchange, service);
      return;
    }
    const origin = requireLocalProgram(
      headerFields(request.rawHeaders),
      config.current.config.outbound?.allowed_origins,
    );
    if (upgrade) throw new Refusal('bad_request', 'The outbound listener opens no WebSocket.');
    const target = parseTarget(request.url ?? '', { separators: true });
    const body = declaresBody(request) ? await services.bodies.read(exchange, config.current.config.limits) : NO_BODY;
    const key = this.parts.key.require();

    const received = receivedRequest(config.current, request, target, body);
    const outcome = await admit(received, outboundSource(key.name, senders, this.status), committer);
    if (outcome.type === 'refusal') throw outcome.refusal;
    if (outcome.type === 'hold') throw new Error('an outbound call was held');
    // Awaiting this would keep the body in memory until the peer responds.
    return this.signAndRelay(outcome.permit, key, origin, exchange);
  }

  refuse(refusal: Refusal): HttpResponse {
    if (this.mayLog()) this.parts.log.warn({ code: refusal.code, err: refusal.cause }, 'an outbound call failed');
    return rejection(refusal);
  }

  async close(): Promise<void> {
    await Promise.all([this.peers.destroy(), this.own?.dispatcher.destroy()]);
  }

  /** `origin` is the one by which the agent reaches this listener. */
  private signAndRelay(
    permit: Permit,
    key: OutboundKey,
    origin: string,
    { response, releaseBody }: Exchange,
  ): Promise<void> {
    const { snapshot, method, body, request } = permit;
    const { destination, recipient, http, target } = request;
    if (!destination || !recipient) throw new Error('an outbound call was admitted without a destination');
    const { baseUrl, isPeer } = destination;
    const mapping = { remote: baseUrl, local: isPeer ? `${origin}/peers/${recipient}` : origin };
    const remoteOrigin = new URL(baseUrl).origin;
    const path = baseUrl.slice(remoteOrigin.length) + permit.target;
    const proof = signRequest(key.name, key.sign, { method, target: path, body, tag: recipient });
    const options: Dispatcher.DispatchOptions = {
      origin: remoteOrigin,
      path,
      method,
      headers: [...peerHeaders(http.headers), ...Object.entries({ ...proof, ...key.headers }).flat()],
      body: body?.length ? body : null,
      headersTimeout: Math.ceil(snapshot.config.limits.upstream_timeout * 1000),
      bodyTimeout: 0,
    };
    this.parts.log.debug({ peer: recipient, method }, 'signed');

    const dispatcher = isPeer ? this.peers : this.ownFor(snapshot);
    const isCard = method === 'GET' && CARD_PATHS.some((card) => target.path.endsWith(card));
    const filter = !isPeer && INBOX.test(target.path) ? this.parts.senders.watchInbox() : undefined;
    const onHeaders: RelayEvents['onHeaders'] = (_status, given) => callerHeaders(given, mapping, remoteOrigin + path);
    const sent = releaseBody && isLargeBody(body) ? sendingBodyOnce(options, releaseBody) : options;
    const begun = isCard
      ? passCard(dispatcher, sent, response, onHeaders, mapping)
      : relay(dispatcher, sent, response, onHeaders, filter);
    return begun.catch((error: unknown) => {
      if (!response.destroyed) throw failureOf(recipient, error);
    });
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
  onHeaders: RelayEvents['onHeaders'],
  filter: ResponseFilter | undefined,
): Promise<void> {
  return new Promise((begun, failed) => {
    const handler = new Relay(response, { onHeaders, begun, failed });
    dispatcher.dispatch(options, filter?.(handler) ?? handler);
  });
}

async function passCard(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  response: ServerResponse,
  onHeaders: RelayEvents['onHeaders'],
  mapping: Mapping,
): Promise<void> {
  const signal = AbortSignal.timeout(options.headersTimeout ?? 0);
  const { statusCode, headers, body } = await dispatcher.request({ ...options, signal });
  const card = localCard(await readCapped(body, MAX_CARD_BYTES), mapping);
  response.writeHead(statusCode, { ...onHeaders(statusCode, headers), 'content-length': card.length }).end(card);
}
