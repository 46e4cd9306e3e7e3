import type { VNode } from 'preact';
import type { HoldStatus } from '../../src/store/hold.js';

export const STATUSES: Record<HoldStatus, { name: string; tone: string }> = {
  held: { name: 'Waiting', tone: 'hold' },
  released: { name: 'Being delivered', tone: 'admit' },
  delivered: { name: 'Delivered', tone: 'admit' },
  failed: { name: 'Failed', tone: 'reject' },
  rejected: { name: 'Rejected', tone: 'reject' },
  expired: { name: 'Expired', tone: '' },
};

export function Status({ status }: { status: HoldStatus }): VNode {
  return <span class={`badge ${STATUSES[status].tone}`}>{STATUSES[status].name}</span>;
}
