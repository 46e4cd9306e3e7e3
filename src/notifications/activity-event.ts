import type { Name } from '../core/names.js';
import type { Tier } from '../policy/autonomy.js';
import type { Shown } from '../policy/shown.js';
import type { Need } from '../policy/verdict.js';

/** Something that an agent did or tried, for feeds and notifications. Of a query or a body it has only `call` and `shown`. */
export interface ActivityEvent {
  /** `withheld` is for a new or changed MCP tool. Its `actor` is the gateway, and `call` names the tool. */
  type: 'acted' | 'held' | 'refused' | 'withheld';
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
  /** The effect, rule or budget that decided. */
  rule?: string;
  reason?: string;
  /** The values under `show`. They are the caller's text. */
  shown?: Shown;
  receipt?: string;
}

/** Events that are sent together. All are counted, but only the first of a long burst are listed. */
export interface Digest {
  counts: Partial<Record<ActivityEvent['type'], number>>;
  events: ActivityEvent[];
}

const MAX_LISTED = 50;

export function digestOf(event: ActivityEvent): Digest {
  return { counts: { [event.type]: 1 }, events: [event] };
}

/** When the list is full, holds and withheld tools are kept before other events, because they wait for a person. */
export function mergeDigests(earlier: Digest | undefined, later: Digest): Digest {
  if (!earlier) return later;
  const counts = { ...earlier.counts };
  for (const type of ['acted', 'held', 'refused', 'withheld'] as const) {
    if (later.counts[type]) counts[type] = (counts[type] ?? 0) + later.counts[type];
  }
  const all = [...earlier.events, ...later.events];
  const waits = ({ type }: ActivityEvent): boolean => type === 'held' || type === 'withheld';
  const kept = new Set([...all.filter(waits), ...all.filter((event) => !waits(event))].slice(0, MAX_LISTED));
  return { counts, events: all.filter((event) => kept.has(event)) };
}

export function totalOf({ counts }: Digest): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}
