// Routes ignore letter case and a trailing slash, and so do many servers. So `/Admin/` must not pass a rule that denies
// `/admin`: a comparison of `path` that fails is made again as leniently as any server might make it.
import { foldCase } from '../core/text.js';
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
function readingsOf(text: string): string[] {
  const rewritten = [text, text.replace(/;[^/]*/g, ''), text.replace(/;.*/s, '')].map(withLenientSegments);
  return [...new Set([text, ...rewritten].map(foldCase))];
}

function membersOf(collection: unknown): unknown[] {
  if (Array.isArray(collection)) return collection;
  return collection instanceof Map ? [...collection.keys()] : Object.keys(collection as object);
}

export function holdsLeniently(comparison: string, one: unknown, other: unknown, meter: CostMeter): boolean {
  if (typeof one !== 'string') return false;
  const others = (comparison === 'in' ? membersOf(other) : [other]).filter((each) => typeof each === 'string');
  const [readings, test] = [readingsOf(one), TEXT_TESTS[comparison]];
  meter.addLoop(others);
  return others.some((text) => {
    if (!test) return readingsOf(text).some((reading) => readings.includes(reading));
    for (const reading of readings) meter.addMatch(reading, text);
    return readings.some((reading) => test(reading, text));
  });
}
