import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatAddress, parseAddress } from '../../src/config/values.js';
import { parseName, requireName } from '../../src/core/names.js';
import { parseFloor } from '../../src/core/posture.js';
import { isoTime, parseBytes, parseDuration, parseInstant, parseRate } from '../../src/core/quantities.js';
import { checkProperty, damaged, TIMEOUT, unlessRefused } from './support.js';

const PIECES = ['0', '9', '24', '9'.repeat(400), '.', '-', '+', ':', '/', ' ', '\n', 'T', 'Z', 'e', '.saint', '['];
const plain = (number: number) => number.toFixed(0);

/** One digit replaced. Unlike most other damage, this often leaves a valid value. */
const withOtherDigit = (texts: fc.Arbitrary<string>) =>
  fc.tuple(texts, fc.nat(), fc.nat(9)).map(([text, place, digit]) => {
    const digits = [...text.matchAll(/\d/g)];
    const at = digits[place % digits.length]?.index ?? 0;
    return text.slice(0, at) + digit + text.slice(at + 1);
  });

test.each([
  ['name', requireName, String, ['planner', 'Root.Saint', 'a.b.local']],
  ['floor', parseFloor, String, ['#24358', '10000']],
  ['duration', parseDuration, (seconds) => String(seconds), ['90', '15 min', '72h']],
  ['size', parseBytes, plain, ['1024', '1.5 KiB']],
  ['rate', parseRate, ({ count, seconds }) => `${count}/${seconds}s`, ['100/hour', '5 per 10s']],
  ['moment', parseInstant, isoTime, ['2031-01-01', '2031-12-31 23:59:59.5 +0530', '1900000000']],
  ['address', parseAddress, formatAddress, ['8080', 'localhost:80', '[::1]:80']],
] as any[][])('a damaged %s is refused, or reads the same when it is written out again', TIMEOUT, async (...row) => {
  const [, parse, write, examples] = row;
  const valid = fc.constantFrom<string>(...examples);
  await checkProperty(['refused', 'changed and read back'], (reached) =>
    fc.property(fc.oneof(damaged(valid, PIECES), withOtherDigit(valid)), (text) => {
      const value = unlessRefused(() => parse(text));
      if (value === undefined) return reached('refused');
      expect(write(value)).not.toMatch(/NaN|Infinity/);
      // Very large and very small values are written in a form that the parser does not accept, such as 1e+21.
      const readBack = unlessRefused(() => parse(write(value)));
      if (readBack === undefined) return;
      if (!examples.includes(text)) reached('changed and read back');
      expect(readBack).toEqual(value);
    }),
  );
});

test('a name is ASCII, in lower case, with exactly one suffix', TIMEOUT, async () => {
  const examples = ['Root.Saint', 'a.b'];
  await checkProperty(['refused', 'changed and accepted'], (reached) =>
    fc.property(damaged(fc.constantFrom(...examples), [...PIECES, '.aint', 'ſ', '\u212a']), (text) => {
      const [first, ...labels] = parseName(text)?.split('.') ?? [];
      if (first === undefined) return reached('refused');
      if (!examples.includes(text)) reached('changed and accepted');
      expect(text).toMatch(/^[\w.-]{1,128}$/);
      expect(first).toMatch(/^[a-z0-9_-]+$/);
      expect(labels.findIndex((label) => /^([srwcm]?aint|local)$/.test(label))).toBe(labels.length - 1);
    }),
  );
});

test.each(['[\n1]:80', '[localhost]:80', '[:: 1]:80'])('%j is not an address', (text) => {
  expect(() => parseAddress(text)).toThrow('is not an address');
});
