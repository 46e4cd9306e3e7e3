import type { Identity } from '../../admission/request.js';
import { routingOf } from '../../admission/routes.js';
import type { Snapshot } from '../../config/snapshot.js';
import { headerFields } from '../../core/headers.js';
import { Refusal } from '../../core/refusal.js';
import { BodyReader, declaresBody, NO_BODY } from '../../http/body-reader.js';
import type { Exchange } from '../../http/exchange.js';
import { IDENTITY_HEADER } from '../../proof/identity-document.js';
import { parseTarget } from '../../protocols/target.js';
import { RequestPipeline, type PipelineParts } from '../proxy/pipeline.js';
import { receivedRequest } from '../receive.js';
import type { ServerStatus } from '../server.js';
import { requireLocalProgram } from './local-caller.js';
import type { LiveOutboundKey } from './outbound-key.js';
import { namesListener } from './own-gateway.js';

/** How the agent has addressed a service. */
export interface ServiceAddress {
  service: string;
  /** The part of the request's target that leads to the service. It is empty on the service's own port. */
  prefix: string;
}

/** Returns nothing for a target that is not below `/services/`. */
export function serviceIn(target: string): ServiceAddress | undefined {
  const [prefix, name] = /^\/services\/([^/?]+)/.exec(target) ?? [];
  return prefix && name ? { service: name.toLowerCase(), prefix } : undefined;
}

/** The agent's calls to services, from whichever port. They are admitted, held and forwarded as inbound requests are. */
export class ServiceCalls {
  /** Shared by every outbound port, so that together they keep within `limits.bytes_in_flight`. */
  readonly bodies = new BodyReader();
  private readonly pipeline: RequestPipeline;

  constructor(
    private readonly parts: PipelineParts,
    private readonly key: LiveOutboundKey,
    private readonly status: ServerStatus,
  ) {
    this.pipeline = new RequestPipeline(parts);
  }

  async handle(exchange: Exchange, { service, prefix }: ServiceAddress): Promise<void> {
    const { request, upgrade } = exchange;
    const first = this.parts.config.current;
    const origin = requireLocalProgram(headerFields(request.rawHeaders), first.config.outbound?.allowed_origins);
    if (upgrade) throw new Refusal('bad_request', 'The outbound listener opens no WebSocket.');
    const rest = (request.url ?? '').slice(prefix.length);
    const target = parseTarget(/^(?:$|\?)/.test(rest) ? `/${rest}` : rest, { separators: true });
    const streamed = routingOf(first, service).routes.unambiguousMatch(request.method ?? '', target)?.entry.stream;
    const body = streamed
      ? undefined
      : declaresBody(request)
        ? await this.bodies.read(exchange, first.config.limits)
        : NO_BODY;

    // The snapshot is taken after the body, so that a slow sender cannot keep an old config alive.
    const snapshot = this.parts.config.current;
    this.requireOtherServer(snapshot, service);
    const identity = await this.identity(snapshot);
    const received = receivedRequest(snapshot, request, target, body, { publicUrl: origin + prefix });
    await this.pipeline.handle(exchange, { ...received, service }, identity);
  }

  drain(): void {
    this.pipeline.drain();
  }

  /** A revoked agent is refused here, and not in admission, where shadow mode would still lend it the service's key. */
  private async identity(snapshot: Snapshot): Promise<Identity> {
    const { name, key, headers } = this.key.require();
    const [{ directory }, document] = [this.parts, headers[IDENTITY_HEADER]];
    const isListed = document === undefined || snapshot.keys.byName.has(name);
    const signer = isListed ? { name, key } : (await directory.lookUpByDocument(snapshot, name, document))?.signer;
    if (!signer || !(await directory.isValid(snapshot, signer)))
      throw new Refusal(
        'denied',
        `Services are called as ${name}, but outbound.key is revoked, or is not that name's key under actors or in a valid identity document.`,
      );
    return { name, bound: true, challenged: false, signer, unspent: {} };
  }

  private requireOtherServer(snapshot: Snapshot, service: string): void {
    const url = new URL(routingOf(snapshot, service).destinations.agent?.origin ?? '');
    if (Object.values(this.status.urls).some((own) => own && namesListener(url, own)))
      throw new Refusal('denied', `The url of ${service} is one of this gateway's own ports.`);
  }
}
