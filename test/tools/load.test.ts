import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { requireName } from '../../src/core/names.js';
import { type Load, LoadGenerator } from '../../src/tools/load/generator.js';
import { PUSH_PATH, signBeforehand, signedRequests } from '../../src/tools/load/workload.js';
import { parseKeyFile } from '../../src/proof/key-file.js';
import { SCHEME_NAMES, type SchemeName } from '../../src/proof/registry.js';
import { planner, stranger, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';

function requestsOf(actor, scheme: SchemeName = 'rfc9421') {
  const [sender, name] = [parseKeyFile(JSON.stringify(actor.keyFile)), requireName(worker.name)];
  const traffic = { sender: () => sender, path: () => PUSH_PATH, recipient: name, gateway: name };
  return signedRequests({ ...traffic, scheme, bodyBytes: 200 });
}

function loadOf(requests, count, changes: Partial<Load> = {}): Load {
  const workload = signBeforehand(requests, count);
  return { workload, expected: { decision: 'admit' }, rate: 'saturation', seconds: 30, ...changes };
}

function generatorFor(url, connections = 4) {
  const generator = new LoadGenerator({ url, connections, timeout: 30 });
  onTestFinished(() => generator.close());
  return generator;
}

async function serve(handle) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

test.each(SCHEME_NAMES)('each %s request has its own proof, which the gateway accepts only once', async (scheme) => {
  const generator = generatorFor((await Rig.start()).url);
  const load = loadOf(requestsOf(planner, scheme), 20);
  expect((await generator.run(load)).requests).toBe(20);
  await expect(generator.run(load)).rejects.toMatchObject({ counts: new Map([['401 reject replayed_proof', 4]]) });
});

test('a body has the size that was asked for', () => {
  expect(requestsOf(planner).next().value.body).toHaveLength(200);
});

test('runs at a fixed rate accumulate in one tally, and no request is sent before it is due', async () => {
  const generator = generatorFor((await Rig.start()).url);
  const load = () => loadOf(requestsOf(planner), 30, { rate: 100, seconds: 0.2 });
  const tally = await generator.run(load(), await generator.run(load()));
  expect(tally.result().latency.count).toBe(40);
  expect(tally.seconds).toBeGreaterThanOrEqual(0.38);
});

test('the first unexpected response ends the run', async () => {
  const generator = generatorFor((await Rig.start()).url, 1);
  const failure = { counts: new Map([['202 hold', 1]]) };
  await expect(generator.run(loadOf(requestsOf(stranger), 50))).rejects.toMatchObject(failure);
});

test("an agent's error fails the run, though the request was admitted", async () => {
  const url = await serve((_request, response) => response.writeHead(500, { 'cortex-decision': 'admit' }).end());
  await expect(generatorFor(url).run(loadOf(requestsOf(planner), 1))).rejects.toThrow('1 × 500 admit');
});

test('a run does not start if its proofs would go stale before it ends', async () => {
  const generator = generatorFor((await Rig.start()).url);
  await expect(generator.run(loadOf(requestsOf(planner), 1, { seconds: 121 }))).rejects.toThrow('stale');
});

test('an abort signal ends a run with an endless workload', async () => {
  const finished = new AbortController();
  let responses = 0;
  const url = await serve((_request, response) => {
    if (++responses === 5) finished.abort();
    response.end();
  });
  const workload = { requests: requestsOf(planner), freshUntil: Infinity };
  const load = { workload, expected: {}, rate: 100, seconds: 3600, signal: finished.signal };
  expect((await generatorFor(url).run(load)).requests).toBe(responses);
});

test('one stall counts against every request that was due meanwhile', async () => {
  let responses = 0;
  const url = await serve((_request, response) => setTimeout(() => response.end(), responses++ === 0 ? 300 : 0));
  const tally = await generatorFor(url, 1).run(loadOf(requestsOf(planner), 20, { rate: 200, expected: {} }));
  expect(tally.result().latency.p50).toBeGreaterThan(190_000);
});

test('a generator that falls behind its schedule reports generatorLimited', async () => {
  const url = await serve((_request, response) => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    response.end();
  });
  const tally = await generatorFor(url).run(loadOf(requestsOf(planner), 20, { rate: 100, expected: {} }));
  expect(tally.result().generatorLimited).toBe(true);
});
