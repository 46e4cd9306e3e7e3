import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load-config.js';
import { YamlFile } from '../../src/config/yaml-file.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';

const SIZES = [
  ['small', ''],
  ['large', `#${'-'.repeat(140_000)}\n`],
];

test.each(SIZES)('a %s file in which a CR alone ends a comment is refused', (_size, padding) => {
  expect(() => new YamlFile('a.yaml', `a: 1\nb: 2 # why\rc: 3\n${padding}`)).toThrow(/^a.yaml:2: .*CR alone/);
});

test.each(SIZES)('a %s file is read as the version of YAML that it names', (_size, padding) => {
  expect(new YamlFile('a.yaml', `%YAML 1.1\n---\na: 010\n${padding}`).data).toEqual({ a: 8 });
});

test.each(SIZES)('a reload of a %s file refuses a new key that is unusable', async (_size, padding) => {
  const file = join(scratchFolder(), 'a.yaml');
  const text = `name: worker\nupstream: http://agent\nactors:\n  a: { public_key: "${planner.publicKey}" }\n`;
  writeFileSync(file, text + padding);
  const previous = await loadConfig(file);
  writeFileSync(file, `${text}  b: { public_key: "${'00'.repeat(32)}" }\n${padding}`);
  await expect(loadConfig(file, { previous })).rejects.toThrow(/a.yaml:5: actors.b.public_key: .*small order/);
});
