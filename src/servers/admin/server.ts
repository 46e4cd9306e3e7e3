import { admit } from '../../admission/admit.js';
import type { RequestSoFar } from '../../admission/request.js';
import type { LiveConfig } from '../../config/live-config.js';
import type { Snapshot } from '../../config/snapshot.js';
import { type Address, publicKey } from '../../config/values.js';
import { orRefusal, Refusal } from '../../core/refusal.js';
import { BodyReader, declaresBody, NO_BODY } from '../../http/body-reader.js';
import type { Exchange } from '../../http/exchange.js';
import type { ListenerSettings } from '../../http/listener.js';
import { type HttpResponse, send } from '../../http/response.js';
import { acceptsMethod, isRead } from '../../protocols/route.js';
import { parseTarget, type Target } from '../../protocols/target.js';
import type { Metrics } from '../../telemetry/metrics.js';
import { DecisionReport } from '../decision-report.js';
import { ok, runEndpoint } from '../endpoint.js';
import { receivedRequest } from '../receive.js';
import { rejection } from '../responses.js';
import type { Server, ServerStatus } from '../server.js';
import { consoleFile } from './console-files.js';
import { ADMIN_ENDPOINTS, type EndpointParts } from './endpoints/index.js';
import { adminSource, type SourceParts } from './source.js';

const LIMITS = { headers: 16 * 1024, connections: 1000, body: 64 * 1024, bytes_in_flight: 16 * 2 ** 20 };

interface Parts extends SourceParts {
  config: LiveConfig;
  metrics: Metrics;
}

/** The admin port: probes, metrics, the console and the admin API. */
export class AdminServer implements Server {
  readonly address: Address;
  /** A flood of connections must not make a liveness probe fail, or keep an operator out. */
  readonly servesOverLimit = true;
  private readonly bodies = new BodyReader();
  private readonly report: DecisionReport;

  constructor(
    private readonly parts: Parts & EndpointParts,
    private readonly status: ServerStatus,
  ) {
    this.address = parts.config.current.config.admin;
    this.report = new DecisionReport(parts);
  }

  settings({ config, certificates }: Snapshot): ListenerSettings {
    return { limits: { ...config.limits, ...LIMITS }, tls: certificates.admin };
  }

  async handle(exchange: Exchange): Promise<void> {
    const target = parseTarget(exchange.request.url ?? '');
    const open = isRead(exchange.request.method ?? '') ? await this.handleUnsigned(target) : undefined;
    send(exchange, open ?? (await this.handleSigned(exchange, target)));
  }

  refuse(refusal: Refusal, request?: RequestSoFar): HttpResponse {
    if (refusal.code === 'unavailable') this.report.failed(refusal);
    return rejection(refusal, request);
  }

  /** These need no proof, and are not decided: a probe must be answered even when the store is down. */
  private async handleUnsigned({ segments, query }: Target): Promise<HttpResponse | undefined> {
    const { registry } = this.parts.metrics;
    switch (segments.join('/')) {
      case 'healthz':
        return ok({ status: 'ok' });
      case 'readyz':
        return this.readiness(this.whyNotReady());
      case 'readyz/closed':
        return this.readiness(this.whyNotReady() ?? this.parts.pod.whyNotClosed);
      case 'metrics':
        return { status: 200, headers: { 'content-type': registry.contentType }, body: await registry.metrics() };
      case 'console/challenge': {
        const key = publicKey.safeParse(query.get('key')).data;
        if (!key) throw new Refusal('bad_request', "Give the browser's public key, as in ?key=ed25519:….");
        return ok({ challenge: await this.parts.webAuthn.signInChallenge(key) });
      }
      default:
        return consoleFile(segments, this.parts.config.current.config.name);
    }
  }

  private readiness(reason: string | undefined): HttpResponse {
    const { warnings } = this.parts.pod;
    return reason ? ok({ status: 'not_ready', reason, warnings }, 503) : ok({ status: 'ready', warnings });
  }

  /** The agent's own health does not count, because requests can still be held while it is down. */
  private whyNotReady(): string | undefined {
    const { committer, store } = this.parts;
    if (!this.status.ready) return 'The gateway is starting or draining.';
    if (store.loss) return 'The store has lost state, and waits for an operator to accept that.';
    if (orRefusal(() => store.revision()) instanceof Refusal) return 'The store cannot be reached.';
    return committer.healthy ? undefined : 'Receipts cannot be written.';
  }

  private async handleSigned(exchange: Exchange, target: Target): Promise<HttpResponse> {
    const { config, committer } = this.parts;
    if (exchange.upgrade) throw new Refusal('bad_request', 'The admin port has no WebSocket.');
    const body = declaresBody(exchange.request)
      ? await this.bodies.read(exchange, { ...config.current.config.limits, ...LIMITS })
      : NO_BODY;
    const received = receivedRequest(config.current, exchange.request, target, body);
    const match = ADMIN_ENDPOINTS.find(target.segments, (endpoint) => acceptsMethod(endpoint, received.http.method));
    const outcome = await admit(received, adminSource(this.parts, match?.entry), committer);
    if (outcome.type === 'refusal') return this.refuse(outcome.refusal, outcome.request);
    if (outcome.type !== 'permit' || !match) throw new Error('an admin request was neither admitted nor refused');
    const response = await runEndpoint(match, outcome.permit, this.parts);
    return response instanceof Refusal ? this.refuse(response, outcome.request) : response;
  }
}
