import { decidingAction, type RequestSoFar } from '../admission/request.js';
import type { Refusal } from '../core/refusal.js';
import { shortened } from '../core/text.js';
import { throttle } from '../core/throttle.js';
import type { Decision } from '../policy/verdict.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';

const LINES_PER_SECOND = 20;
const MAX_OPERATION_LENGTH = 128;

/** Counts every decision, and logs those that a person may want to look into. Receipts, not the log, are the record. */
export class DecisionReport {
  private readonly mayLog = throttle(LINES_PER_SECOND);
  private readonly mayLogError = throttle(LINES_PER_SECOND);

  constructor(private readonly parts: { log: Log; metrics: Metrics }) {}

  decided(decision: Decision, request: RequestSoFar | undefined, refusal?: Refusal): void {
    const { log, metrics } = this.parts;
    const action = (request && decidingAction(request)?.intent.action) ?? 'none';
    metrics.decisions.inc({ decision, action, code: refusal?.code ?? 'none' });
    const level = decision === 'admit' ? 'debug' : 'info';
    if (refusal?.code === 'unavailable') this.failed(refusal);
    if (!log.isLevelEnabled(level) || (level === 'info' && !this.mayLog())) return;
    const { posture, needs, findings } = request?.evaluation?.verdict ?? {};
    const operation = request && decidingAction(request)?.operation;
    log[level](
      {
        decision,
        mode: request?.shadowed ? 'shadow' : undefined,
        code: refusal?.code,
        actor: request?.identity?.name,
        action,
        operation: operation && shortened(operation, MAX_OPERATION_LENGTH),
        rule: findings?.[0]?.name,
        posture,
        needs,
        peer: request?.peer.address,
      },
      'decided',
    );
  }

  upstreamFailed(refusal: Refusal): void {
    this.parts.metrics.upstreamErrors.inc({ code: refusal.code });
    this.failed(refusal);
  }

  failed({ code, cause, reason }: Refusal): void {
    if (this.mayLogError()) this.parts.log.error({ code, err: cause }, reason);
  }
}
