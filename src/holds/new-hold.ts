import { agentHeaders } from '../admission/agent-headers.js';
import type { EvaluatedRequest, RequestSoFar } from '../admission/request.js';
import { sha256Hex } from '../core/hash.js';
import { headerValue } from '../core/headers.js';
import { newId } from '../core/ids.js';
import { digitsOf } from '../core/posture.js';
import type { HeldRequest, Hold } from '../store/hold.js';
import { holdVerdictOf } from './reevaluator.js';

/** The same call to another service, or to the agent, is another call. */
function atService(service: string | undefined, key: string): string {
  return service === undefined ? key : `${key}@${service}`;
}

/** The key by which a repeat finds its hold: a digest of the call if its caller waits, or else of its `Idempotency-Key`. */
export function repeatKeyOf({ call, http, service }: RequestSoFar): string | undefined {
  if (call?.awaited) return atService(service, `call:${call.awaited.digest()}`);
  const key = headerValue(http.headers, 'idempotency-key');
  return key ? sha256Hex(key) : undefined;
}

export function followUpKey({ service }: RequestSoFar, digest: string): string {
  return atService(service, `follow-up:${digest}`);
}

export function fingerprintOf({ http }: RequestSoFar): string {
  return sha256Hex(`${http.method} ${http.target} ${http.body?.sha256}`);
}

/** On delivery the hold's id takes the place of the sender's `Idempotency-Key`. */
function withoutIdempotencyKey(headers: readonly string[]): string[] {
  return headers.filter((_value, index) => !/^idempotency[^a-z0-9]key$/.test(headers[index - (index % 2)] ?? ''));
}

export function newHold(request: EvaluatedRequest): [Hold, HeldRequest] {
  const { snapshot, http, target, identity, call, evaluation } = request;
  const { method, body } = http;
  if (!identity?.signer || !body) throw new Error('only a proven request whose body was read can be held');
  const headers = withoutIdempotencyKey(agentHeaders(request));
  const [now, { limits }] = [Date.now(), snapshot.config];
  const hold: Hold = {
    ...holdVerdictOf(request),
    id: newId('h'),
    status: 'held',
    version: 1,
    actor: identity.signer,
    bound: identity.bound,
    challenged: identity.challenged,
    service: request.service,
    method,
    path: target.path,
    bodySha256: body.sha256,
    fingerprint: fingerprintOf(request),
    repeatKey: repeatKeyOf(request),
    pass: call.awaited && { lifetime: limits.pass_ttl * 1000, operation: call.operation },
    bytes: body.bytes.length + target.raw.length + headers.join('').length,
    pool: digitsOf(evaluation.verdict.posture).C >= 4 ? 'related' : 'strangers',
    createdAt: now,
    expiresAt: now + limits.hold_ttl * 1000,
    dueAt: now,
    approvals: [],
    attempts: 0,
  };
  return [hold, { target: target.raw, headers, body: body.bytes }];
}
