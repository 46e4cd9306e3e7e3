import { spawnSync } from 'node:child_process';
import type { ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { mcpPolicy, post, signAs, toolCall } from '../protocols/support.js';
import { Actor, planner, worker } from '../support/actors.js';
import { BIN, PUSH, Rig } from '../support/rig.js';
import { HEAP_FLAG, LIMIT_MIB, peakResidentMiB, PRLIMIT_FLAGS, REPORTED_LIMIT, spawnLimited } from './memory-limit.js';
import { Caller, expectRecovered, MIB, outcomeOf, report, resourceUsage, sized, Tally } from './support.js';

const SLOWLY = { timeout: 120_000, interval: 100 };
const NO_TIMEOUT = 0;

function openRoutes({ policy, limits }) {
  policy.intents.browse = {};
  policy.routes.push({ path: '/buffered', action: 'browse' }, { path: '/streamed', action: 'browse', stream: true });
  limits.body_timeout = 300;
}

/**
 * Opens connections that each send `request()` and read nothing. With `arrived`, each batch waits for the last to reach
 * the agent, so that no proof grows stale on a slow machine.
 */
async function openMany(rig: Rig, count: number, request: () => (string | Buffer)[], arrived?: () => number) {
  const sockets: Socket[] = [];
  const closeAll = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(closeAll);
  while (sockets.length < count) {
    const socket = connect(Number(new URL(rig.url).port), '127.0.0.1').on('error', () => undefined);
    sockets.push(socket.pause());
    for (const part of request()) socket.write(part);
    if (sockets.length % 50 === 0) await (arrived ? expect.poll(arrived, SLOWLY).toBe(sockets.length) : sleep(50));
  }
  return closeAll;
}

function head(method: string, path: string, fields = {}) {
  const lines = Object.entries({ host: '127.0.0.1', ...planner.jis(), ...fields }).map((field) => field.join(': '));
  return `${method} ${path} HTTP/1.1\r\n${lines.join('\r\n')}\r\n\r\n`;
}

/** Has the agent read each request, keep nothing of it, and pass its response to `respond`. I-Poll is answered at once. */
function agentDoes(rig: Rig, respond: (response: ServerResponse) => unknown) {
  rig.agent.server.removeAllListeners('request').on('request', (request, response) => {
    request.resume().once('end', () => (request.url === PUSH ? response.end() : respond(response)));
  });
}

async function expectSurvived(rig: Rig, title: string, figures = {}) {
  report(title, { ...figures, peakResidentMiB: peakResidentMiB(rig) });
  expect(peakResidentMiB(rig)).toBeLessThan(LIMIT_MIB);
  await expectRecovered(rig);
}

test.each(['/buffered', '/streamed'])('2,500 callers stop reading their responses on %s', async (path) => {
  const rig = await spawnLimited(openRoutes);
  const download = Buffer.alloc(32 * MIB);
  let begun = 0;
  agentDoes(rig, (response) => (begun++, response.end(download)));
  const closeAll = await openMany(
    rig,
    2500,
    () => [head('GET', path)],
    () => begun,
  );
  await expect.poll(async () => (await resourceUsage(rig)).connections, SLOWLY).toBeLessThanOrEqual(512);
  expect(rig.logs.map(({ msg }) => msg)).toContainEqual(expect.stringContaining('cut stalled connections'));
  const read = await fetch(rig.url + path, { headers: planner.jis() });
  expect((await read.arrayBuffer()).byteLength).toBe(download.length);
  closeAll();
  await expectSurvived(rig, `stalled readers on ${path}`);
});

test('2,500 callers stream uploads that the agent does not read', async () => {
  const rig = await spawnLimited(openRoutes);
  const upload = Buffer.alloc(32 * MIB);
  let begun = 0;
  rig.agent.server.removeAllListeners('request').on('request', (request, response) => {
    if (request.url === PUSH) response.end();
    else begun++;
  });
  const closeAll = await openMany(
    rig,
    2500,
    () => [head('PUT', '/streamed', { 'content-length': 32 * MIB }), upload],
    () => begun,
  );
  await expect.poll(async () => (await resourceUsage(rig)).connections, SLOWLY).toBeLessThanOrEqual(512);
  expect((await rig.push(planner)).status).toBe(200);
  closeAll();
  rig.agent.server.closeAllConnections();
  await expectSurvived(rig, 'unread uploads');
});

test.each([
  ['have no response yet', () => undefined],
  ['get an event stream', (response) => response.setHeader('content-type', 'text/event-stream').flushHeaders()],
])('1,000 calls with more body than the memory limit %s, and all pass', async (title, begin) => {
  const rig = await spawnLimited(mcpPolicy);
  const waiting: ServerResponse[] = [];
  agentDoes(rig, (response) => (waiting.push(response), begin(response)));
  const [caller, outcomes] = [new Caller(rig.url, 1000, NO_TIMEOUT), new Tally()];
  const body = Buffer.from(toolCall('look', { text: 'x'.repeat(sized(1000, 600) * 1024) }));
  const calls: Promise<void>[] = [];
  while (calls.length < 1000) {
    for (let count = 0; count < 25; count++) {
      const headers = { ...planner.jis(), 'content-type': 'application/json' };
      calls.push(caller.send('POST', '/mcp', headers, body).then((response) => outcomes.add(outcomeOf(response))));
    }
    await expect.poll(() => waiting.length, { interval: 10, timeout: 30_000 }).toBe(calls.length);
  }
  await expect.poll(() => resourceUsage(rig)).toMatchObject({ requestsInFlight: 1000, bytesInFlight: 0 });
  for (const response of waiting) response.end();
  await Promise.all(calls);
  expect(outcomes.counts).toEqual({ 200: 1000 });
  await expectSurvived(rig, `large calls that ${title}`);
});

test("1,000 of the agent's own calls with more body than the memory limit wait for a peer, and all pass", async () => {
  const rig = await spawnLimited((config, rig) => signAs(worker, config, rig, { planner: rig.agent.url }));
  const waiting: ServerResponse[] = [];
  agentDoes(rig, (response) => waiting.push(response));
  const { outboundUrl } = rig.logs.find(({ msg }) => msg === 'ready');
  const [caller, outcomes] = [new Caller(outboundUrl, 1000, NO_TIMEOUT), new Tally()];
  const body = Buffer.alloc(sized(1000, 600) * 1024);
  const calls: Promise<void>[] = [];
  while (calls.length < 1000) {
    for (let count = 0; count < 25; count++)
      calls.push(
        caller.send('POST', '/peers/planner/x', {}, body).then((response) => outcomes.add(outcomeOf(response))),
      );
    await expect.poll(() => waiting.length, { interval: 10, timeout: 30_000 }).toBe(calls.length);
  }
  for (const response of waiting) response.end();
  await Promise.all(calls);
  expect(outcomes.counts).toEqual({ 200: 1000 });
  await expectSurvived(rig, 'large outbound calls');
});

test('stalled, unsigned uploads make room for proven callers', async () => {
  const rig = await spawnLimited(openRoutes);
  const almost = Buffer.alloc(MIB - 1);
  const start = `POST ${PUSH} HTTP/1.1\r\nHost: a\r\nContent-Length: ${MIB}\r\n\r\n`;
  for (let round = 0; round < 10; round++) {
    await openMany(rig, 64, () => [start, almost]);
    await expect.poll(async () => (await resourceUsage(rig)).bytesInFlight).toBe(64 * almost.length);
    expect((await rig.push(planner, { content: 'x'.repeat(MIB - 1000) })).status).toBe(200);
  }
  await rig.reconfigure(({ limits }) => (limits.bytes_in_flight = '1KiB'));
  expect((await rig.push(planner)).status).toBe(200);
  await expectSurvived(rig, 'stalled uploads');
});

test('held calls that wait leave room for admitted ones', async () => {
  const rig = await spawnLimited((config) => (mcpPolicy(config), (config.limits.hold_wait = 300)));
  const text = 'x'.repeat(MIB - 1000);
  let told = 0;
  const calls: Promise<unknown>[] = [];
  for (let index = 1; index <= 70; index++) {
    calls.push(post(rig, toolCall('refund', { index, text })).then(() => told++));
    await expect.poll(() => rig.metric('cortexgate_holds_pending'), { interval: 10 }).toBe(index);
  }
  await expect.poll(() => told).toBe(70 - 32);
  expect((await post(rig, toolCall('look', { text }))).headers['cortex-decision']).toBe('admit');
  expect(await rig.stop()).toBe(0);
  await Promise.all(calls);
});

test('calls that would fill the heap get a 503, until it has room again', async () => {
  const rig = await spawnLimited(openRoutes);
  const waiting: ServerResponse[] = [];
  agentDoes(rig, (response) => waiting.push(response));
  Object.assign(rig.agent.server, { maxHeadersCount: 0 });
  // Each header costs the gateway far more than its few bytes.
  const fields = Object.fromEntries(Array.from({ length: 900 }, (_, index) => [`x-${index}`, `v${index}`]));
  const closers: (() => void)[] = [];
  let probe = await rig.push(planner);
  while (probe.status === 200 && closers.length < 100) {
    closers.push(await openMany(rig, 50, () => [head('GET', '/buffered', fields)]));
    probe = await rig.push(planner);
  }
  expect(probe.json).toMatchObject({ code: 'unavailable', reason: expect.stringContaining('short of memory') });
  closers.push(await openMany(rig, 1500, () => [head('GET', '/buffered', fields)]));
  expect((await rig.admin('GET', '/me')).status).toBe(200);
  for (const close of closers) close();
  await expect.poll(async () => (await rig.push(planner)).status, SLOWLY).toBe(200);
  await expectSurvived(rig, 'a full heap', { admitted: waiting.length });
});

function addActors(count: number, entry: object = {}) {
  return ({ actors }) => {
    for (let index = 0; index < count; index++)
      actors[`a${index}.aint`] = { public_key: new Actor(`a${index}.aint`).publicKey, ...entry };
  };
}

test('100,000 actors and 1,000 routes are loaded within the limit, at a reload and at the start', async () => {
  const rig = await (await Rig.prepare()).spawn([REPORTED_LIMIT]);
  // A reload is refused until Node.js has given back the memory of the one before.
  const reloaded = () => expect.poll(() => rig.admin('POST', '/reload'), { ...SLOWLY, interval: 10_000 });
  const routes = Array.from({ length: 1000 }, (_, index) => ({ path: `/tools/${index}`, action: 'ipoll_push' }));
  await rig.reconfigure((config) => {
    addActors(100_000, { relation: { intents: ['*'] } })(config);
    config.policy.routes = routes;
  });
  rig.write(({ actors }) => (actors['a99999.aint'].public_key = 'mistyped'));
  await reloaded().toMatchObject({ text: expect.stringMatching(/yaml:\d{6}: actors.a99999.aint.public_key/) });
  rig.write(({ actors }) => delete actors['a99999.aint']);
  await reloaded().toMatchObject({ status: 200 });
  await expectSurvived(rig, 'reloads of 100,000 actors');
  await rig.stop();
  await expectSurvived(await rig.spawn([REPORTED_LIMIT]), 'a start with 100,000 actors');
});

test('a config that is too large for the memory is refused, at a reload, at the start and by a command', async () => {
  const rig = await spawnLimited();
  rig.write(addActors(200_000, { relation: { intents: ['*'] } }));
  expect((await rig.admin('POST', '/reload')).text).toContain('not enough memory');
  await expectSurvived(rig, 'a large config');
  for (const command of [
    ['serve', '--config'],
    ['policy', 'validate'],
  ]) {
    const limited = [...PRLIMIT_FLAGS, process.execPath, HEAP_FLAG, BIN, ...command, rig.configFile];
    const { status, stderr } = spawnSync('prlimit', limited, { encoding: 'utf8', timeout: 60_000 });
    expect([status !== null && status > 0, stderr]).toEqual([true, expect.stringMatching(/^.*not enough memory.*\n$/)]);
  }
});
