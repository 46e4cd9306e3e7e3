import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const FILL = `
  import { freeHeapBytes } from ${JSON.stringify(new URL('../../src/core/heap.ts', import.meta.url).href)};
  const kept = [];
  while (freeHeapBytes() > 0) kept.push(new Array(2 ** 17).fill(0.5));
  console.log(kept.length);
`;

test.each([
  ['on the command line', ['--max-old-space-size=96'], ''],
  ['in NODE_OPTIONS', [], '--max_old_space_size=96'],
  ['in both', ['--max-old-space-size=96'], '--max-old-space-size=4000'],
])('a heap whose size is set %s is seen to be full before V8 ends the process', (_where, flags, NODE_OPTIONS) => {
  const args = [...flags, '--max-semi-space-size=64', '--import', 'tsx', '--input-type=module', '--eval', FILL];
  const { status, stdout } = spawnSync(process.execPath, args, { env: { ...process.env, NODE_OPTIONS } });
  expect(status).toBe(0);
  const keptMiB = Number(stdout);
  expect(keptMiB).toBeGreaterThan(32);
  expect(keptMiB).toBeLessThan(96);
});
