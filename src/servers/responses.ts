import { decidingAction, type RequestSoFar, postureOfRequest } from '../admission/request.js';
import type { Rejection, SdkError } from '../client/errors.js';
import { DARK, type Posture } from '../core/posture.js';
import type { Refusal } from '../core/refusal.js';
import { type SenderHoldView, viewForSender } from '../holds/views.js';
import { NO_RETRY_HEADERS } from '../protocols/plain-wait.js';
import type { Hold } from '../store/hold.js';
import type { HttpResponse } from '../http/response.js';

export type HoldBody = SenderHoldView & { decision: 'hold'; error?: SdkError };

/** The one place where a refusal becomes HTTP. */
export function rejection(refusal: Refusal, request?: RequestSoFar): HttpResponse & { body: Rejection } {
  const posture = request ? postureOfRequest(request) : DARK;
  const intent = request && decidingAction(request)?.intent;
  const verdict = request?.evaluation?.verdict;
  const isRuled = refusal === request?.refusal && (refusal.code === 'denied' || verdict?.needs.includes('approval'));
  const forProven = request?.identity && {
    action: intent?.action ?? null,
    required_posture: intent?.floor ?? null,
    needs: verdict?.needs ?? [],
    rule: isRuled ? verdict?.findings[0]?.name : undefined,
  };
  const { code, reason } = refusal;
  const noRetry = code === 'conflict' && request?.route?.waits ? NO_RETRY_HEADERS : {};
  const retry = refusal.retryAfter === undefined ? {} : { 'retry-after': String(refusal.retryAfter) };
  return {
    status: refusal.status,
    headers: { 'cortex-decision': 'reject', 'cortex-posture': posture, ...retry, ...noRetry },
    body: { decision: 'reject', code, reason, route_posture: posture, ...forProven, error: { code, message: reason } },
  };
}

export function holdResponse(hold: Hold, posture: Posture): HttpResponse & { body: HoldBody } {
  return {
    status: 202,
    headers: { 'cortex-decision': 'hold', 'cortex-posture': posture, location: `/api/cortex/holds/${hold.id}` },
    body: { decision: 'hold', ...viewForSender(hold) },
  };
}

/** For the caller's model: it says that nothing was done, and what to do next. */
export function heldCallText({ id, reason }: Hold): string {
  const next = 'Once it is approved, make the same call again, with the same arguments.';
  return `This call has not run: the gateway holds it as ${id}. ${reason} ${next}`;
}

/** For a plain request that has waited in vain. SDKs take a 202 for success, and Stripe's takes any body without `error`. */
export function stillHeldResponse(hold: Hold, posture: Posture): HttpResponse & { body: HoldBody } {
  const { headers, body } = holdResponse(hold, posture);
  const error = { code: 'held', message: heldCallText(hold) } as const;
  return { status: 428, headers: { ...headers, ...NO_RETRY_HEADERS }, body: { ...body, error } };
}
