import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LAYERS } from '../scripts/import-rules.js';
import { createProgram } from '../src/cli/program.js';
import { configJsonSchema } from '../src/config/schema.js';
import { loadSnapshot } from '../src/config/snapshot.js';
import { BUILT_IN_INTENTS } from '../src/policy/intent.js';
import { operator, planner } from './support/actors.js';
import { scratchFolder } from './support/files.js';
import { Rig } from './support/rig.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const DOCS = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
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

test.each(['README.md', ...DOCS])('every relative link in %s resolves', (page) => {
  const broken = matches(read(page), /\]\((?!https:)([^)]+)\)/g).filter((link) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README lists every page', () => {
  expect(DOCS.filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});

test('the config page names every key', () => {
  expectNamed('docs/config.md', keysIn(configJsonSchema()));
});

test("the config page's example loads without a warning", () => {
  vi.stubEnv('ROOT_KEY', operator.publicKey).stubEnv('PLANNER_KEY', planner.publicKey);
  onTestFinished(() => void vi.unstubAllEnvs());
  const file = join(scratchFolder(), 'cortexgate.yaml');
  writeFileSync(file, matches(read('docs/config.md'), /```yaml\n(.*?)```/gs)[0]!);
  expect(loadSnapshot(file).warnings).toEqual([]);
});

test('the posture page gives every built-in action its floor', () => {
  const rows = read('docs/posture.md').split('\n');
  const undocumented = BUILT_IN_INTENTS.filter(
    ({ action, floor }) => !rows.some((row) => row.includes(`\`${action}\``) && row.includes(floor)),
  );
  expect(undocumented).toEqual([]);
});

test('the HTTP page names every metric', async () => {
  const rig = await Rig.start();
  const metrics = await (await fetch(`${rig.adminUrl}/metrics`)).text();
  expectNamed('docs/http-api.md', matches(metrics, /^# TYPE cortexgate_(\w+)/gm));
});

test('the command line page names every command', () => {
  const named = new Set(matches(read('docs/cli.md'), /`([\w-]+)[ `]/g));
  const commands = createProgram().commands.map((command) => command.name());
  expect(commands.filter((name) => !named.has(name))).toEqual([]);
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

test("the README's excerpt is what the demo prints", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [join(ROOT, 'dist/cli/main.js'), 'demo']);
  const excerpt = matches(read('README.md'), /```text\n(1\. .*?)```/gs)[0]!;
  const pieces = excerpt.split('[…]').map((piece) => piece.trim());
  expect(pieces.filter((piece) => !stdout.includes(piece))).toEqual([]);
});
