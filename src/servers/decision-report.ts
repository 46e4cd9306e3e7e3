import type { Petition } from '../admission/petition.js';
import type { Refusal } from '../core/refusal.js';
import { throttle } from '../core/throttle.js';
import type { Decision } from '../policy/verdict.js';
import type { Services } from './services.js';

const LINES_PER_SECOND = 20;

/** Counts every decision, and logs those that a person may want to look into. Receipts, not the log, are the record. */
export class DecisionReport {
  private readonly mayLog = throttle(LINES_PER_SECOND);
  private readonly mayLogError = throttle(LINES_PER_SECOND);

  constructor(private readonly services: Pick<Services, 'log' | 'metrics'>) {}

  decided(decision: Decision, petition: Petition | undefined, refusal?: Refusal): void {
    const { log, metrics } = this.services;
    const action = petition?.classified?.intent.action ?? 'none';
    metrics.decisions.inc({ decision, action, code: refusal?.code ?? 'none' });
    const level = decision === 'admit' ? 'debug' : 'info';
    if (refusal?.code === 'unavailable') this.failed(refusal);
    if (!log.isLevelEnabled(level) || (level === 'info' && !this.mayLog())) return;
    const { posture, needs } = petition?.judgement?.verdict ?? {};
    log[level](
      {
        decision,
        code: refusal?.code,
        actor: petition?.caller?.name,
        action,
        posture,
        needs,
        peer: petition?.inbound.peer.address,
      },
      'decided',
    );
  }

  upstreamFailed(refusal: Refusal): void {
    this.services.metrics.upstreamErrors.inc({ code: refusal.code });
    this.failed(refusal);
  }

  failed({ code, cause, reason }: Refusal): void {
    if (this.mayLogError()) this.services.log.error({ code, err: cause }, reason);
  }
}
