import { join } from 'node:path';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planner, stranger, worker } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { Rig } from '../support/rig.js';
import { cliIn, expectOneLine } from './support.js';

async function benchAs(actor, flags: string) {
  const [rig, cli] = [await Rig.start(), cliIn(scratchFolder())];
  writeFileSync(join(cli.folder, 'caller.key.json'), JSON.stringify(actor.keyFile));
  return { rig, ...(await cli.run(`bench --url ${rig.url} --key caller.key.json --to ${worker.name} ${flags}`)) };
}

test.each([
  ['--rate max --count 25 --duration 60s', 25],
  ['--rate 40 --duration 0.5s', 20],
])('%s sends %i messages, and says that they reach the agent', async (flags, count) => {
  const { rig, code, stdout, stderr } = await benchAs(planner, `${flags} --json`);
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('reaches the agent');
  expect(rig.agent.received).toHaveLength(count);
  expect(JSON.parse(stdout)).toMatchObject({ requests: count - 1, latency: { count: count - 1 } });
});

test('a caller without a relation leaves one hold, and gets no figures', async () => {
  const { rig, code, stdout, stderr } = await benchAs(stranger, '--rate max --count 100');
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toContain('got 1 × 202 hold');
  expect(rig.agent.received).toEqual([]);
});

test.each(['--duration 2m', '--count 200001', '--rate 0'])('%s is out of bounds', async (flags) => {
  expectOneLine(await cliIn(scratchFolder()).run(`bench ${flags}`), /above 0, and at most/, 2);
});
