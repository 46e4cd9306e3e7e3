import type { Outcome } from '../admission/admit.js';
import { decidingAction, postureOfRequest } from '../admission/request.js';
import { headerValue } from '../core/headers.js';
import type { DecisionSpan } from '../telemetry/traces.js';

function attributesOf(outcome: Outcome): Partial<Record<'decision' | 'code' | 'hold' | 'receipt' | 'mode', string>> {
  if (outcome.type === 'hold') return { decision: 'hold', hold: outcome.hold.id };
  if (outcome.type === 'refusal') return { decision: 'reject', code: outcome.refusal.code };
  const { shadow, receipt } = outcome.permit;
  const hold = outcome.request.hold?.id;
  return { decision: shadow ?? 'admit', code: outcome.waived?.code, mode: shadow && 'shadow', receipt, hold };
}

/** Traces leave the machine, so a span has no path, query, body or shown value. */
export function spanOf(outcome: Outcome, startedAt: number): DecisionSpan {
  const { request } = outcome;
  const { headers } = request.http;
  const action = decidingAction(request)?.intent.action;
  const attributes = {
    ...attributesOf(outcome),
    action,
    actor: request.identity?.name,
    service: request.service,
    rule: request.evaluation?.verdict.findings[0]?.name,
    posture: postureOfRequest(request),
  };
  return {
    name: action === undefined ? 'decide' : `decide ${action}`,
    startedAt,
    headers: { traceparent: headerValue(headers, 'traceparent'), tracestate: headerValue(headers, 'tracestate') },
    attributes: Object.fromEntries(Object.entries(attributes).map(([key, value]) => [`cortexgate.${key}`, value])),
    failed: attributes.code === 'unavailable',
  };
}
