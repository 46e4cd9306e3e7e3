import type { Limits } from '../config/limits-schema.js';
import { Refusal } from '../core/refusal.js';
import type { Transaction } from '../store/commit.js';
import type { HeldRequest, Hold, HoldCap } from '../store/hold.js';

/** Actors without a relation are counted separately and get at most half of the bytes, so they cannot fill the queue. */
function capsOf({ actor, pool }: Hold, limits: Limits): (HoldCap & { whenFull: string })[] {
  const { holds, holds_per_actor: perActor, stranger_holds: ofStrangers, hold_bytes: bytes } = limits;
  const strangersFull = 'the queue for actors without a relation is full';
  const poolCaps =
    pool === 'strangers'
      ? ([
          { of: [pool], measure: 'count', limit: Math.min(ofStrangers, holds), whenFull: strangersFull },
          { of: [pool], measure: 'bytes', limit: Math.floor(bytes / 2), whenFull: strangersFull },
        ] as const)
      : ([{ of: [pool], measure: 'count', limit: holds, whenFull: 'the queue is full' }] as const);
  return [
    {
      of: ['actor'],
      measure: 'count',
      limit: perActor,
      whenFull: `${actor.name} has its limit of ${perActor} waiting`,
    },
    ...poolCaps,
    {
      of: ['related', 'strangers'],
      measure: 'bytes',
      limit: Math.floor(bytes),
      whenFull: 'the queue has no room for its size',
    },
  ];
}

/** Stores a new hold, or throws a `Refusal` if there is no room for it. */
export async function insertWithinCaps(
  transaction: Transaction,
  hold: Hold,
  request: HeldRequest,
  limits: Limits,
): Promise<void> {
  const [usage, caps] = [await transaction.holdUsage(hold.actor.name), capsOf(hold, limits)];
  const added = { count: 1, bytes: hold.bytes };
  const full = caps.find(
    ({ of, measure, limit }) => of.reduce((sum, pool) => sum + usage[pool][measure], added[measure]) > limit,
  );
  if (full) {
    const reason = `This request would be held, but ${full.whenFull}. Wait for holds to be decided.`;
    throw new Refusal('too_many_holds', reason, { retryAfter: 60 });
  }
  await transaction.insertHold(hold, request, caps);
}
