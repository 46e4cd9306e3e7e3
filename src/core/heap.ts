import { getHeapStatistics } from 'node:v8';

/** V8's limit includes up to this much for new objects, which long-lived ones cannot use. */
const MAX_YOUNG_BYTES = 48 * 2 ** 20;
/** The rest is for work that has already begun, and for garbage. */
const USABLE_SHARE = 0.8;

/** How much more the heap can safely take. Past its limit V8 ends the process, and no code can catch that. */
export function freeHeapBytes(): number {
  const { heap_size_limit: limit, used_heap_size: used } = getHeapStatistics();
  return Math.max(limit - MAX_YOUNG_BYTES, limit * 0.75) * USABLE_SHARE - used;
}
