import type { Name } from '../core/names.js';
import type { Posture } from '../core/posture.js';
import type { Approvable } from '../policy/facts.js';
import type { Shown } from '../policy/shown.js';
import type { Need } from '../policy/verdict.js';
import type { Signer } from '../proof/keys.js';
import type { Page } from './records.js';

export const HOLD_STATUSES = ['held', 'released', 'delivered', 'failed', 'rejected', 'expired'] as const;
export type HoldStatus = (typeof HOLD_STATUSES)[number];

export const PENDING_STATUSES: readonly HoldStatus[] = ['held', 'released'];

/** An approval covers only the action, classes, rules and needs that the person was shown. */
export interface Approval {
  by: Signer;
  role: 'operator' | 'owner';
  action: string;
  classes: readonly string[];
  rules?: readonly string[];
  needs: readonly Approvable[];
  at: number;
  note?: string;
}

/** The latest verdict on a hold. */
export interface HoldVerdict {
  action: string;
  recipient: Name;
  declaredClass?: string;
  classes: readonly string[];
  posture: Posture;
  floor: Posture;
  needs: readonly Need[];
  reason: string;
  /** The names of the effects, rules and budgets that ask for it or deny it. */
  rules?: readonly string[];
  shown?: Shown;
  /** Set if more than one person must approve. */
  approvalsNeeded?: number;
}

/** One event in a hold's life: a status that it reached, or an approval that was given or has ended. */
export interface HoldStep {
  step: HoldStatus | 'approved' | 'approval_lapsed';
  /** Absent for a step that version 0.1.0 took. */
  at?: number;
  by?: Name;
  note?: string;
  reason?: string;
  rules?: readonly string[];
  needs?: readonly Need[];
}

/** A request without its headers, in the form in which the admin API shows it. */
export interface ShownRequest {
  target: string;
  content_type?: string;
  body: string;
  body_encoding: 'utf-8' | 'base64';
  truncated?: true;
}

/** What a hold keeps of the agent's response. */
export interface StoredResponse {
  status: number;
  body: string;
  truncated?: boolean;
}

/** A held request, without its headers and body. Times are milliseconds since the epoch. */
export interface Hold extends HoldVerdict {
  id: string;
  status: HoldStatus;
  /** Rises with every change. */
  version: number;
  actor: Signer;
  bound: boolean;
  challenged: boolean;
  /** Set for the agent's own call to a service. `path` is then below its URL. */
  service?: string;
  method: string;
  path: string;
  bodySha256: string;
  /** A digest of method, target and body, which a repeat under the same key must match. */
  fingerprint: string;
  /** The key by which a repeat finds this hold: a digest of its `Idempotency-Key` or, for a pass, of the call. */
  repeatKey?: string;
  /** Set if the hold is not delivered. Once released, it lets its sender make the call once, within `lifetime`. */
  pass?: {
    lifetime: number;
    operation?: string;
    /** A digest of the `Idempotency-Key` of the plain request that used it. */
    usedWith?: string;
  };
  /** Set on the pass for a follow-up: the hold that was approved, and which of its follow-ups this is. */
  follows?: { hold: string; round: number };
  /** Its size, for the caps. */
  bytes: number;
  pool: 'related' | 'strangers';
  createdAt: number;
  expiresAt: number;
  /** When a released hold is next to be delivered, or a finished one removed. */
  dueAt: number;
  approvals: readonly Approval[];
  /** The attester whose Airlock attestation was spent on it. Further attempts need no other. */
  airlockedBy?: Signer;
  /** It has been counted toward its budgets. Further attempts are not. */
  charged?: boolean;
  attempts: number;
  /** A replica has leased it for delivery until `dueAt`. */
  delivering?: boolean;
  note?: string;
  response?: StoredResponse;
  /** Absent until the hold first changes. */
  steps?: readonly HoldStep[];
  /** Set when the hold ends: whose agent had sent it. Version 0.1.0 did not set it. */
  finished?: { owner?: Name };
}

/** The request itself. It is kept only while the hold is pending. */
export interface HeldRequest {
  target: string;
  /** Alternating names and values, already cleaned for the agent. They may hold credentials: never show them. */
  headers: readonly string[];
  body: Buffer;
}

/** The `dueAt` of a released pass, which the gateway never delivers. */
export const NEVER_DUE = Number.MAX_SAFE_INTEGER;

/** A pending hold belongs to its agent's present owner, who must decide it. A finished one stays with the owner it had. */
export interface HoldsOfOwner {
  owner: Name;
  agents: readonly Name[];
  /** For the finished holds that name no owner, because version 0.1.0 wrote them. */
  agentsBeforeUpgrade: readonly string[];
}

export interface HoldFilter extends Page {
  ofOwner?: HoldsOfOwner;
  statuses?: readonly HoldStatus[];
  actors?: readonly Name[];
  exceptActors?: readonly Name[];
  dueBy?: number;
  expiredBy?: number;
  /** Leaves out a hold while an older one of its actor still waits for delivery. */
  firstOfActor?: boolean;
  newestFirst?: boolean;
}

export interface HoldTotals {
  count: number;
  bytes: number;
}

/** The most that the pending holds of these pools, or of a new hold's own actor, may come to. */
export interface HoldCap {
  of: readonly (Hold['pool'] | 'actor')[];
  measure: keyof HoldTotals;
  limit: number;
}

export interface HoldReader {
  hold(id: string): Promise<Hold | undefined>;
  /** The newest hold of this actor with this key. */
  holdByRepeatKey(actor: Name, repeatKey: string): Promise<Hold | undefined>;
  holds(filter: HoldFilter): Promise<Hold[]>;
  countHolds(status: HoldStatus, actors?: readonly Name[]): Promise<number>;
  /** Everyone who has a hold, in any status. */
  actorsWithHolds(): Promise<Name[]>;
  heldRequest(id: string): Promise<HeldRequest | undefined>;
  /** What a finished hold has kept of its request. It is stored apart, so that a list of holds loads no bodies. */
  keptRequest(id: string): Promise<ShownRequest | undefined>;
  /** The pending holds in each pool, and those of one actor. */
  holdUsage(actor?: Name): Promise<Record<Hold['pool'] | 'actor', HoldTotals>>;
}

export function countPending({ related, strangers }: Record<Hold['pool'], HoldTotals>): number {
  return related.count + strangers.count;
}

export function isPending({ status }: Pick<Hold, 'status'>): boolean {
  return PENDING_STATUSES.includes(status);
}

/** Repeat keys are unique only within one actor, so the column has both. */
export function repeatKeyColumn(actor: Name, repeatKey: string): string {
  return `${actor} ${repeatKey}`;
}
