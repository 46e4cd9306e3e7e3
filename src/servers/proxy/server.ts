import type { ReceivedRequest, RequestSoFar } from '../../admission/request.js';
import { shadowCoversUnread } from '../../admission/shadow.js';
import type { Snapshot } from '../../config/snapshot.js';
import type { Address } from '../../config/values.js';
import { Refusal, type RefusalCode } from '../../core/refusal.js';
import { BodyReader, declaresBody, NO_BODY } from '../../http/body-reader.js';
import type { Exchange } from '../../http/exchange.js';
import type { ListenerSettings } from '../../http/listener.js';
import { type HttpResponse, send } from '../../http/response.js';
import { TickBatcher } from '../../http/tick-batcher.js';
import { parseTarget, type Target } from '../../protocols/target.js';
import { receivedRequest } from '../receive.js';
import type { Server } from '../server.js';
import { type PipelineParts, RequestPipeline } from './pipeline.js';
import { resourceMetadata } from './protected-resource.js';

/** A batch that was admitted needs about this many turns of the event loop to reach the agent and get its responses. */
const TURNS_PER_BATCH = 6;

/** The refusals of an ambiguous path, an upgrade and a large body. */
const WAIVED_UNREAD: readonly RefusalCode[] = ['bad_request', 'too_large'];

function cannotUpgrade(): Refusal {
  return new Refusal('bad_request', 'Only a route with stream: true can upgrade to a WebSocket, and without a body.');
}

/** The proxy port, in front of the agent. */
export class ProxyServer implements Server {
  readonly address: Address;
  private readonly bodies = new BodyReader();
  private readonly batcher = new TickBatcher(TURNS_PER_BATCH);
  private readonly pipeline: RequestPipeline;

  constructor(private readonly parts: PipelineParts) {
    this.address = parts.config.current.config.listen;
    this.pipeline = new RequestPipeline(parts);
  }

  settings({ config, certificates }: Snapshot): ListenerSettings {
    return { limits: config.limits, tls: certificates.listener };
  }

  onListening(listener: { connectionCount: number }): void {
    const { metrics, openResponses } = this.parts;
    metrics.addGauge('connections', 'Open connections on the proxy port.', () => listener.connectionCount);
    metrics.addGauge(
      'requests_in_flight',
      'Admitted requests that are still being answered.',
      () => openResponses.size,
    );
    metrics.addGauge('bytes_in_flight', 'Request bodies in memory.', () => this.bodies.bytesInFlight);
  }

  onDraining(): void {
    this.pipeline.drain();
  }

  async handle(exchange: Exchange): Promise<void> {
    const request = await this.read(exchange);
    const metadata = resourceMetadata(request);
    if (metadata) send(exchange, metadata);
    else await this.pipeline.handle(exchange, request);
  }

  refuse(refusal: Refusal, request?: RequestSoFar): HttpResponse {
    return this.pipeline.refuse(refusal, request);
  }

  private async read(exchange: Exchange): Promise<ReceivedRequest> {
    const { request, upgrade } = exchange;
    await this.batcher.wait();
    const target = parseTarget(request.url ?? '', { separators: true });
    const hasBody = declaresBody(request);
    if (upgrade && hasBody) throw cannotUpgrade();
    const method = request.method ?? '';
    const mayPassUnread = (): boolean => shadowCoversUnread(this.parts.config.current, method, target);
    try {
      return await this.readOnRoute(exchange, target, hasBody, mayPassUnread);
    } catch (error) {
      if (!(error instanceof Refusal && WAIVED_UNREAD.includes(error.code) && mayPassUnread())) throw error;
      const snapshot = this.parts.config.current;
      const match = snapshot.routes.match(method, target.segments);
      return { ...receivedRequest(snapshot, request, target, undefined, { match }), unread: error };
    }
  }

  private async readOnRoute(
    exchange: Exchange,
    target: Target,
    hasBody: boolean,
    mayPassUnread: () => boolean,
  ): Promise<ReceivedRequest> {
    const { config } = this.parts;
    const { request, upgrade } = exchange;
    const {
      routes,
      config: { limits },
    } = config.current;
    const match = routes.unambiguousMatch(request.method ?? '', target);
    const streamed = match?.entry.stream === true;
    if (upgrade && !streamed) throw cannotUpgrade();
    const body = streamed ? undefined : hasBody ? await this.bodies.read(exchange, limits, mayPassUnread) : NO_BODY;
    // The snapshot is taken after the body, so that a slow sender cannot keep an old config alive.
    const snapshot = config.current;
    const known = { publicUrl: snapshot.config.public_url, match: snapshot.routes === routes ? match : undefined };
    return receivedRequest(snapshot, request, target, body, known);
  }
}
