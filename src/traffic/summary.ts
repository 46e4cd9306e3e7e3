import { foldSiblings } from './path-templates.js';
import { type Caller, MAX_NAMES, type Shape } from './shapes.js';

const MAX_SHAPES = 1000;
const MAX_CALLERS = 200;

/** What shadow mode has seen. A stored format, and the body of `GET /admin/traffic`. */
export interface TrafficSummary {
  shapes: Shape[];
  callers: Caller[];
  /** How many requests were of kinds that found no room. */
  left_out: number;
}

export const NO_TRAFFIC: TrafficSummary = { shapes: [], callers: [], left_out: 0 };

/** Adds up the counts of equal items, and puts the most frequent first. */
function tally<Item extends { count: number }>(
  items: readonly Item[],
  keyOf: (item: Item) => unknown[],
  join: (earlier: Item, later: Item) => Partial<Item>,
): Item[] {
  const byKey = new Map<string, Item>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    const earlier = byKey.get(key);
    byKey.set(key, earlier ? { ...earlier, ...join(earlier, item), count: earlier.count + item.count } : item);
  }
  return [...byKey.values()].sort((one, other) => other.count - one.count);
}

const union = <T>(one: readonly T[] = [], other: readonly T[] = []): T[] => [...new Set([...one, ...other])];

/** One shape for each method, path and call. */
export function mergeShapes(shapes: readonly Shape[]): Shape[] {
  return tally(
    shapes,
    ({ method, path, protocol, call }) => [method, path, protocol, call],
    (earlier, later) => ({
      stream: earlier.stream ?? later.stream,
      separators: (earlier.separators ?? later.separators) && union(earlier.separators, later.separators),
      names: union(earlier.names, later.names).slice(0, MAX_NAMES),
    }),
  );
}

/** Within the caps, the most frequent kinds are kept. */
export function mergeSummaries(one: TrafficSummary, other: TrafficSummary): TrafficSummary {
  const all = [...one.shapes, ...other.shapes];
  const paths = foldSiblings(all.map(({ path }) => path));
  const shapes = mergeShapes(all.map((shape, index) => ({ ...shape, path: paths[index] ?? shape.path })));
  const callers = tally(
    [...one.callers, ...other.callers],
    ({ name, address, program, sends }) => [name, address, program, sends],
    (earlier, later) => ({ protocol: earlier.protocol ?? later.protocol }),
  );
  const leftOut = shapes.slice(MAX_SHAPES).reduce((sum, { count }) => sum + count, one.left_out + other.left_out);
  return { shapes: shapes.slice(0, MAX_SHAPES), callers: callers.slice(0, MAX_CALLERS), left_out: leftOut };
}
