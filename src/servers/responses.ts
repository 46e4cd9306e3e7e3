import { decidingAction, type RequestSoFar, postureOfRequest } from '../admission/request.js';
import type { Rejection } from '../client/errors.js';
import { DARK, type Posture } from '../core/posture.js';
import type { Refusal } from '../core/refusal.js';
import { type SenderHoldView, viewForSender } from '../holds/views.js';
import type { Hold } from '../store/hold.js';
import type { HttpResponse } from '../http/response.js';

export type HoldBody = SenderHoldView & { decision: 'hold' };

/** The one place where a refusal becomes HTTP. */
export function rejection(refusal: Refusal, request?: RequestSoFar): HttpResponse & { body: Rejection } {
  const posture = request ? postureOfRequest(request) : DARK;
  const intent = request && decidingAction(request)?.intent;
  const forProven = request?.identity && {
    action: intent?.action ?? null,
    required_posture: intent?.floor ?? null,
    needs: request.evaluation?.verdict.needs ?? [],
  };
  const retry = refusal.retryAfter === undefined ? {} : { 'retry-after': String(refusal.retryAfter) };
  return {
    status: refusal.status,
    headers: { 'cortex-decision': 'reject', 'cortex-posture': posture, ...retry },
    body: { decision: 'reject', code: refusal.code, reason: refusal.reason, route_posture: posture, ...forProven },
  };
}

export function holdResponse(hold: Hold, posture: Posture): HttpResponse & { body: HoldBody } {
  return {
    status: 202,
    headers: { 'cortex-decision': 'hold', 'cortex-posture': posture, location: `/api/cortex/holds/${hold.id}` },
    body: { decision: 'hold', ...viewForSender(hold) },
  };
}
