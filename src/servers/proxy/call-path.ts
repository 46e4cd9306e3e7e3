import { Companions } from '../../admission/companions.js';
import type { Permit } from '../../admission/permit.js';
import type { Petition } from '../../admission/petition.js';
import { asRefusal, type Refusal } from '../../core/refusal.js';
import { permitHeaders } from '../../upstream/response-headers.js';
import { repeatsNoHold } from '../../holds/hold-queue.js';
import type { ProtocolAdapter } from '../../protocols/adapter.js';
import type { Hold } from '../../store/hold.js';
import type { Preconditions } from '../../store/preconditions.js';
import { send } from '../../http/response.js';
import type { DecisionReport } from '../decision-report.js';
import type { Exchange } from '../../http/exchange.js';
import { forward } from './forwarding.js';
import { McpSessions, ownSession } from './mcp-sessions.js';
import type { Services } from '../services.js';
import { spokenHold, spokenRejection } from './spoken-answers.js';
import { WaitingCalls } from './waiting-calls.js';

/** A permit comes with a hold where it is that hold's pass. */
type Outcome =
  { permit: Permit; hold?: Hold; waived?: Refusal } | { permit?: undefined; hold: Hold } | { refusal: Refusal };

function premisesOf(petition: Petition): Preconditions {
  return { noHold: repeatsNoHold(petition)?.noHold, record: ownSession(petition) };
}

/** The path of an MCP or A2A request from its verdict on. Its caller waits, and is answered in its own protocol. */
export class CallPath {
  readonly waiting = new WaitingCalls();
  private readonly sessions: McpSessions;
  private readonly companions: Companions;

  constructor(
    private readonly services: Services,
    private readonly report: DecisionReport,
  ) {
    this.sessions = new McpSessions(services.store);
    this.companions = new Companions(services.judge, services.committer);
  }

  async handle(exchange: Exchange, petition: Petition, adapter: ProtocolAdapter): Promise<void> {
    const outcome = await this.conclude(exchange, petition);
    if ('refusal' in outcome) {
      this.report.decided('reject', petition, outcome.refusal);
      send(exchange, spokenRejection(adapter, petition, outcome.refusal));
      return;
    }
    if (!outcome.permit) {
      this.report.decided('hold', petition);
      send(exchange, spokenHold(adapter, petition, outcome.hold));
      return;
    }
    const { permit, hold, waived } = outcome;
    this.report.decided(permit.shadow ?? 'admit', petition, waived);
    if (!waived) this.waiting.noteCancellation(petition);
    const onFailure = (refusal: Refusal): void => {
      this.report.upstreamFailed(refusal);
      send(exchange, { ...spokenRejection(adapter, petition, refusal), headers: permitHeaders(permit) });
      if (!hold) return;
      this.services.holds.passes.noteFailure(hold, refusal).catch((error: unknown) => {
        this.report.failed(asRefusal(error));
      });
    };
    const filter = adapter.protocol === 'mcp' ? this.sessions.filterFor(petition) : undefined;
    forward(this.services, exchange, permit, onFailure, filter);
  }

  private async conclude(exchange: Exchange, petition: Petition): Promise<Outcome> {
    const { admission } = this.services;
    const { snapshot } = petition.inbound;
    try {
      const atOnce = await admission.admitAtOnce(
        petition,
        premisesOf,
        await this.companions.assess(snapshot, petition),
      );
      if (atOnce) return { permit: atOnce };
      // Again, because the posture may have lost its challenge.
      const companions = await this.companions.require(snapshot, petition);
      // What follows reads and changes the actor's state, which a replayed proof must not do.
      await admission.spend(petition);
      await this.sessions.requireOwn(petition);
      await this.companions.charge(snapshot, companions);
      const outcome = await this.admitOrHold(exchange, petition);
      if (outcome.permit) await this.companions.record(companions);
      return outcome;
    } catch (error) {
      const refusal = await admission.reject(petition, asRefusal(error));
      const permit = admission.waive(petition, refusal);
      return permit ? { permit, waived: refusal } : { refusal };
    }
  }

  private async admitOrHold(exchange: Exchange, petition: Petition): Promise<Exclude<Outcome, { refusal: Refusal }>> {
    const { admission, holds, config } = this.services;
    if (petition.shadowed) return { permit: await admission.admit(petition) };
    await admission.spendAirlock(petition);
    if (petition.judgement?.verdict.decision === 'hold') {
      const recheck = (): Promise<unknown> => this.companions.require(config.current, petition);
      const { hold, permit } = await holds.passes.obtain(petition, {
        ...this.waiting.add(exchange, petition),
        recheck,
      });
      return permit ? { permit, hold } : { hold };
    }
    const permit = await admission.admit(petition);
    await holds.passes.retire(petition);
    return { permit };
  }
}
