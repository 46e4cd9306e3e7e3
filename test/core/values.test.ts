import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/core/input-error.js';
import { familyDigit, familyOf, parseName } from '../../src/core/names.js';
import {
  bandOf,
  composePostures,
  legacyLabelOf,
  meetsFloor,
  parseFloor,
  parsePosture,
} from '../../src/core/posture.js';
import { parseBytes, parseDuration, parseInstant, parseRate } from '../../src/core/quantities.js';
import { quoted } from '../../src/core/text.js';
import { checkProperty } from '../parsers/support.js';

describe('postures', () => {
  const posture = fc.stringMatching(/^#[0-9]{5}$/).map(parsePosture);

  test('compose to the weakest digit of each axis', () => {
    expect(composePostures('#19283', '#28174', '#55555')).toBe('#15153');
  });

  // A random floor is almost never met, so each digit of this one is 0 three times in four.
  const lowFloor = fc
    .array(fc.oneof({ arbitrary: fc.constant(0), weight: 3 }, fc.nat(9)), { minLength: 5, maxLength: 5 })
    .map((digits) => parsePosture(digits.join('')));

  test('compose in any order and grouping, and meet a floor only if every hop does', () =>
    checkProperty(['0 of 2', '1 of 2', '2 of 2'], (reached) =>
      fc.property(posture, posture, posture, lowFloor, (a, b, c, floor) => {
        expect(composePostures(a, composePostures(b, c))).toBe(composePostures(c, a, b));
        const meeting = [a, b].filter((hop) => meetsFloor(hop, floor)).length;
        reached(`${meeting} of 2`);
        expect(meetsFloor(composePostures(a, b), floor)).toBe(meeting === 2);
      }),
    ));

  test.each([
    ['#14358', '#24358', false, true],
    ['#04358', '#24358', false, false],
    ['#53999', '#24358', false, false],
    ['#14348', '#24358', true, false],
    ['#14356', '#24358', true, false],
    ['#14058', '#24358', false, false],
    ['#14058', '#24358', true, true],
    ['#00000', '#00000', false, true],
  ] as const)('%s against %s, timing waived %s: %s', (proven, floor, waiveTiming, meets) => {
    expect(meetsFloor(proven, floor, { waiveTiming })).toBe(meets);
  });

  test.each([
    ['#05579', 'dark', 'sandbox'],
    ['#13058', 'identity', 'registered'],
    ['#24053', 'relation', 'registered'],
    ['#14048', 'relation', 'registered'],
    ['#44058', 'admit', 'verified'],
    ['#24058', 'elevated', 'core'],
  ] as const)('%s is in the band %s', (proven, band, label) => {
    expect([bandOf(proven), legacyLabelOf(proven)]).toEqual([band, label]);
  });
});

describe('names', () => {
  test.each([
    ['Planner', 'planner.aint', 1],
    ['a.b', 'a.b.aint', 1],
    ['saint', 'saint.aint', 1],
    ['box.local', 'box.local', 1],
    ['ROOT.Saint', 'root.saint', 2],
    ['root.maint', 'root.maint', 2],
    ['a.raint', 'a.raint', 3],
    ['a.waint', 'a.waint', 4],
    ['a_b-c.caint', 'a_b-c.caint', 5],
  ])('%s is %s, with R%i', (text, name, digit) => {
    expect([parseName(text), familyDigit(familyOf(parseName(text)!))]).toEqual([name, digit]);
  });

  test.each(['', 'a..b', '.a', 'a.', 'a b', 'a\n', 'root.saint.aint', 'root.saint.x', 'wor\u212aer', 'a'.repeat(125)])(
    '%j is not a valid name',
    (text) => expect(parseName(text)).toBeUndefined(),
  );
});

const PARSERS = { parsePosture, parseFloor, parseDuration, parseBytes, parseRate, parseInstant };

test.each([
  ['parseFloor', ' 24359', '#24359'],
  ['parseDuration', '90', 90],
  ['parseDuration', '1.5 H', 5400],
  ['parseBytes', '2MiB', 2_097_152],
  ['parseBytes', '2 kB', 2000],
  ['parseRate', '100/hour', { count: 100, seconds: 3600 }],
  ['parseRate', '5 per 10s', { count: 5, seconds: 10 }],
  ['parseInstant', '2031-01-01', Date.UTC(2031, 0, 1)],
  ['parseInstant', '2031-01-01T02:00+02:00', Date.UTC(2031, 0, 1)],
  ['parseInstant', '1900000000', 1.9e12],
])('%s reads %j', (parser, text, value) => expect(PARSERS[parser](text)).toEqual(value));

test.each(
  Object.entries({
    parsePosture: ['', '#2435', '#243588', '#2435x', 'core'],
    parseFloor: ['#24352', '#24357'],
    parseDuration: ['', '-1', '1h30m', '3 moons'],
    parseBytes: ['1M', '1e3'],
    parseRate: ['0/hour', '5', '5/ms'],
    parseInstant: ['2031-02-30', '2031-01-01T00:00', '01/02/2031', '1900000000000'],
  }).flatMap(([parser, texts]) => texts.map((text) => [parser, text])),
)('%s refuses %j', (parser, text) => expect(() => PARSERS[parser](text)).toThrow(InputError));

test('quoted text is truncated, and its control characters are escaped', () => {
  expect(quoted('a\u001b[2J\u202eb and more', 7)).toBe('"a\\u{1b}[2J\\u{202e}b…"');
});
