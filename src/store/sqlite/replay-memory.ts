import type { Name } from '../../core/names.js';
import { FRESH_SECONDS, type ReplayKey } from '../../proof/prove.js';
import { ReplayKeySet } from './replay-key-set.js';

const BUCKET_SECONDS = 5;
const MAX_SPANS = 32;

/** Unix seconds, from `start` up to but not including `end`. */
export type Span = [start: number, end: number];

interface Bucket {
  keys: ReplayKeySet;
  /** How many of the keys each actor added while the memory was more than half full. */
  addedByActor: Map<Name, number>;
  /** When, by the monotonic clock, its proofs go stale if the wall clock is left alone. */
  staleAtUptime: number;
}

/** Sorts and merges spans. Above the cap it closes the narrowest gap, which can only refuse more proofs. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.sort((one, other) => one[0] - other[0])) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  if (result.length <= MAX_SPANS) return result;
  const gaps = result.slice(1).map(([start], index): Span => [result[index]?.[1] ?? start, start]);
  return merged([...result, ...gaps.sort((one, other) => one[1] - one[0] - (other[1] - other[0])).slice(0, 1)]);
}

/**
 * The accepted proofs that are still fresh, in buckets by date. Nothing is evicted to make room.
 * A stale bucket is dropped and its dates are refused from then on, so setting the clock back allows no replay.
 */
export class ReplayMemory {
  private readonly buckets = new Map<number, Bucket>();
  private readonly addedByActor = new Map<Name, number>();
  private size = 0;

  constructor(public forgotten: Span[] = []) {}

  /** Remembers the key, or returns the reason why it cannot be spent. */
  spend({ id, signedAt, actor }: ReplayKey, capacity: number): 'replayed' | 'forgotten' | 'memory_full' | undefined {
    if (this.buckets.get(Math.floor(signedAt / BUCKET_SECONDS))?.keys.has(id)) return 'replayed';
    if (this.hasForgotten(signedAt)) return 'forgotten';
    // An actor may add only as many keys as are still free, so one actor cannot fill the memory for the others.
    if ((this.addedByActor.get(actor) ?? 0) >= capacity - this.size) return 'memory_full';
    const { addedByActor } = this.remember(id, signedAt);
    if (this.size > capacity / 2)
      for (const counts of [addedByActor, this.addedByActor]) counts.set(actor, (counts.get(actor) ?? 0) + 1);
    return undefined;
  }

  remember(id: Buffer, signedAt: number): Bucket {
    const index = Math.floor(signedAt / BUCKET_SECONDS);
    let bucket = this.buckets.get(index);
    if (!bucket) {
      const staleAtUptime = performance.now() + staleAt(index) - Date.now();
      bucket = { keys: new ReplayKeySet(), addedByActor: new Map(), staleAtUptime };
      this.buckets.set(index, bucket);
    }
    bucket.keys.add(id);
    this.size += 1;
    return bucket;
  }

  /** Proofs of these dates are refused from now on. */
  forget(span: Span): void {
    this.forgotten = merged([...this.forgotten, span]);
  }

  hasForgotten(signedAt: number): boolean {
    return this.forgotten.some(([start, end]) => signedAt >= start && signedAt < end);
  }

  /** Drops the buckets that are stale by both clocks, so a wall clock that jumps ahead and comes back locks nobody out. */
  forgetStale(now: number): void {
    for (const [index, { keys, addedByActor, staleAtUptime }] of this.buckets) {
      if (now < staleAt(index) || performance.now() < staleAtUptime) continue;
      this.buckets.delete(index);
      this.size -= keys.size;
      this.forget([index * BUCKET_SECONDS, (index + 1) * BUCKET_SECONDS]);
      for (const [actor, count] of addedByActor) {
        const left = (this.addedByActor.get(actor) ?? 0) - count;
        if (left > 0) this.addedByActor.set(actor, left);
        else this.addedByActor.delete(actor);
      }
    }
  }
}

function staleAt(bucketIndex: number): number {
  return ((bucketIndex + 1) * BUCKET_SECONDS + FRESH_SECONDS) * 1000;
}
