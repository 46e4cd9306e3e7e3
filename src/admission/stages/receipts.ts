import { ownerOf } from '../../config/snapshot.js';
import { shortened } from '../../core/text.js';
import { traceIdOf } from '../../core/trace-parent.js';
import { isReceipted } from '../../policy/evaluate.js';
import { isVoucher } from '../../proof/keys.js';
import type { ReceiptFields } from '../../receipts/receipt.js';
import { decidingAction, type RequestSoFar, postureOfRequest } from '../request.js';
import type { HoldOrRefusal } from '../source.js';
import { needsApprovedOnHold } from './evaluate.js';

const MAX_PATH_LENGTH = 512;

/** The receipt of the action at `position`, with its verdict if the request got as far as the evaluation. */
function decisionReceipt(request: RequestSoFar, position: number): ReceiptFields {
  const { http, target, identity, actions, evaluation } = request;
  const [action, verdict] = [actions?.[position], evaluation?.verdicts[position]];
  const voucher = identity?.signer && isVoucher(identity.signer.key) ? identity.signer.key : undefined;
  return {
    event: 'decision',
    actor: identity?.name,
    owner: identity && ownerOf(request.snapshot, identity.name),
    action: action?.intent.action,
    decision: verdict?.decision,
    posture: verdict?.posture ?? postureOfRequest(request),
    floor: action?.intent.floor,
    needs: verdict?.needs.length ? verdict.needs : undefined,
    timing_waived: verdict?.timingWaived ? true : undefined,
    class: verdict?.autonomy?.class,
    tier: verdict?.tier,
    rule: verdict?.findings[0]?.name,
    reason: verdict?.findings[0]?.reason,
    shown: request.rulings?.[position]?.shown,
    mode: request.shadowed ? 'shadow' : undefined,
    service: request.service,
    method: http.method,
    path: shortened(target.path, MAX_PATH_LENGTH),
    operation: action?.operation,
    recipient: request.recipient,
    declared_class: action?.declaredClass,
    scheme: identity?.bearer ? 'bearer' : identity?.proof?.scheme,
    vouched_by: voucher,
    signed_with: voucher && identity?.proof?.key,
    bound: identity?.bound ? true : undefined,
    challenged: identity?.challenged ? true : undefined,
    airlocked: position === 0 && (request.airlock ?? request.airlocked) ? true : undefined,
    body_sha256: http.body?.sha256,
    trace_id: traceIdOf(http.headers),
    evidence: evaluation?.evidence,
    policy: request.snapshot.hash,
  };
}

/** Unproven traffic gets no receipt, so that an outsider cannot fill the disk. Nor do most of the gateway's own reads. */
function getsReceipt(request: RequestSoFar): boolean {
  const action = decidingAction(request);
  return request.identity !== undefined && (!request.evaluation || !action || isReceipted(action));
}

/** A forwarded request gets a receipt for each action. For a held request, the first is a step of its hold. */
function forwardingReceipts(request: RequestSoFar): ReceiptFields[] {
  const { hold, actions } = request;
  return (actions ?? []).map((action, position) => {
    const receipt = decisionReceipt(request, position);
    if (!hold || position > 0) return receipt;
    const approved = needsApprovedOnHold(hold, action, request.rulings?.[position]);
    const detail = { attempt: hold.pass ? undefined : hold.attempts, approved };
    return { ...receipt, event: 'hold', step: hold.pass ? 'pass_used' : 'delivering', hold: hold.id, detail };
  });
}

export function receiptsOf(request: RequestSoFar, result: HoldOrRefusal | undefined): ReceiptFields[] {
  if (!getsReceipt(request)) return [];
  if (!result) return forwardingReceipts(request);
  // Whoever decided the hold again records its new status instead.
  if (request.hold) return [];
  const receipt = decisionReceipt(request, request.evaluation?.decidingIndex ?? 0);
  if (result.type === 'refusal')
    return [{ ...receipt, decision: 'reject', code: result.refusal.code, hold: result.endedHold }];
  return [{ ...receipt, decision: 'hold', step: result.repeated ? 'repeated' : undefined, hold: result.hold.id }];
}
