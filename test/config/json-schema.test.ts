import { expect, test } from 'vitest';
import { configJsonSchema } from '../../src/config/schema.js';

const { properties } = configJsonSchema() as any;

test('every top-level key is described', () => {
  expect(Object.keys(properties).filter((key) => !properties[key].description)).toEqual([]);
});

test('words, flags, lists and counts show their defaults', () => {
  expect(properties).toMatchObject({
    mode: { default: 'enforce' },
    forward_proof: { default: false },
    also_serves: { default: [] },
    policy: { properties: { waive_timing: { default: false } } },
    limits: { properties: { json_depth: { default: 64 }, body: { default: '1MiB' } } },
  });
});
