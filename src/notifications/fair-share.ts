import type { ActivityEvent } from './activity-event.js';

/** Reorders a list so that every key's first item comes before any key's second, and so on. */
function inTurns<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const seen = new Map<string, number>();
  const turns: T[][] = [];
  for (const item of items) {
    const turn = seen.get(keyOf(item)) ?? 0;
    seen.set(keyOf(item), turn + 1);
    (turns[turn] ??= []).push(item);
  }
  return turns.flat();
}

/**
 * Keeps `limit` events in their order, and prefers those that come first. Actors take turns, and so do the kinds of event
 * of each actor, so that a busy one cannot crowd out the others.
 */
export function fairShare(events: readonly ActivityEvent[], limit: number): ActivityEvent[] {
  if (events.length <= limit) return [...events];
  const byKind = inTurns(events, ({ actor, action, type }) => `${actor} ${action} ${type}`);
  const kept = new Set(inTurns(byKind, ({ actor }) => actor).slice(0, limit));
  return events.filter((event) => kept.has(event));
}
