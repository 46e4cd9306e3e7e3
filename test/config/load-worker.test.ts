import { execFile } from 'node:child_process';
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/files.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** Only the worker parses a large config, so this message shows that the worker ran. */
const PROBLEM = 'cortexgate.yaml:3: surprise: unknown key';

/** A package with only these parts, so that a worker can find no other version of the code. */
function packageWith(...parts: string[]) {
  const folder = scratchFolder();
  for (const part of ['package.json', ...parts]) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const config = `name: worker\nupstream: http://127.0.0.1:8000\nsurprise: 1\n# ${'x'.repeat(20_000)}\n`;
  writeFileSync(join(folder, 'cortexgate.yaml'), config);
  return folder;
}

const runNode = (cwd, ...args: string[]) => promisify(execFile)(process.execPath, args, { cwd });

test('under vitest, the config worker runs the source', async () => {
  const folder = packageWith('src');
  const { loadConfig } = await import(join(folder, 'src/config/load-config.ts'));
  await expect(loadConfig(join(folder, 'cortexgate.yaml'))).rejects.toThrow(PROBLEM);
});

test('under tsx, the config worker runs the source', async () => {
  await expect(runNode(packageWith('src'), '--import', 'tsx', 'src/cli/main.ts', 'serve')).rejects.toThrow(PROBLEM);
});

test("in the compiler's output, the config worker runs that output", async () => {
  const folder = packageWith(
    ...['config', 'core', 'expressions', 'network', 'policy', 'proof', 'protocols'].map((layer) => `dist/${layer}`),
  );
  const script = "import { loadConfig } from './dist/config/load-config.js'; await loadConfig('cortexgate.yaml');";
  writeFileSync(join(folder, 'load.js'), script);
  await expect(runNode(folder, 'load.js')).rejects.toThrow(PROBLEM);
});

test('in the bundled command line, the config worker runs the bundle', async () => {
  const folder = packageWith('dist/cli/main.js', 'dist/chunks');
  await expect(runNode(folder, 'dist/cli/main.js', 'serve')).rejects.toThrow(PROBLEM);
});
