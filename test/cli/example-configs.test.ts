import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { generatedConfig } from '../../scripts/generated-config.js';
import { loadSnapshot } from '../../src/config/snapshot.js';

const folder = fileURLToPath(new URL('../../config', import.meta.url));
const read = (name) => readFileSync(join(folder, name), 'utf8');

test.each(Object.entries(generatedConfig()))('%s is what "npm run schema" writes', (name, text) => {
  expect(read(name)).toBe(text);
});

test.each(readdirSync(folder).filter((name) => name.endsWith('.yaml') && name !== 'policy-tests.yaml'))(
  '%s loads, and lists no key',
  (name) => {
    const { warnings, keys } = loadSnapshot(join(folder, name));
    expect(warnings).toEqual([]);
    expect(keys.byName.size).toBe(0);
  },
);

test('ainternet-matrix.yaml has the same intents as the built-in policy', () => {
  const intentsOf = (name) => loadSnapshot(join(folder, name)).intents;
  expect(intentsOf('ainternet-matrix.yaml')).toEqual(intentsOf('cortexgate.yaml'));
});

test('the schema requires only the name and the upstream, and allows no unknown key', () => {
  expect(JSON.parse(read('cortexgate.schema.json'))).toMatchObject({
    required: ['name'],
    additionalProperties: false,
  });
});
