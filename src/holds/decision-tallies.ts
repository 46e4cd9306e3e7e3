import type { LiveConfig } from '../config/live-config.js';
import { ownerOf } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Hold } from '../store/hold.js';
import type { Collection } from '../store/records.js';
import type { HoldObserver } from './steps.js';

const KEPT_MILLISECONDS = 90 * 86_400_000;

/** What people have decided on one class of an owner's agents, since the owner last set its tier. No decision reads it. */
export interface DecisionTally {
  owner: Name;
  class: string;
  /** By the owner. */
  approved: number;
  /** By anyone. */
  rejected: number;
  updatedAt: number;
}

export const tallyId = (key: Pick<DecisionTally, 'owner' | 'class'>): string => `${key.owner} ${key.class}`;

export const DECISION_TALLIES: Collection<DecisionTally> = {
  kind: 'decision_tally',
  id: tallyId,
  subject: ({ owner }) => owner,
  discardAt: ({ updatedAt }) => updatedAt + KEPT_MILLISECONDS,
};

/**
 * An approval says something about a class only if nothing else was asking, and the sender did not declare the class.
 * Otherwise an agent could earn an offer to loosen any class by labelling harmless messages with it.
 */
function isAskedByClassAlone({ classes, declaredClass, rules, needs }: Hold): boolean {
  return classes.length === 1 && declaredClass === undefined && !rules && needs.includes('approval');
}

export function tallyDecisions(config: LiveConfig): HoldObserver {
  return async ({ transaction }, before, after, by) => {
    const snapshot = config.current;
    const owner = by && ownerOf(snapshot, after.actor.name);
    if (!owner) return;
    const isRejected = after.status === 'rejected' && before.status !== 'rejected';
    const isApproved = by === owner && after.approvals.length > before.approvals.length && isAskedByClassAlone(before);
    if (!isRejected && !isApproved) return;
    for (const name of before.classes.filter((known) => snapshot.settings.classes.has(known))) {
      const key = { owner, class: name };
      const { approved = 0, rejected = 0 } = (await transaction.get(DECISION_TALLIES, tallyId(key))) ?? {};
      const counts = isRejected ? { approved, rejected: rejected + 1 } : { approved: approved + 1, rejected };
      await transaction.put(DECISION_TALLIES, { ...key, ...counts, updatedAt: Date.now() });
    }
  };
}
