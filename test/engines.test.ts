import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';

const semver = createRequire(import.meta.url)('semver');
const read = (file: string) => JSON.parse(readFileSync(new URL(`../${file}`, import.meta.url), 'utf8'));
const { engines } = read('package.json');
const { '': root, ...packages } = read('package-lock.json').packages;

test('every package that users install supports each Node.js that `engines` promises', () => {
  const installed = Object.entries<any>(packages).filter(([, entry]) => !entry.dev && entry.engines?.node);
  expect(installed.map(([path]) => path)).toContain('node_modules/undici');
  const narrower = installed.filter(([, entry]) => !semver.subset(engines.node, entry.engines.node));
  expect(narrower.map(([path, entry]) => `${path} needs ${entry.engines.node}`)).toEqual([]);
});

test('the lock file has the same `engines`, and it includes the Node.js that runs the tests', () => {
  expect(root.engines).toEqual(engines);
  expect(semver.satisfies(process.version, engines.node)).toBe(true);
});
