import { expect, test } from 'vitest';
import { printable, shortened } from '../../src/core/text.js';

const SCOTLAND = '\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}';

test.each(['👩\u200d👩\u200d👧', '❤\ufe0f\u200d🔥', '👩🏽\u200d💻', '1\ufe0f\u20e3', SCOTLAND, 'می\u200cخواهم'])(
  '%s is printed as it is',
  (text) => expect(printable(`a ${text}\n`)).toBe(`a ${text}\\u{a}`),
);

test.each([
  ['pay\u200dpal', 'pay\\u{200d}pal'],
  ['👩\u200d\u200d👧', '👩\\u{200d}\\u{200d}👧'],
  ['🏴\u{e0068}\u{e0069}\u{e007f}', '🏴\\u{e0068}\\u{e0069}\\u{e007f}'],
])('what only hides is spelled out in %j', (text, printed) => expect(printable(text)).toBe(printed));

test('a text is not cut within a character, nor after a joiner', () => {
  expect([2, 3, 4, 5].map((length) => shortened('a👩\u200d💻b', length))).toEqual(['a…', 'a👩…', 'a👩…', 'a👩…']);
});
