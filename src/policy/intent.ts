import type { Family } from '../core/names.js';
import { DARK, type Posture } from '../core/posture.js';
import type { Rate } from '../core/quantities.js';

/** What the policy asks of one action. */
export interface Intent {
  action: string;
  floor: Posture;
  /** Who carries the action out: the upstream, the gateway on its proxy port, or the gateway on its admin port. */
  servedBy: 'upstream' | 'gateway' | 'admin';
  families?: readonly Family[];
  requireSnaft: boolean;
  snaftScope: string;
  requireAirlock: boolean;
  requireBound: boolean;
  onShortfall: 'hold' | 'reject';
  /** The autonomy class, and the context in which the owner's overrides apply. */
  class?: string;
  context?: string;
  rateLimit?: Rate;
}

export const DEFAULT_SNAFT_SCOPE = 'execute:task';

export function newIntent(action: string, differences: Partial<Intent> = {}): Intent {
  return {
    action,
    floor: '#24358',
    servedBy: 'upstream',
    requireSnaft: false,
    snaftScope: DEFAULT_SNAFT_SCOPE,
    requireAirlock: false,
    requireBound: false,
    onShortfall: 'hold',
    ...differences,
  };
}

const IDENTITY: Posture = '#10000';
const ELEVATED_AND_BOUND: Partial<Intent> = {
  floor: '#24059',
  servedBy: 'admin',
  families: ['saint'],
  requireBound: true,
};

export const BUILT_IN_INTENTS: readonly Intent[] = [
  newIntent('ains_resolve', { floor: DARK, servedBy: 'gateway' }),
  newIntent('cortex_check', { floor: DARK, servedBy: 'gateway' }),
  newIntent('route_challenge', { floor: DARK, servedBy: 'gateway' }),
  newIntent('ipoll_status', { floor: DARK }),
  newIntent('ipoll_pull', { floor: IDENTITY }),
  newIntent('hold_read', { floor: IDENTITY, servedBy: 'gateway' }),
  newIntent('ipoll_push'),
  newIntent('ipoll_push_task', { requireSnaft: true }),
  newIntent('snaft_propose', { floor: '#14000', servedBy: 'gateway' }),
  newIntent('snaft_accept', { floor: IDENTITY, servedBy: 'gateway', requireBound: true }),
  newIntent('evidence_submit', { floor: IDENTITY, servedBy: 'gateway' }),
  newIntent('wayback_read', { floor: IDENTITY }),
  newIntent('wayback_read_other'),
  newIntent('wayback_seal'),
  newIntent('airlock_run', { requireAirlock: true }),
  newIntent('ains_register', { floor: IDENTITY, servedBy: 'gateway' }),
  newIntent('ains_rotate_key', ELEVATED_AND_BOUND),
  newIntent('cortex_policy_update', ELEVATED_AND_BOUND),
  newIntent('ains_admin', ELEVATED_AND_BOUND),
];

/** What a relation covers when it names no intents. */
export const MESSAGE_ACTIONS: readonly string[] = ['ipoll_push', 'ipoll_push_task'];

const ALIASES = new Map([
  ['ipoll_send', 'ipoll_push'],
  ['task_send', 'ipoll_push_task'],
]);

export function canonicalAction(text: string): string {
  const action = text.trim().toLowerCase();
  return ALIASES.get(action) ?? action;
}

/** The action of a service's route that has an effect or rules in place of an action. */
export const SERVICE_ACTION = 'service_call';
