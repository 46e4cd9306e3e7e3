import type { VNode } from 'preact';
import type { HoldView } from '../../src/holds/views.js';
import type { HoldStatus } from '../../src/store/hold.js';

export const STATUSES: Record<HoldStatus, { name: string; tone: string }> = {
  held: { name: 'Waiting', tone: 'hold' },
  released: { name: 'Approved', tone: 'admit' },
  delivered: { name: 'Delivered', tone: 'admit' },
  failed: { name: 'Failed', tone: 'reject' },
  rejected: { name: 'Rejected', tone: 'reject' },
  expired: { name: 'Expired', tone: '' },
};

type StatusProps = Pick<HoldView, 'status'> & Partial<Pick<HoldView, 'pass' | 'attempts'>>;

/** The gateway never delivers a pass: its sender has to call again. */
function labelOf({ status, pass, attempts = 0 }: StatusProps): { name: string; tone: string } {
  if (status === 'delivered' && pass) return { name: 'Used', tone: 'admit' };
  if (status !== 'released') return STATUSES[status];
  if (pass) return { name: 'Approved, not used yet', tone: 'admit' };
  return attempts > 1 ? { name: 'Not delivered yet', tone: 'hold' } : { name: 'Being delivered', tone: 'admit' };
}

export function Status(hold: StatusProps): VNode {
  const { name, tone } = labelOf(hold);
  return <span class={`badge ${tone}`}>{name}</span>;
}
