import type { Name } from '../core/names.js';
import type { Band, Posture } from '../core/posture.js';
import type { Decision, Gap, Need } from './verdict.js';

/** What would be decided, and why. Each gap names the digits that fall short and the command that supplies what is missing. */
export interface Advice {
  decision: Decision;
  route_posture: Posture;
  reason: string;
  needs: readonly Need[];
  gaps: readonly Gap[];
  /** The effect, rule or budget that gave the tier. */
  rule?: string;
  /** The rules and budgets that read more of a request than the question gave, and could make the decision stricter. */
  may_tighten?: readonly string[];
}

/** `GET /api/cortex/check` */
export interface CheckAnswer extends Advice {
  agent: Name;
  action: string;
  allowed: boolean;
  /** Null for an unknown action that was given no floor. */
  required_posture: Posture | null;
  band: Band;
}

/** `GET /api/cortex/permissions/{name}`. The posture is that of `ipoll_push`. */
export interface PermissionsAnswer {
  agent: Name;
  route_posture: Posture;
  band: Band;
  legacy_label: string;
  actions: Record<string, boolean>;
  required_posture: Record<string, Posture>;
  details: Record<string, Advice>;
  /** Set where the name is unknown, or hidden from the asker. */
  reason?: string;
}

export interface ResolvedRecord {
  domain: Name;
  agent: string;
  status: 'active';
  public_key: string;
  source: 'config' | 'claim' | 'hub';
  description?: string;
  capabilities?: readonly string[];
  verifications?: readonly { channel: string; controls: string; at: string }[];
}

/** `GET /api/ains/resolve/{name}` */
export type ResolveAnswer =
  | { status: 'not_found'; reason: string }
  | {
      status: 'found';
      domain: Name;
      public_key: string;
      action: string;
      route_posture: Posture;
      required_posture: Posture;
      route_posture_ok: boolean;
      reason: string;
      gaps: readonly Gap[];
      record: ResolvedRecord;
    };
