import type { Name } from '../core/names.js';
import type { Tier } from '../policy/autonomy.js';
import type { Shown } from '../policy/shown.js';
import type { Need } from '../policy/verdict.js';
import { fairShare } from './fair-share.js';

const EVENT_TYPES = ['acted', 'held', 'refused', 'failed', 'withheld'] as const;

/** Something that an agent did or tried, for feeds and notifications. Of a query or a body it has only `call` and `shown`. */
export interface ActivityEvent {
  /**
   * `acted` was allowed, and becomes `failed` if its upstream then does not take it.
   * `withheld` is for a new or changed MCP tool. Its `actor` is the gateway, and `call` names the tool.
   */
  type: (typeof EVENT_TYPES)[number];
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
  /** Set if more than one person must approve. */
  approvals_needed?: number;
  /** The hold has not arrived and still may: it is being tried again, or has been held again. */
  retrying?: true;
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

/** Keeps `limit` events in their order. Those that need a person are kept before reports. */
export function mostUrgent(events: readonly ActivityEvent[], limit: number): ActivityEvent[] {
  const urgent = fairShare(
    events.filter(({ type }) => type !== 'acted'),
    limit,
  );
  const reports = fairShare(
    events.filter(({ type }) => type === 'acted'),
    limit - urgent.length,
  );
  const kept = new Set([...urgent, ...reports]);
  return events.filter((event) => kept.has(event));
}

export function mergeDigests(earlier: Digest | undefined, later: Digest): Digest {
  if (!earlier) return later;
  const counts = { ...earlier.counts };
  for (const type of EVENT_TYPES) {
    if (later.counts[type]) counts[type] = (counts[type] ?? 0) + later.counts[type];
  }
  return { counts, events: mostUrgent([...earlier.events, ...later.events], MAX_LISTED) };
}

export function totalOf({ counts }: Digest): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}
