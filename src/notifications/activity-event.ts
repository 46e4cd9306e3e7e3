import type { Name } from '../core/names.js';
import type { Tier } from '../policy/autonomy.js';
import type { Need } from '../policy/verdict.js';

/** Something that an agent did or tried, as feeds and notifications tell it. It holds no query, and of a body only `call`. */
export interface ActivityEvent {
  type: 'acted' | 'held' | 'refused';
  at: string;
  actor: Name;
  action: string;
  class: string | null;
  tier?: Tier;
  /** Shadow mode forwarded it, whatever its tier. */
  mode?: 'shadow';
  /** Such as `POST /calendar/events`. The path is the caller's text. */
  request?: string;
  /** What a held MCP or A2A call asks for, such as `tools/call:refund`. The name is the caller's text. */
  call?: string;
  hold?: string;
  needs?: readonly Need[];
  reason?: string;
  receipt?: string;
}

/** One or more events, told together. Only the first of a long burst are listed; all are counted. */
export interface Digest {
  counts: Partial<Record<ActivityEvent['type'], number>>;
  events: ActivityEvent[];
}

const MOST_LISTED = 50;

export function digestOf(event: ActivityEvent): Digest {
  return { counts: { [event.type]: 1 }, events: [event] };
}

/** Holds wait for someone, so they keep their place in the list before reports do. */
export function mergeDigests(earlier: Digest | undefined, later: Digest): Digest {
  if (!earlier) return later;
  const counts = { ...earlier.counts };
  for (const type of ['acted', 'held', 'refused'] as const) {
    if (later.counts[type]) counts[type] = (counts[type] ?? 0) + later.counts[type];
  }
  const all = [...earlier.events, ...later.events];
  const kept = new Set(
    [...all.filter(({ type }) => type === 'held'), ...all.filter(({ type }) => type !== 'held')].slice(0, MOST_LISTED),
  );
  return { counts, events: all.filter((event) => kept.has(event)) };
}

export function totalOf({ counts }: Digest): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}
