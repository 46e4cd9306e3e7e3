import fc from 'fast-check';
import { expect } from 'vitest';
import { InputError } from '../../src/core/input-error.js';
import { Refusal } from '../../src/core/refusal.js';

/** `FUZZ_RUNS=50000 npx vitest run test/parsers` tries that many inputs for each property, from a fresh seed. */
const fuzzRuns = Number(process.env.FUZZ_RUNS ?? 0);
const numRuns = Math.max(500, fuzzRuns);
const seed = fuzzRuns > 0 ? undefined : 24358;

/** The generators give each case about three times this share or more, so chance alone does not fail a property. */
const MIN_CASE_SHARE = 0.02;

export const TIMEOUT = { timeout: 60_000 + fuzzRuns * 50 };

/**
 * Checks a property, and fails if too few inputs reached one of its `cases`. A property that returns early for most
 * inputs would otherwise pass without checking anything. The property calls `reached` with each case that an input meets.
 */
export async function checkProperty(
  cases: string[],
  property: (reached: (name: string) => void) => fc.IRawProperty<any>,
) {
  const counts = new Map<string, number>();
  await fc.assert(
    property((name) => void counts.set(name, (counts.get(name) ?? 0) + 1)),
    { numRuns, seed },
  );
  for (const name of cases)
    expect(counts.get(name) ?? 0, `inputs of the case "${name}"`).toBeGreaterThanOrEqual(numRuns * MIN_CASE_SHARE);
}

/** The parser's result, or undefined if it refuses. Any other error escapes, and fails the property. */
export function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof InputError || (error instanceof Refusal && error.status < 500)) return undefined;
    throw error;
  }
}

/** Text made of a format's own pieces, which gets much further into a parser than random characters do. */
export const madeOf = (pieces: string[], maxLength = 10) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 12 }, fc.string({ unit: 'binary', maxLength: 2 })),
      { maxLength },
    )
    .map((parts) => parts.join(''));

/** Valid text, with up to two places cut out or replaced. */
export const damaged = (valid: fc.Arbitrary<string>, pieces: string[]) =>
  fc.tuple(valid, fc.array(fc.tuple(fc.nat(), fc.nat(4), madeOf(pieces, 2)), { maxLength: 2 })).map(([text, edits]) =>
    edits.reduce((edited, [place, cut, insert]) => {
      const at = place % (edited.length + 1);
      return edited.slice(0, at) + insert + edited.slice(at + cut);
    }, text),
  );

/** Mostly `usual`, and `unusual` one time in five. */
export const mostly = <T>(usual: fc.Arbitrary<T>, unusual: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: usual, weight: 4 }, unusual);

export const JSON_PIECES = ['{', '}', '[', ']', '"', '\\', ',', ':', ' ', 'null', '1e999', '\\u0000', '\ufeff'];

/** Valid but unusual JSON, with repeated and escaped keys, stray space, and structure inside strings. */
export function jsonObject(words: string[]) {
  const space = fc.constantFrom('', '', ' ', '\r\n\t');
  const escaped = (text) => text.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const string = fc
    .tuple(fc.oneof({ arbitrary: fc.constantFrom(...words), weight: 4 }, madeOf(JSON_PIECES, 4)), fc.nat(5))
    .map(([text, form]) => (form === 5 ? `"${escaped(text)}"` : JSON.stringify(text)));
  return fc.letrec<{ object: string; value: string }>((tie) => ({
    object: fc
      .array(fc.tuple(space, string, space, fc.constant(':'), space, tie('value'), space), { maxLength: 4 })
      .map((members) => `{${members.map((parts) => parts.join('')).join()}}`),
    value: fc.oneof(
      { maxDepth: 5 },
      string,
      fc.constantFrom('null', 'true', '0', '-1.50', '2E3'),
      tie('object'),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => `[${items.join()}]`),
    ),
  })).object;
}
