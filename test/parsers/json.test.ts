import fc from 'fast-check';
import { getNodeValue, type Node, parseTree } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { canonicalJson } from '../../src/protocols/canonical-json.js';
import { readJsonObject } from '../../src/protocols/json-body.js';
import { scanKeys } from '../../src/protocols/json-keys.js';
import { checkProperty, damaged, JSON_PIECES, jsonObject, TIMEOUT, unlessRefused } from './support.js';

const objects = jsonObject(['a', 'A', 'b', '', 'é', '\ud800', 'constructor', '__proto__']);
const membersOf = (object: Node) =>
  object.children!.map(({ children }) => [children![0]!.value, children![1]!] as const);

function listingOf(object: Node, levels: number) {
  const members = membersOf(object);
  const inner = levels > 1 ? members.filter(([, value]) => value.type === 'object') : [];
  return {
    keys: members.map(([key]) => key),
    children: new Map(inner.map(([key, value]) => [key, listingOf(value, levels - 1)])),
  };
}

const keysOf = (text: string) => membersOf(parseTree(text)!).map(([key]) => key);
const hasRepeat = (keys: string[]) => new Set(keys).size < keys.length;

const depthOf = ({ type, children }: Node) =>
  children ? Number(type !== 'property') + Math.max(0, ...children.map(depthOf)) : 0;

test('the key scan agrees with an independent parser, on keys and on depth', TIMEOUT, async () => {
  await checkProperty(['too deep', 'nested object', 'repeated key'], (reached) =>
    fc.property(objects, fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 8 }), (text, levels, maxDepth) => {
      const tree = parseTree(text)!;
      const expected = depthOf(tree) > maxDepth ? undefined : listingOf(tree, levels);
      if (!expected) reached('too deep');
      if (expected?.children.size) reached('nested object');
      if (expected && hasRepeat(expected.keys)) reached('repeated key');
      expect(unlessRefused(() => scanKeys(text, maxDepth, levels))).toEqual(expected);
    }),
  );
});

test(
  'a damaged body is refused, or is strict JSON that returns a field only if the field occurs once',
  TIMEOUT,
  async () => {
    const bodies = fc.oneof(objects, jsonObject(['a', 'a', 'a', 'A', 'b']));
    await checkProperty(['refused', 'with the field', 'without the field'], (reached) =>
      fc.property(damaged(bodies, JSON_PIECES), (text) => {
        const bytes = Buffer.from(text);
        const field = unlessRefused(() => ({ value: readJsonObject(bytes, new Map(), 64).field('a') }));
        if (!field) return reached('refused');
        reached(field.value === undefined ? 'without the field' : 'with the field');
        const [strict, errors] = [new TextDecoder().decode(bytes), []];
        const keys = membersOf(parseTree(strict, errors, { disallowComments: true })!).map(([key]) => key);
        expect(errors).toEqual([]);
        expect(keys.filter((key) => /^a$/i.test(key))).toEqual(field.value === undefined ? [] : ['a']);
      }),
    );
  },
);

test(
  'the canonical form of a call has the same value as the call, and canonicalising it again changes nothing',
  TIMEOUT,
  async () => {
    await checkProperty(['reordered keys', 'repeated key'], (reached) =>
      fc.property(objects, (text) => {
        const canonical = canonicalJson(text);
        if (keysOf(canonical).join() !== keysOf(text).join()) reached('reordered keys');
        if (hasRepeat(keysOf(text))) reached('repeated key');
        // Not JSON.parse, which on Node.js 24 can misname an escaped key.
        expect(getNodeValue(parseTree(canonical)!)).toEqual(getNodeValue(parseTree(text)!));
        expect(canonicalJson(canonical)).toBe(canonical);
      }),
    );
  },
);
