import { causeOf } from '../core/input-error.js';
import type { Posture } from '../core/posture.js';
import type { RefusalCode } from '../core/refusal.js';
import type { CheckAnswer } from '../policy/advice.js';
import type { Need } from '../policy/verdict.js';
import type { HoldState } from './holds.js';

/** Repeats a body's code and reason in the place where most SDKs look for an error. */
export interface SdkError {
  code: RefusalCode | 'held';
  message: string;
}

/** The body of a gateway's rejection. Only a proven caller is told the action, its floor and what it needs. */
export interface Rejection {
  decision: 'reject';
  code: RefusalCode;
  reason: string;
  route_posture: Posture;
  action?: string | null;
  /** The effect, rule or budget that denies it, or that asks for an approval which it cannot wait for. */
  rule?: string;
  required_posture?: Posture | null;
  needs?: readonly Need[];
  /** Absent from a gateway of version 0.1.0. */
  error?: SdkError;
}

/** The gateway refused a request, or got no response from the agent. Branch on `code`, and show `reason`. */
export class GatewayError extends Error {
  override readonly name: string = 'GatewayError';
  readonly code: RefusalCode;
  readonly reason: string;

  constructor(
    readonly status: number,
    readonly rejection: Rejection,
    /** Seconds until it is worth trying again. */
    readonly retryAfter?: number,
  ) {
    super(`${rejection.code}: ${rejection.reason}`);
    this.code = rejection.code;
    this.reason = rejection.reason;
  }
}

/** The request has not run, and the gateway will not deliver it. Once its hold is `released`, send it again. */
export class StillHeld extends Error {
  override readonly name = 'StillHeld';

  constructor(readonly hold: HoldState) {
    super(`held as ${hold.id}: ${hold.reason}`);
  }
}

/** Cortex does not allow the action. `answer` has the posture, the floor and what would close the gap. */
export class PermissionDenied extends Error {
  override readonly name = 'PermissionDenied';
  readonly reason: string;

  constructor(readonly answer: CheckAnswer) {
    super(`${answer.agent} may not use ${answer.action}: ${answer.reason}`);
    this.reason = answer.reason;
  }
}

/** No usable response was received. The request may still have arrived. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';

  static from(origin: string, error: unknown): ConnectionError {
    const wrapped = error instanceof TypeError ? (error.cause ?? error) : error;
    const cause: unknown = wrapped instanceof AggregateError ? wrapped.errors[0] : wrapped;
    return new ConnectionError(`no answer from ${origin}: ${causeOf(cause).trim()}`, { cause });
  }
}
