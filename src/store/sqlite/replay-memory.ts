import type { Name } from '../../core/names.js';
import { FRESH_SECONDS, type ReplayKey } from '../../proof/prove.js';
import { ReplayKeySet } from './replay-key-set.js';

const BUCKET_SECONDS = 5;
const MOST_SPANS = 32;

/** Unix seconds, from `start` up to but not including `end`. */
export type Span = [start: number, end: number];

interface Bucket {
  marks: ReplayKeySet;
  /** How many of the marks each actor added while the memory was more than half full. */
  crowding: Map<Name, number>;
  /** When, by the monotonic clock, its proofs go stale if the wall clock is left alone. */
  staleAtUptime: number;
}

/** Sorts and merges spans. Past the cap it closes the narrowest gap, which can only refuse more. */
function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const [start, end] of spans.sort((one, other) => one[0] - other[0])) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  if (result.length <= MOST_SPANS) return result;
  const gaps = result.slice(1).map(([start], index): Span => [result[index]?.[1] ?? start, start]);
  return merged([...result, ...gaps.sort((one, other) => one[1] - one[0] - (other[1] - other[0])).slice(0, 1)]);
}

/**
 * The proofs that were accepted and could still pass, grouped by their own dates. Nothing is evicted for room.
 * A group is dropped once it is stale, and its dates are then refused for good, so a clock set back revives nothing.
 */
export class ReplayMemory {
  private readonly buckets = new Map<number, Bucket>();
  private readonly crowding = new Map<Name, number>();
  private size = 0;

  constructor(public forgotten: Span[] = []) {}

  /** Remembers the key, or returns the reason why it cannot be spent. */
  spend({ id, signedAt, actor }: ReplayKey, capacity: number): 'replayed' | 'forgotten' | 'memory_full' | undefined {
    if (this.buckets.get(Math.floor(signedAt / BUCKET_SECONDS))?.marks.has(id)) return 'replayed';
    if (this.hasForgotten(signedAt)) return 'forgotten';
    // An actor may add only as many keys as are still free, so one actor cannot fill the memory for the others.
    if ((this.crowding.get(actor) ?? 0) >= capacity - this.size) return 'memory_full';
    const { crowding } = this.remember(id, signedAt);
    if (this.size > capacity / 2)
      for (const counts of [crowding, this.crowding]) counts.set(actor, (counts.get(actor) ?? 0) + 1);
    return undefined;
  }

  remember(id: Buffer, signedAt: number): Bucket {
    const index = Math.floor(signedAt / BUCKET_SECONDS);
    let bucket = this.buckets.get(index);
    if (!bucket) {
      const staleAtUptime = performance.now() + staleAt(index) - Date.now();
      bucket = { marks: new ReplayKeySet(), crowding: new Map(), staleAtUptime };
      this.buckets.set(index, bucket);
    }
    bucket.marks.add(id);
    this.size += 1;
    return bucket;
  }

  hasForgotten(signedAt: number): boolean {
    return this.forgotten.some(([start, end]) => signedAt >= start && signedAt < end);
  }

  /** Drops what is stale by both clocks: a wall clock that jumps ahead and comes back then costs honest callers nothing. */
  forgetStale(now: number): void {
    for (const [index, { marks, crowding, staleAtUptime }] of this.buckets) {
      if (now < staleAt(index) || performance.now() < staleAtUptime) continue;
      this.buckets.delete(index);
      this.size -= marks.size;
      this.forgotten = merged([...this.forgotten, [index * BUCKET_SECONDS, (index + 1) * BUCKET_SECONDS]]);
      for (const [actor, count] of crowding) {
        const left = (this.crowding.get(actor) ?? 0) - count;
        if (left > 0) this.crowding.set(actor, left);
        else this.crowding.delete(actor);
      }
    }
  }
}

function staleAt(bucketIndex: number): number {
  return ((bucketIndex + 1) * BUCKET_SECONDS + FRESH_SECONDS) * 1000;
}
