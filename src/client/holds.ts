import { setTimeout as sleep } from 'node:timers/promises';
import type { Posture } from '../core/posture.js';
import type { Need } from '../policy/verdict.js';
import type { Transport } from './transport.js';

const LONGEST_PAUSE_MILLISECONDS = 2000;

/** A hold as its sender sees it. */
export interface HoldState {
  id: string;
  status: 'held' | 'released' | 'delivered' | 'failed' | 'rejected' | 'expired';
  action: string;
  route_posture: Posture;
  required_posture: Posture;
  needs: readonly Need[];
  reason: string;
  created_at: string;
  expires_at: string;
  note?: string;
  /** The agent's answer. */
  response?: { status: number; body?: unknown };
}

export function isPending({ status }: Pick<HoldState, 'status'>): boolean {
  return status === 'held' || status === 'released';
}

export function readHold(transport: Transport, id: string): Promise<HoldState> {
  return transport.call('GET', `/api/cortex/holds/${encodeURIComponent(id)}`);
}

/** Gives the hold once it has ended, or as it stands after `timeout` seconds. */
export async function waitForHold(transport: Transport, id: string, { timeout = Infinity } = {}): Promise<HoldState> {
  const deadline = performance.now() + timeout * 1000;
  for (let pause = 25; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MILLISECONDS)) {
    const hold = await readHold(transport, id);
    const left = deadline - performance.now();
    if (!isPending(hold) || left <= 0) return hold;
    await sleep(Math.min(pause, left));
  }
}
