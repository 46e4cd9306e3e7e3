import type { Petition } from '../../admission/petition.js';
import { asRefusal, orRefusal, Refusal } from '../../core/refusal.js';
import { type HttpResponse, send } from '../../http/response.js';
import { rejection } from '../responses.js';
import { BodyReader } from '../../http/body-reader.js';
import { DecisionReport } from '../decision-report.js';
import { AdmittedRequest, ok } from '../endpoint.js';
import type { Exchange } from '../../http/exchange.js';
import { declaresBody, NO_BODY } from '../../http/body-reader.js';
import { inboundOf } from '../receive.js';
import type { Services } from '../services.js';
import { acceptsMethod, isRead } from '../../protocols/route.js';
import { parseTarget, type Target } from '../../protocols/target.js';
import { adminDoor } from './policy.js';
import type { AdminEndpoint } from './admin-endpoint.js';
import { consoleFile } from './console-files.js';
import { ADMIN_ENDPOINTS } from './endpoints.js';

const BODY_LIMITS = { body: 64 * 1024, bytes_in_flight: 16 * 2 ** 20 };

/** The path of a request on the admin port. */
export class AdminPath {
  /** Set while the gateway takes requests on its proxy port. */
  serving = false;
  /** Whoever fills the port with connections must not fail a liveness probe, or keep an operator out. */
  readonly servesSurplus = true;
  private readonly bodies = new BodyReader();
  private readonly report: DecisionReport;

  constructor(private readonly services: Services) {
    this.report = new DecisionReport(services);
  }

  async handle(exchange: Exchange): Promise<void> {
    const target = parseTarget(exchange.request.url ?? '');
    const open = isRead(exchange.request.method ?? '') ? await this.answerOpen(target) : undefined;
    send(exchange, open ?? (await this.answerSigned(exchange, target)));
  }

  refuse(refusal: Refusal, petition?: Petition): HttpResponse {
    if (refusal.code === 'unavailable') this.report.failed(refusal);
    return rejection(refusal, petition);
  }

  private async answerOpen({ segments }: Target): Promise<HttpResponse | undefined> {
    const { registry } = this.services.metrics;
    switch (segments.join('/')) {
      case 'healthz':
        return ok({ status: 'ok' });
      case 'readyz': {
        const obstacle = this.obstacle();
        return obstacle ? ok({ status: 'not_ready', reason: obstacle }, 503) : ok({ status: 'ready' });
      }
      case 'metrics':
        return { status: 200, headers: { 'content-type': registry.contentType }, body: await registry.metrics() };
      default:
        return consoleFile(segments, this.services.config.current.config.name);
    }
  }

  /** The agent's own health is not among these: while it is down, holds can still be taken. */
  private obstacle(): string | undefined {
    const { committer, store } = this.services;
    if (!this.serving) return 'The gateway is starting or draining.';
    if (orRefusal(() => store.revision()) instanceof Refusal) return 'The store cannot be reached.';
    return committer.healthy ? undefined : 'Receipts cannot be written.';
  }

  private async answerSigned(exchange: Exchange, target: Target): Promise<HttpResponse> {
    const { config, admission } = this.services;
    const { request, upgrade } = exchange;
    if (upgrade) throw new Refusal('bad_request', 'The admin port has no WebSocket.');
    const body = declaresBody(request)
      ? await this.bodies.read(exchange, { ...config.current.config.limits, ...BODY_LIMITS })
      : NO_BODY;
    const inbound = inboundOf(config.current, request, target, body);
    const match = ADMIN_ENDPOINTS.find(target.segments, (endpoint) => acceptsMethod(endpoint, inbound.request.method));
    const petition = await admission.assess(inbound, adminDoor(this.services, inbound, match?.entry));
    try {
      await this.admit(petition, match?.entry);
      if (!match) throw new Error('a request without an endpoint was admitted');
      return await match.entry.answer(
        new AdmittedRequest(inbound, petition.proof?.signer, match.parameters, petition.proof?.keyId),
        this.services,
      );
    } catch (error) {
      return this.refuse(await admission.reject(petition, asRefusal(error)), petition);
    }
  }

  private async admit(petition: Petition, endpoint: AdminEndpoint | undefined): Promise<void> {
    try {
      await this.services.admission.admit(petition);
    } catch (error) {
      const onlyStorageFailed =
        asRefusal(error).code === 'unavailable' && petition.judgement?.verdict.decision === 'admit';
      if (!onlyStorageFailed || !endpoint?.despiteStorageFailure) throw error;
    }
  }
}
