import fc from 'fast-check';
import { InputError } from '../../src/core/input-error.js';
import { Refusal } from '../../src/core/refusal.js';

/** `FUZZ_RUNS=50000 npx vitest run test/parsers` tries that many inputs for each property, from a fresh seed. */
const runs = Number(process.env.FUZZ_RUNS ?? 0);
fc.configureGlobal(runs > 0 ? { numRuns: runs } : { numRuns: 500, seed: 24358 });

export const TIME = { timeout: 60_000 + runs * 50 };

/** The parser's result, or nothing where it refuses. Any other error escapes, and fails the property. */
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

/** Good text, with up to two places cut out or replaced. */
export const damaged = (good: fc.Arbitrary<string>, pieces: string[]) =>
  fc.tuple(good, fc.array(fc.tuple(fc.nat(), fc.nat(4), madeOf(pieces, 2)), { maxLength: 2 })).map(([text, edits]) =>
    edits.reduce((edited, [place, cut, insert]) => {
      const at = place % (edited.length + 1);
      return edited.slice(0, at) + insert + edited.slice(at + cut);
    }, text),
  );

export const JSON_PIECES = ['{', '}', '[', ']', '"', '\\', ',', ':', ' ', 'null', '1e999', '\\u0000', '\ufeff'];

/** JSON as no serializer writes it: with repeated and escaped keys, stray space, and structure inside strings. */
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
