import type { Posture } from '../core/posture.js';
import type { Need } from '../policy/verdict.js';
import { pollWhile, type WaitOptions } from './polling.js';
import type { Transport } from './transport.js';

/** A hold as its sender sees it. */
export interface HoldState {
  id: string;
  status: 'held' | 'released' | 'delivered' | 'failed' | 'rejected' | 'expired';
  action: string;
  route_posture: Posture;
  required_posture: Posture;
  needs: readonly Need[];
  reason: string;
  /** The effect, rule or budget that holds or denies it. */
  rule?: string;
  created_at: string;
  expires_at: string;
  note?: string;
  /** The gateway does not deliver this hold. Once it is `released`, the sender makes the same call again. */
  pass?: true;
  /** The agent's response. */
  response?: { status: number; body?: unknown };
}

export function isPending({ status }: Pick<HoldState, 'status'>): boolean {
  return status === 'held' || status === 'released';
}

export function readHold(transport: Transport, id: string): Promise<HoldState> {
  return transport.call('GET', `/api/cortex/holds/${encodeURIComponent(id)}`);
}

/** Returns the hold once it has ended or its pass can be used, or its current state after `timeout` seconds. */
export function waitForHold(transport: Transport, id: string, options?: WaitOptions): Promise<HoldState> {
  const awaitsGateway = (hold: HoldState): boolean => (hold.pass ? hold.status === 'held' : isPending(hold));
  return pollWhile(() => readHold(transport, id), awaitsGateway, options);
}

/** A sender's own holds. */
export class Holds {
  constructor(private readonly transport: Transport) {}

  get(id: string): Promise<HoldState> {
    return readHold(this.transport, id);
  }

  /** Returns the hold once it has ended or its pass can be used, or its current state after `timeout` seconds. */
  wait(id: string, options?: WaitOptions): Promise<HoldState> {
    return waitForHold(this.transport, id, options);
  }
}
