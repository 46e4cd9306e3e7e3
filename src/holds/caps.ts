import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import type { Hold, HoldReader } from '../store/hold.js';

/** Actors without a relation are counted separately and get at most half of the bytes, so they cannot fill the queue. */
export async function requireRoom(store: HoldReader, hold: Hold, limits: Limits): Promise<void> {
  const { related, strangers, actor } = await store.holdUsage(hold.actor.name);
  const full = (what: string): Refusal =>
    new Refusal('too_many_holds', `This request would be held, but ${what}. Wait for holds to be decided.`, {
      retryAfter: 60,
    });

  if (actor.count >= limits.holds_per_actor)
    throw full(`${hold.actor.name} has its limit of ${limits.holds_per_actor} waiting`);
  if (hold.pool === 'strangers') {
    const atLimit = strangers.count >= Math.min(limits.stranger_holds, limits.holds);
    if (atLimit || strangers.bytes + hold.bytes > limits.hold_bytes / 2)
      throw full('the queue for actors without a relation is full');
  } else if (related.count >= limits.holds) {
    throw full('the queue is full');
  }
  if (related.bytes + strangers.bytes + hold.bytes > limits.hold_bytes)
    throw full('the queue has no room for its size');
}
