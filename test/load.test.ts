import { createServer } from 'node:http';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { requireName } from '../src/core/names.js';
import { type Load, runLoad } from '../src/load/run-load.js';
import { signPushes } from '../src/load/workload.js';
import { parseKeyFile } from '../src/proof/key-file.js';
import { planner, stranger, worker } from './support/actors.js';
import { Rig } from './support/rig.js';

function loadOf(url, sender, count, changes: Partial<Load> = {}): Load {
  const senders = [parseKeyFile(JSON.stringify(sender.keyFile))];
  const workload = signPushes({ senders, recipient: requireName(worker.name), bodyBytes: 200 }, count);
  const expected = { status: 200, decision: 'admit' } as const;
  return { url, workload, expected, rate: 'saturation', seconds: 30, connections: 4, ...changes };
}

test.each(['saturation', 500] as const)('at the rate %s, every request is sent once', async (rate) => {
  const load = loadOf((await Rig.start()).url, planner, 40, { rate });
  expect((await runLoad(load)).requests).toBe(40);
  await expect(runLoad(load)).rejects.toMatchObject({ counts: new Map([['401 reject replayed_proof', 40]]) });
});

test('a verdict other than the expected one fails the run', async () => {
  const load = loadOf((await Rig.start()).url, stranger, 3);
  await expect(runLoad(load)).rejects.toMatchObject({ counts: new Map([['202 hold', 3]]) });
});

test('a run that would outlast its proofs does not start', async () => {
  const load = loadOf((await Rig.start()).url, planner, 1, { seconds: 121 });
  await expect(runLoad(load)).rejects.toThrow('stale');
});

test('one stall counts against every request that was due meanwhile', async () => {
  let answered = 0;
  const server = createServer((_request, response) => setTimeout(() => response.end(), answered++ === 0 ? 300 : 0));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as any).port}`;
  const { latency } = await runLoad(loadOf(url, planner, 20, { rate: 200, connections: 1, expected: { status: 200 } }));
  expect(latency.p50).toBeGreaterThan(190_000);
});
