import { assess } from '../../admission/admit.js';
import { evaluateWith } from '../../admission/evaluator.js';
import { decidingAction, type ReceivedRequest } from '../../admission/request.js';
import type { RequestSource } from '../../admission/source.js';
import type { Posture } from '../../core/posture.js';
import { Refusal, type RefusalCode } from '../../core/refusal.js';
import type { StoredEvidence } from '../../evidence/kind.js';
import { toAmount } from '../../policy/budget.js';
import type { Decision, Need } from '../../policy/verdict.js';

export interface OfflineDecision {
  decision: Decision;
  code?: RefusalCode;
  action?: string;
  posture?: Posture;
  needs: readonly Need[];
  tier?: string;
  /** The effect, rule or budget that gave the tier. */
  rule?: string;
  reason: string;
}

export function refused({ code, reason }: Pick<Refusal, 'code' | 'reason'>, action?: string): OfflineDecision {
  return { decision: 'reject', code, action, needs: [], reason };
}

export function refusedOrThrown(error: unknown): OfflineDecision {
  if (error instanceof Refusal) return refused(error);
  throw error;
}

/**
 * Runs the stages of admission with given evidence and a given time, as `mode: enforce` would.
 * An attestation counts only where the config has an attester for it.
 */
export async function decideOffline(
  request: ReceivedRequest,
  source: Omit<RequestSource, 'evaluator'>,
  { evidence, now, budgetUsed = 0 }: { evidence: StoredEvidence; now: number; budgetUsed?: number },
): Promise<OfflineDecision> {
  const { attested } = request.snapshot.settings;
  const stored = attested.lane ? evidence : { ...evidence, lanes: [] };
  const assessment = await assess(
    { ...request, airlocked: attested.airlock && request.airlocked },
    {
      ...source,
      evaluator: {
        evaluate: (snapshot, input) => evaluateWith(snapshot, input, { stored, now }),
        now: () => now,
        spendingOf: () => Promise.resolve({ entries: [[now, String(budgetUsed && toAmount(budgetUsed))]] }),
      },
    },
  );
  const action = decidingAction(assessment)?.intent.action;
  if (assessment.evaluation) {
    const { decision, code, posture, needs, tier, findings, reason } = assessment.evaluation.verdict;
    return { decision, code, action, posture, needs, tier, rule: findings[0]?.name, reason };
  }
  // An internal error is not a decision, so the tool reports it.
  if (assessment.refusal.code === 'unavailable') throw assessment.refusal.cause;
  return refused(assessment.refusal, action);
}
