import { expect, test } from 'vitest';
import { YamlFile } from '../../src/config/yaml-file.js';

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
