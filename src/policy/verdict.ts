import type { Axis, Posture } from '../core/posture.js';
import type { AuditMode, Caller } from './derive-posture.js';
import type { ClassRule, ResolvedTier } from './autonomy.js';
import type { Approvable } from './facts.js';
import type { Name } from '../core/names.js';
import type { Intent } from './intent.js';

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

/** All that a decision knows of a request. */
export interface Question {
  /** Absent where the request carries no proof. */
  caller: Caller | undefined;
  intent: Intent;
  recipient: Name;
  /** The autonomy class that the message claims for itself. */
  declaredClass?: string;
  /** False for a GET, a HEAD or a stream, none of which can be kept for later. */
  holdable: boolean;
  /** A read that the gateway answers itself, which gets a receipt only if its floor asks for one. */
  ownRead?: boolean;
  /** An unspent Airlock attestation is on hand for this body. */
  airlocked?: boolean;
  /** What people have approved for this one request. */
  approved?: readonly Approvable[];
}

/** One thing that a request lacks. */
export interface Gap {
  /** What can still arrive and close the gap; absent where nothing can. */
  need?: Need;
  /** The digits that fall short. */
  digits: Axis[];
  reason: string;
  /** The command that supplies what is missing. */
  command?: string;
}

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
  /** The intent's class and the declared one. */
  classes: readonly string[];
  /** The stricter of their tiers. */
  autonomy?: ResolvedTier;
}
