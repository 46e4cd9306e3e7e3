import fc from 'fast-check';
import { expect, test } from 'vitest';
import { layOutJson } from '../../console/inbox/json-layout.js';

const laidOut = (text) =>
  layOutJson(text)
    ?.map((token) => token.text)
    .join('');
const repeatedIn = (text) =>
  layOutJson(text)
    ?.filter(({ kind }) => kind === 'repeated')
    .map((token) => token.text);

test('any JSON is indented as JSON.stringify would', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 8, stringUnit: 'binary' }), (value) => {
      expect(laidOut(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
    }),
  );
});

test('large numbers and repeated keys are shown as they were sent', () => {
  expect(laidOut('{"a":12345678901234567890,"a":1e999}')).toBe('{\n  "a": 12345678901234567890,\n  "a": 1e999\n}');
});

test('a repeated key is marked however it is escaped, but only within one object', () => {
  expect(repeatedIn('{"a":{"b":1},"b":[{"a":1}],"\\u0061":2}')).toEqual(['"\\u0061"']);
});

test('text that is not JSON gets no layout', () => {
  expect(['', '{"a":1} and more', '{"a":"open'].map(laidOut)).toEqual([undefined, undefined, undefined]);
});
