import type { Snapshot } from '../config/snapshot.js';
import type { Posture } from '../core/posture.js';
import type { Decision } from '../policy/verdict.js';
import type { RequestSoFar } from './request.js';

declare const admitted: unique symbol;

export interface PermitFields {
  /** What was decided, so that it can be decided again for as long as the response streams. */
  readonly request: RequestSoFar;
  readonly snapshot: Snapshot;
  readonly posture: Posture;
  readonly receipt: string | undefined;
  /** Set in shadow mode: what enforcement would have decided. */
  readonly shadow: Decision | undefined;
  readonly method: string;
  readonly target: string;
  /** Alternating names and values: what the agent gets, before the config's own headers are added. */
  readonly headers: readonly string[];
  /** Absent on a streamed route. */
  readonly body: Buffer | undefined;
}

/** Permission to carry out one request. Only `admit()` makes one; the linter refuses a cast to this type elsewhere. */
export type Permit = PermitFields & { readonly [admitted]: true };
