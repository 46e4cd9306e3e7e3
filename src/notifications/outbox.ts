import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Transaction } from '../store/commit.js';
import type { Collection } from '../store/records.js';
import { type Digest, mergeDigests } from './activity-event.js';
import type { Notification } from './notification-format.js';

const KEPT_MILLISECONDS = 72 * 3_600_000;

/** One person's unsent notifications, as one record of bounded size. */
export interface Outbox {
  recipient: Name;
  /** Collects events for the next notification. */
  waiting?: Digest;
  /** Retried until the receiver accepts it or it is too old. */
  sending?: Notification & { since: number };
  attempts: number;
  /** The pause after the last notification. It grows for as long as a burst lasts. */
  pause: number;
  dueAt: number;
}

export const OUTBOXES: Collection<Outbox> = {
  kind: 'outbox',
  id: ({ recipient }) => recipient,
  subject: ({ recipient }) => recipient,
  discardAt: ({ dueAt }) => dueAt + KEPT_MILLISECONDS,
};

export function isTooOld({ since }: NonNullable<Outbox['sending']>, now: number): boolean {
  return now - since > KEPT_MILLISECONDS;
}

export function notifyAddress({ config }: Snapshot, name: Name): { url: string; format: 'json' | 'slack' } | undefined {
  return config.owners.get(name)?.notify ?? config.operators.get(name)?.notify;
}

export async function enqueue(transaction: Transaction, recipient: Name, digest: Digest): Promise<void> {
  const outbox = (await transaction.get(OUTBOXES, recipient)) ?? {
    recipient,
    attempts: 0,
    pause: 0,
    dueAt: Date.now(),
  };
  await transaction.put(OUTBOXES, { ...outbox, waiting: mergeDigests(outbox.waiting, digest) });
}
