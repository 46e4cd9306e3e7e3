import { directoryLookup, type Door, proxyDoor } from '../../admission/door.js';
import type { Inbound } from '../../admission/inbound.js';
import type { Permit } from '../../admission/permit.js';
import { type Petition, postureOfPetition } from '../../admission/petition.js';
import { asRefusal, Refusal } from '../../core/refusal.js';
import { TickBatcher } from '../../http/tick-batcher.js';
import { permitHeaders } from '../../upstream/response-headers.js';
import { repeatsNoHold } from '../../holds/hold-queue.js';
import type { RouteMatch } from '../../protocols/route-table.js';
import { parseTarget } from '../../protocols/target.js';
import type { Hold } from '../../store/hold.js';
import { type HttpResponse, send } from '../../http/response.js';
import { holdAnswer, rejection } from '../responses.js';
import { BodyReader } from '../../http/body-reader.js';
import { CallPath } from './call-path.js';
import { DecisionReport } from '../decision-report.js';
import type { Exchange } from '../../http/exchange.js';
import { forward } from './forwarding.js';
import { declaresBody, NO_BODY } from '../../http/body-reader.js';
import { inboundOf } from '../receive.js';
import { claimantLookup } from './endpoints/claims.js';
import { answerOwn } from './endpoints/endpoints.js';
import type { Services } from '../services.js';

/** A group that was admitted needs about this many turns of the event loop to reach the agent and be answered. */
const TURNS_TO_GATHER = 6;

/** In shadow mode, a permit may come with the refusal that it overrides. */
type Outcome = { permit: Permit; waived?: Refusal } | { answer: HttpResponse } | { hold: Hold } | { refusal: Refusal };

/** The whole path of a request on the proxy port: read, prove, classify, decide, receipt; then forward, hold or reject. */
export class RequestPath {
  readonly bodies = new BodyReader();
  readonly calls: CallPath;
  private readonly report: DecisionReport;
  private readonly turnstile = new TickBatcher(TURNS_TO_GATHER);

  constructor(private readonly services: Services) {
    this.report = new DecisionReport(services);
    this.calls = new CallPath(services, this.report);
  }

  /** Throws only a refusal that came before the proof was looked at. */
  async handle(exchange: Exchange): Promise<void> {
    const { admission, metrics } = this.services;
    const { inbound, match } = await this.read(exchange);
    const petition = await admission.assess(inbound, this.doorFor(inbound, match));
    metrics.decisionDuration.observe(petition.assessedIn);
    if (match?.entry.adapter) {
      petition.route = match.entry;
      return this.calls.handle(exchange, petition, match.entry.adapter);
    }
    const outcome = await this.conclude(petition);
    if ('refusal' in outcome) {
      send(exchange, this.refuse(outcome.refusal, petition));
    } else if ('hold' in outcome) {
      this.report.decided('hold', petition);
      send(exchange, holdAnswer(outcome.hold, postureOfPetition(petition)));
    } else if ('answer' in outcome) {
      this.report.decided('admit', petition);
      send(exchange, outcome.answer);
    } else {
      this.report.decided(outcome.permit.shadow ?? 'admit', petition, outcome.waived);
      forward(this.services, exchange, outcome.permit, (refusal) => {
        this.report.upstreamFailed(refusal);
        send(exchange, { ...rejection(refusal, petition), headers: permitHeaders(outcome.permit) });
      });
    }
  }

  refuse(refusal: Refusal, petition?: Petition): HttpResponse {
    this.report.decided('reject', petition, refusal);
    return rejection(refusal, petition);
  }

  private async read(exchange: Exchange): Promise<{ inbound: Inbound; match: RouteMatch | undefined }> {
    const { config } = this.services;
    const { request, upgrade } = exchange;
    await this.turnstile.wait();
    const method = request.method ?? '';
    const target = parseTarget(request.url ?? '');
    const hasBody = declaresBody(request);

    let snapshot = config.current;
    let match = snapshot.routes.soleMatch(method, target.segments);
    const streamed = match?.entry.stream === true;
    if (upgrade && (!streamed || hasBody)) {
      throw new Refusal(
        'bad_request',
        'Only a route with stream: true can upgrade to a WebSocket, and without a body.',
      );
    }
    const reading = streamed ? undefined : hasBody ? this.bodies.read(exchange, snapshot.config.limits) : NO_BODY;
    const body = reading instanceof Promise ? await reading : reading;
    // A slow body must not keep an old config alive.
    if (snapshot !== config.current) {
      snapshot = config.current;
      match = snapshot.routes.soleMatch(method, target.segments);
    }

    return { inbound: inboundOf(snapshot, request, target, body, snapshot.config.public_url), match };
  }

  private doorFor(inbound: Inbound, match: RouteMatch | undefined): Door {
    const isClaim =
      match?.entry.actions[0] === 'ains_register' &&
      inbound.snapshot.intents.get('ains_register')?.servedBy === 'gateway';
    const lookUp = isClaim ? claimantLookup(this.services, inbound) : directoryLookup(this.services.directory, inbound);
    return proxyDoor(inbound, match, lookUp);
  }

  private async conclude(petition: Petition): Promise<Outcome> {
    const { admission, holds } = this.services;
    try {
      if (petition.shadowed) return { permit: await admission.admit(petition) };
      let permit = await admission.admitAtOnce(petition, repeatsNoHold);
      if (!permit) {
        const repeated = await holds.queue.repeated(petition);
        if (repeated) return { hold: repeated };
        await admission.spendAirlock(petition);
        if (petition.judgement?.verdict.decision === 'hold') return { hold: await holds.queue.place(petition) };
        permit = await admission.admit(petition);
      }
      if (permit.question?.intent.servedBy === 'upstream') return { permit };
      return { answer: await answerOwn(this.services, petition.inbound, permit) };
    } catch (error) {
      const refusal = await admission.reject(petition, asRefusal(error));
      const permit = admission.waive(petition, refusal);
      return permit ? { permit, waived: refusal } : { refusal };
    }
  }
}
