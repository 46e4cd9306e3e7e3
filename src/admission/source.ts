import type { Refusal } from '../core/refusal.js';
import type { ChangeContext } from '../receipts/committer.js';
import type { Hold } from '../store/hold.js';
import type { Preconditions } from '../store/preconditions.js';
import type { Evaluator } from './evaluator.js';
import type {
  Classification,
  EvaluatedRequest,
  Identity,
  RequestSoFar,
  ProvenRequest,
  ReceivedRequest,
} from './request.js';

/**
 * Where a request comes from: a listener, the hold queue, Cortex's advice or a policy tool. A source supplies what
 * differs between them, and `admit()` decides the order. Each function refuses by throwing a `Refusal`.
 */
export interface RequestSource {
  /** Returns nothing for a request without a proof. */
  authenticate(request: ReceivedRequest): Identity | undefined | Promise<Identity | undefined>;
  /** Whether a request without a proof goes on to be classified. By default it is refused. */
  isOpen?(request: ReceivedRequest): boolean;
  /** Whether a caller without a proof is told `no_route`. By default it cannot learn which routes exist. */
  revealsRoutes?: boolean;
  classify(request: ProvenRequest): Classification;
  evaluator: Evaluator;
  /** Whether `mode: shadow` applies to this source. */
  canShadow?: boolean;
  /** If these hold at the commit, an admitted request has no effects. If not, it is decided again with `effects`. */
  preconditions?(request: EvaluatedRequest): Preconditions | undefined;
  /**
   * What the request changes in the store, or a result that needs no change, such as the hold that it repeats.
   * This may only read, because the request could still be a replay.
   */
  effects?(request: EvaluatedRequest): Effects | undefined | Promise<Effects | HoldOrRefusal | undefined>;
  /** An admitted request gets its permit even if the commit fails. Only for one that takes authority away. */
  admitsWithoutCommit?: boolean;
  /** The caller's headers that go into the permit, as alternating names and values. By default none do. */
  forwardedHeaders?(request: RequestSoFar): readonly string[];
}

export type HoldOrRefusal =
  | { readonly type: 'hold'; readonly hold: Hold; readonly repeated: boolean }
  | {
      readonly type: 'refusal';
      readonly refusal: Refusal;
      /** A refusal counts toward the rate limits only if it says so. */
      readonly counted?: boolean;
      /** The id of the hold whose end is the cause. */
      readonly endedHold?: string;
    };

/** Runs in the transaction that stores the decision's receipts. If it throws, its changes are undone. */
export type Effects = (context: ChangeContext) => Promise<HoldOrRefusal | undefined>;
