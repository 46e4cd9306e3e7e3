import { admit, type Outcome } from '../../admission/admit.js';
import {
  type Identity,
  type RequestSoFar,
  type ReceivedRequest,
  receivedAgain,
  withProofSpent,
} from '../../admission/request.js';
import { routeOf } from '../../admission/routes.js';
import type { Effects, RequestSource } from '../../admission/source.js';
import type { LiveConfig } from '../../config/live-config.js';
import { asRefusal, Refusal } from '../../core/refusal.js';
import type { HoldPasses } from '../../holds/passes.js';
import type { Exchange } from '../../http/exchange.js';
import { onClose } from '../../http/on-close.js';
import { type HttpResponse, send } from '../../http/response.js';
import type { Notifier } from '../../notifications/notifier.js';
import { mailboxOperation } from '../../protocols/mailbox.js';
import type { Committer } from '../../receipts/committer.js';
import type { RecordReader } from '../../store/records.js';
import type { Traces } from '../../telemetry/traces.js';
import type { TrafficRecorder } from '../../traffic/recorder.js';
import { recordResponse } from '../../upstream/record-response.js';
import { chainFilters, type ResponseFilter } from '../../upstream/response-filters.js';
import { permitHeaders } from '../../upstream/response-headers.js';
import { DecisionReport } from '../decision-report.js';
import { spanOf } from '../decision-span.js';
import type { MessageSenders } from '../message-senders.js';
import { rejection } from '../responses.js';
import { type EndpointParts, handleOwnRoute } from './endpoints/index.js';
import { forward, type ForwardingParts } from './forwarding.js';
import { forwardedOf } from './large-bodies.js';
import { handleMailboxRoute, type MailboxParts } from './mailbox.js';
import { followUpFilter } from './mcp-follow-ups.js';
import { McpSessions } from './mcp-sessions.js';
import { responseTo } from './protocol-responses.js';
import { type GuardParts, ServerGuard } from './server-guard.js';
import { proxySource, type SourceParts } from './source.js';
import { WaitingCalls } from './waiting-calls.js';

interface Parts extends SourceParts, GuardParts, ForwardingParts, MailboxParts {
  config: LiveConfig;
  store: RecordReader;
  committer: Committer;
  passes: HoldPasses;
  notifier: Pick<Notifier, 'failureReporter'>;
  senders: MessageSenders;
  traces?: Traces;
  traffic: TrafficRecorder;
}

export type PipelineParts = Parts & EndpointParts;

type Permitted = Outcome & { type: 'permit' };

/** Takes a request that a listener has read to its response: admission, the wait for a pass, and forwarding. */
export class RequestPipeline {
  private readonly waiting = new WaitingCalls();
  private readonly report: DecisionReport;
  private readonly sessions: McpSessions;
  private readonly guard: ServerGuard;
  private readonly source: RequestSource;
  private readonly reportError = (error: unknown): void => {
    this.report.failed(asRefusal(error));
  };

  constructor(private readonly parts: PipelineParts) {
    this.report = new DecisionReport(parts);
    this.sessions = new McpSessions(parts.store, parts.committer);
    this.guard = new ServerGuard(parts);
    this.source = proxySource(parts, this.sessions, this.guard);
  }

  /** Ends the waits of held requests. */
  drain(): void {
    this.waiting.drain();
  }

  /** `identity` is for a caller that is known without a proof. */
  async handle(exchange: Exchange, request: ReceivedRequest, identity?: Identity): Promise<void> {
    const { committer, metrics } = this.parts;
    const started = performance.now();
    const operation = mailboxOperation(routeOf(request)?.entry);
    // Behind a mailbox there is no agent to check again, so shadow mode would let anyone read and write it.
    let source = operation ? { ...this.source, canShadow: false } : this.source;
    if (identity) source = { ...source, authenticate: () => identity };
    let outcome = await admit(request, source, committer, () => {
      metrics.decisionDuration.observe((performance.now() - started) / 1000);
    });
    if (outcome.type === 'hold' && outcome.hold.pass) outcome = await this.waitForPass(exchange, outcome);
    if (outcome.type === 'permit') this.watchForFailure(exchange, outcome);
    this.parts.traces?.record(spanOf(outcome, started));

    if (outcome.type !== 'permit') {
      if (outcome.type === 'hold') this.report.decided('hold', outcome.request);
      else this.report.decided('reject', outcome.request, outcome.refusal);
      send(exchange, responseTo(outcome.request, outcome, routeOf(request)?.entry.adapter));
    } else if (operation) {
      send(
        exchange,
        this.ownResponse(outcome, await handleMailboxRoute(operation, outcome.permit, this.parts, exchange)),
      );
    } else if (outcome.request.actions?.[0].intent.servedBy === 'gateway') {
      send(exchange, this.ownResponse(outcome, await handleOwnRoute(outcome.permit, this.parts)));
    } else {
      this.forward(exchange, outcome);
    }
  }

  refuse(refusal: Refusal, request?: RequestSoFar): HttpResponse {
    this.report.decided('reject', request, refusal);
    return rejection(refusal, request);
  }

  private async waitForPass(exchange: Exchange, held: Outcome & { type: 'hold' }): Promise<Outcome> {
    const { request } = held;
    const refuse = (effects: Effects): Promise<Outcome> => {
      const { evaluator } = this.parts;
      const again = {
        authenticate: () => withProofSpent(request.identity),
        evaluator,
        preconditions: undefined,
        effects: () => effects,
      };
      return admit(receivedAgain(request, request.snapshot), { ...this.source, ...again }, this.parts.committer);
    };
    const outcome = await this.parts.passes.wait(held, { ...this.waiting.add(exchange, request), refuse });
    // The tool may have changed while the call waited, and the approval was for the tool as it was.
    const found = outcome.type === 'permit' ? await this.guard.check(outcome.request).catch(asRefusal) : undefined;
    if (!(found instanceof Refusal)) return outcome;
    await this.parts.passes.noteFailure(held.hold, found).catch(this.reportError);
    return refuse(() => Promise.reject(found));
  }

  /** An error status is recorded on the pass that the request used, or in the feed that lists it. Most have neither. */
  private watchForFailure({ response }: Exchange, { request: { hold }, permit }: Permitted): void {
    const report = this.parts.notifier.failureReporter(permit.receipt);
    if (!hold && !report) return;
    onClose(response, () => {
      if (response.statusCode < 400) return;
      const reason = `Its caller got the status ${response.statusCode}.`;
      report?.(reason);
      if (hold) this.parts.passes.noteFailure(hold, { reason }).catch(this.reportError);
    });
  }

  private ownResponse({ request, permit }: Permitted, response: HttpResponse | Refusal): HttpResponse {
    if (response instanceof Refusal) return this.refuse(response, request);
    this.report.decided('admit', request);
    return { ...response, headers: { ...response.headers, ...permitHeaders(permit) } };
  }

  private forward(exchange: Exchange, { permit: admitted, waived }: Permitted): void {
    const { passes, senders, traffic } = this.parts;
    if (admitted.shadow && admitted.request.service === undefined) traffic.note(admitted.request, exchange.response);
    const forwarded = forwardedOf(admitted);
    const { request, permit } = forwarded;
    const adapter = request.route?.adapter;
    this.report.decided(permit.shadow ?? 'admit', request, waived);
    if (!waived) this.waiting.noteCancellation(request);
    const onFailure = (refusal: Refusal): void => {
      this.report.upstreamFailed(refusal);
      send(exchange, { ...responseTo(request, { type: 'refusal', refusal }, adapter), headers: permitHeaders(permit) });
      if (request.hold) passes.noteFailure(request.hold, refusal).catch(this.reportError);
    };
    const filter = adapter?.hasSessions
      ? chainFilters(followUpFilter(admitted.request, passes, this.reportError), this.sessions.filterFor(request))
      : request.snapshot.config.outbound && senders.watchPush(permit);
    const guarding = this.guard.filterFor(request, this.report.upstreamFailed.bind(this.report));
    forward(
      this.parts,
      exchange,
      forwarded,
      onFailure,
      chainFilters(chainFilters(guarding, filter), this.recording(request)),
    );
  }

  /** A request that used a pass has its response kept on the hold. */
  private recording({ hold }: RequestSoFar): ResponseFilter | undefined {
    return (
      hold && recordResponse((response) => void this.parts.passes.noteResponse(hold, response).catch(this.reportError))
    );
  }
}
