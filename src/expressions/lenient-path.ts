// Routes ignore letter case and a trailing slash, and so do many servers. So `/Admin/` must not pass a rule that denies
// `/admin`: a comparison of `path` that fails is made again as leniently as any server might make it.
import { memoized } from '../core/memoized.js';
import { foldCase } from '../core/text.js';
import type { Variables } from '../policy/expression.js';
import { beforeSemicolon, withoutParameters } from '../protocols/path-readings.js';
import { lenientSegments } from '../protocols/target.js';
import type { CostMeter } from './cost.js';
import { glob, matches, under } from './functions.js';

/** Each takes one reading of its first operand, and its second operand as it is. */
const TEXT_TESTS: Record<string, (reading: string, other: string) => boolean> = {
  startsWith: (reading, start) => reading.startsWith(foldCase(start)),
  endsWith: (reading, end) => reading.endsWith(foldCase(end)),
  contains: (reading, part) => reading.includes(foldCase(part)),
  matches: (reading, pattern) => matches(reading, `(?i)${pattern}`),
  glob: (reading, pattern) => glob(reading, foldCase(pattern)),
  under: (reading, folder) => under(reading, foldCase(folder)),
};

/** The operators and functions that `holdsLeniently` knows. */
export const COMPARISONS: readonly string[] = ['==', 'in', ...Object.keys(TEXT_TESTS)];

function withLenientSegments(text: string): string {
  const segments = text.split('/').filter((segment) => segment !== '');
  return (text.startsWith('/') ? '/' : '') + (lenientSegments(segments) ?? segments).join('/');
}

/** What servers could take a path or a part of one for, in folded case. Some drop what follows a `;`. */
const readingsOf = memoized((text): readonly string[] => {
  const shortened = new Set([text, withoutParameters(text), beforeSemicolon(text)]);
  const rewritten = [...shortened].map(withLenientSegments).filter((reading) => reading !== '');
  return [...new Set([text, ...rewritten].map(foldCase))];
});

function membersOf(collection: unknown): unknown[] {
  if (Array.isArray(collection)) return collection;
  return collection instanceof Map ? [...collection.keys()] : Object.keys(collection as object);
}

/** `trailingSlash` is whether the request's path had one, which `path` lacks. */
export function holdsLeniently(
  comparison: string,
  [one, other]: readonly [unknown, unknown],
  trailingSlash: boolean,
  meter: CostMeter,
): boolean {
  const meteredReadings = (text: unknown): readonly string[] => {
    if (typeof text !== 'string') return [];
    meter.addReading(text);
    return readingsOf(text);
  };
  const [readings, test] = [meteredReadings(one), TEXT_TESTS[comparison]];
  if (!test) {
    const others = comparison === 'in' ? membersOf(other) : [other];
    return others.some((each) => meteredReadings(each).some((reading) => readings.includes(reading)));
  }
  const withSlash = trailingSlash ? readings.map((reading) => `${reading}/`) : [];
  return [...readings, ...withSlash].some((reading) => {
    if (comparison === 'matches' || comparison === 'glob') meter.addMatch(reading, other as string);
    return test(reading, other as string);
  });
}

/** The variables as expressions see them. Like a route, `path` has no trailing slash; only the guard knows of one. */
export function withoutTrailingSlash(variables: Variables): Variables & { trailing_slash: boolean } {
  const path = variables.path?.replace(/(?<=.)\/$/s, '');
  return { ...variables, path, trailing_slash: path !== variables.path };
}
