import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { LAYERS } from '../../scripts/import-rules.js';
import { configJsonSchema } from '../../src/config/schema.js';
import { BUILT_IN_INTENTS } from '../../src/policy/intent.js';
import { Rig } from '../support/rig.js';
import { DOCS, read, ROOT } from './pages.js';

const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found!);

function expectNamed(page, names: string[]) {
  const words = new Set(matches(read(page), /`([\w.-]+)`/g).flatMap((word) => word.split('.')));
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !words.has(name))).toEqual([]);
}

function keysIn(schema): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  return [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysIn)];
}

const anchorsOf = (page) =>
  matches(read(page), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(['README.md', 'CONTRIBUTING.md', 'SECURITY.md', 'bench/README.md', 'test/DEFENCES.md', ...DOCS])(
  'every relative link in %s resolves',
  (page) => {
    const broken = matches(read(page), /\]\((?!https:)([^)]+)\)/g).filter((link) => {
      const [file, anchor] = link.split('#');
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  },
);

test('the README lists every page', () => {
  expect(DOCS.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

test('the config page names every key', () => {
  expectNamed('docs/reference/config.md', keysIn(configJsonSchema()));
});

test('the posture page gives every built-in action its floor', () => {
  const rows = read('docs/reference/posture.md').split('\n');
  const undocumented = BUILT_IN_INTENTS.filter(
    ({ action, floor }) => !rows.some((row) => row.includes(`\`${action}\``) && row.includes(floor)),
  );
  expect(undocumented).toEqual([]);
});

test('the HTTP page names every metric', async () => {
  const rig = await Rig.start();
  const metrics = await (await fetch(`${rig.adminUrl}/metrics`)).text();
  expectNamed('docs/reference/http-api.md', matches(metrics, /^# TYPE cortexgate_(\w+)/gm));
});

test('the architecture page draws every layer, in the order that the linter enforces', () => {
  const drawn = matches(read('docs/architecture.md'), /^ {2}(\w+)\/ /gm);
  expect(drawn).toEqual(Object.keys(LAYERS));
  expect(drawn.toSorted()).toEqual(readdirSync(join(ROOT, 'src')).sort());
});

test('the architecture page draws the stages that admit() uses', () => {
  const drawn = matches(read('docs/architecture.md'), /stages\/(\w+)\.ts/g);
  expect(drawn.toSorted()).toEqual(matches(read('src/admission/admit.ts'), /stages\/(\w+)\.js/g).sort());
  expect(drawn).toHaveLength(4);
});
