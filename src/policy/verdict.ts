import type { Axis, Posture } from '../core/posture.js';
import type { AuditMode, Caller } from './derive-posture.js';
import type { ClassRule, ResolvedTier, Tier } from './autonomy.js';
import type { Approvable } from './facts.js';
import type { Name } from '../core/names.js';
import type { Intent } from './intent.js';
import type { Finding } from './rules.js';

export type Decision = 'admit' | 'hold' | 'reject';
export type Need = Approvable | 'lane' | 'airlock';

/** The settings that a decision reads, besides the intent. */
export interface PolicySettings {
  audit: AuditMode;
  waiveTiming: boolean;
  /** What the configured attesters can vouch for. */
  attested: { lane: boolean; airlock: boolean };
  classes: ReadonlyMap<string, ClassRule>;
}

/**
 * Everything about a request that a decision may read. It must be plain JSON data, because the key of the decision
 * cache is its JSON text.
 */
export interface DecisionInput {
  /** Absent where the request carries no proof. */
  caller: Caller | undefined;
  recipient: Name;
  /** Usually one. An A2A send that also registers a push address, for example, has two. */
  actions: readonly [ActionInput, ...ActionInput[]];
}

export interface ActionInput {
  intent: Intent;
  /** The autonomy class that the message claims for itself. */
  declaredClass?: string;
  /** The classes of the short forms that cover the call. */
  addedClasses?: readonly string[];
  /** A short form covers the call. Its `ask` holds, even where the intent rejects a caller who falls short. */
  hasShortForm?: boolean;
  /** The effects, rules and budgets that apply to this request. */
  findings?: readonly Finding[];
  /** False for a GET, a HEAD or a stream, none of which can be kept for later. */
  holdable: boolean;
  /** A read that the gateway answers itself, which gets a receipt only if its floor asks for one. */
  gatewayRead?: boolean;
  /** An unspent Airlock attestation exists for this body. */
  airlocked?: boolean;
  /** What people have approved for this one request. */
  approved?: readonly Approvable[];
}

/** One requirement that a request does not meet. */
export interface Gap {
  /** What can still arrive and close the gap; absent where nothing can. */
  need?: Need;
  /** The digits that fall short. */
  digits: Axis[];
  reason: string;
  /** The command that supplies what is missing. */
  command?: string;
}

/** The decision on one action. */
export interface Verdict {
  decision: Decision;
  /** Set on a rejection. */
  code?: 'unsigned' | 'below_floor' | 'denied';
  posture: Posture;
  floor: Posture;
  /** The floor asks for a lane that was not proven, and `waive_timing` left it out. */
  timingWaived: boolean;
  gaps: readonly Gap[];
  needs: readonly Need[];
  reason: string;
  /** The intent's class, those of its short forms and the declared one. */
  classes: readonly string[];
  /** The tier of the strictest class. */
  autonomy?: ResolvedTier;
  /** The strictest of that tier and those of the findings. */
  tier?: Tier;
  /** The effects, rules and budgets that have this tier, by name. The first is said to have decided. */
  findings: readonly Finding[];
}

export interface Evaluation {
  /** One for each action, in their order. */
  verdicts: readonly Verdict[];
  /** The strictest of them, which is the decision on the request, and its position. Of equals, the first counts. */
  verdict: Verdict;
  decidingIndex: number;
}
