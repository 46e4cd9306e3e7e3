import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { limitsSchema } from '../../src/config/limits-schema.js';
import { listSegments } from '../../src/receipts/segments.js';
import { approve, mcpPolicy, post, waitForOneHold, toolCall } from '../protocols/support.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { retryIfSlowerThan } from '../support/clock.js';
import { raw } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, type Rig } from '../support/rig.js';
import { Caller, MIB, MAX_RESIDENT_MIB, sized, spawnCapped, resourceUsage } from './support.js';

const TASK = { poll_type: 'TASK' };
const INITIALIZE = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize' });
const POST = `POST ${PUSH} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n`;
const others = ['one', 'two'].map((name) => new Actor(`${name}.aint`));

const times = <T>(count, make: (index) => T) => Array.from({ length: count }, (_, index) => make(index));
const sizedMessage = (bytes) => ({ content: 'x'.repeat(bytes - messageFrom(planner, { content: '' }).length) });
const nested = (depth) => ({ content: JSON.parse('['.repeat(depth - 1) + ']'.repeat(depth - 1)) });

/** Returns the result of `work`, and checks that it took at least this many seconds. */
async function notBefore<T>(seconds: number, work: () => Promise<T>) {
  const started = performance.now();
  const result = await work();
  expect(performance.now() - started).toBeGreaterThan(seconds * 1000 - 50);
  return result;
}

function openSocket(rig: Rig) {
  const socket = connect(Number(new URL(rig.url).port), '127.0.0.1').on('error', () => undefined);
  onTestFinished(() => void socket.destroy());
  return socket;
}

/** Checks that `capacity` requests are held, and that the next one is refused. */
const checkHoldLimit = (capacity, send) => async (rig: Rig) => {
  const caller = new Caller(rig.url);
  const responses = await Promise.all(times(capacity, (index) => send(caller, index)));
  expect(responses.filter(({ status }) => status === 202)).toHaveLength(capacity);
  expectRefused(rig, await send(caller, capacity), 'too_many_holds');
};

const openSession = async (rig: Rig, actor = planner) =>
  (await post(rig, INITIALIZE, {}, actor)).headers['mcp-session-id'];
const useSession = async (rig: Rig, id) => (await post(rig, toolCall('look'), { 'mcp-session-id': id })).status;

async function rejectedHold(rig: Rig) {
  const { id } = (await rig.push(stranger)).json;
  expect((await rig.admin('POST', `/holds/${id}/reject`)).json.status).toBe('rejected');
  return async () => (await rig.admin('GET', `/holds/${id}`)).status;
}

/** For each limit: the value to test it at (undefined for its default), and the check. */
const CASES: Record<string, [value: unknown, check: (rig: Rig) => Promise<void>]> = {
  body: [
    undefined,
    async (rig) => {
      const refused = await rig.push(planner, sizedMessage(MIB + 1));
      expectRefused(rig, refused, 'too_large');
      expect(refused.json.reason).toContain(String(MIB));
      expect(await raw(rig.url, `${POST}Content-Length: ${2 ** 40}\r\n\r\n`)).toContain('too_large');
      expect((await rig.push(planner, sizedMessage(MIB))).status).toBe(200);
    },
  ],
  headers: [
    undefined,
    async (rig) => {
      // Node counts the target, names and values, and not what separates them.
      const counted = '/health' + 'Host' + 'a' + 'Connection' + 'close' + 'X-Long';
      const get = (bytes) =>
        raw(
          rig.url,
          `GET /health HTTP/1.1\r\nHost:a\r\nConnection:close\r\nX-Long:${'x'.repeat(bytes - counted.length)}\r\n\r\n`,
        );
      expect(await get(16_385)).toMatch(/too_large.*16384/);
      expect(rig.agent.received).toEqual([]);
      expect(await get(16_383)).toContain('cortex-decision: admit');
    },
  ],
  json_depth: [
    undefined,
    async (rig) => {
      const refused = await rig.push(planner, nested(65));
      expectRefused(rig, refused, 'bad_request');
      expect(refused.json.reason).toContain('64');
      expectRefused(rig, await rig.send('POST', PUSH, planner.jis(), `{"a":${'['.repeat(MIB - 5)}`), 'bad_request');
      expect((await rig.push(planner, nested(64))).status).toBe(200);
    },
  ],
  headers_timeout: [
    sized(undefined, 1),
    async (rig) => expect(await notBefore(sized(10, 1), () => raw(rig.url, POST))).toContain('request_timeout'),
  ],
  body_timeout: [
    sized(undefined, 1),
    async (rig) => {
      const response = await notBefore(sized(30, 1), () => raw(rig.url, `${POST}Content-Length: 2\r\n\r\n{`));
      expect(response).toContain(`within ${sized(30, 1)} s`);
    },
  ],
  idle_timeout: [
    1,
    async (rig) =>
      expect(await notBefore(1, () => raw(rig.url, 'GET /health HTTP/1.1\r\nHost: a\r\n\r\n'))).toContain('200 OK'),
  ],
  upstream_timeout: [
    2,
    async (rig) => {
      rig.agent.respond = (_request, response) => setTimeout(() => response.end(), 500);
      expect((await retryIfSlowerThan(1.5, () => rig.push(planner))).status).toBe(200);
      rig.agent.respond = () => undefined;
      // undici's timers tick twice a second.
      expect((await notBefore(1.5, () => rig.push(planner))).json.code).toBe('upstream_timeout');
    },
  ],
  drain_timeout: [
    1,
    async (rig) => {
      rig.agent.respond = () => undefined;
      const waiting = rig.push(planner);
      await expect.poll(() => rig.agent.received).toHaveLength(1);
      expect(await notBefore(1, () => rig.stop())).toBe(0);
      expect((await waiting).json.code).toBe('upstream_timeout');
      await rig.spawn();
    },
  ],
  connections: [
    sized(undefined, 100),
    async (rig) => {
      const allButOne = sized(10_000, 100) - 1;
      await rig.reconfigure(({ limits }) => (limits.headers_timeout = 300));
      for (let count = 0; count < allButOne; count++) await once(openSocket(rig), 'connect');
      await expect.poll(async () => (await resourceUsage(rig)).connections).toBe(allButOne);
      expect((await rig.push(planner)).status).toBe(200);
      await expect.poll(async () => (await resourceUsage(rig)).connections).toBe(allButOne);
      await once(openSocket(rig), 'connect');
      expectRefused(rig, await rig.push(planner), 'unavailable', 1);
    },
  ],
  bytes_in_flight: [
    undefined,
    async (rig) => {
      await rig.reconfigure(({ limits }) => (limits.body_timeout = 300));
      for (let count = 0; count < 64; count++)
        openSocket(rig).write(`${POST}Content-Length: ${MIB}\r\n\r\n${' '.repeat(MIB - 10)}`);
      await expect.poll(async () => (await resourceUsage(rig)).bytesInFlight).toBe(64 * MIB - 640);
      for (const [size, uploadsLeft] of [
        [640, 64],
        [641, 63],
      ] as const) {
        expect((await rig.push(planner, sizedMessage(size))).status).toBe(200);
        await expect.poll(async () => (await resourceUsage(rig)).bytesInFlight).toBe(uploadsLeft * (MIB - 10));
      }
    },
  ],
  proofs: [
    8,
    async (rig) => {
      // Any actor may use the first half of the limit. One actor may use only half of the rest.
      for (let count = 0; count < 6; count++) expect((await rig.push(planner)).status).toBe(200);
      expectRefused(rig, await rig.push(planner), 'unavailable', 6);
      expect((await rig.push(stranger)).status).toBe(202);
    },
  ],
  hold_ttl: [
    2,
    async (rig) => {
      const id = await notBefore(2, async () => {
        const held = (await rig.push(stranger)).json.id;
        await expect.poll(() => rig.holdStatus(held)).toBe('expired');
        return held;
      });
      expectRefused(rig, await rig.admin('POST', `/holds/${id}/approve`), 'conflict');
    },
  ],
  hold_wait: [
    1,
    async (rig) => {
      const response = await notBefore(1, () => post(rig, toolCall('refund')));
      expect(response.text).toContain(await waitForOneHold(rig));
      expect(rig.agent.received).toEqual([]);
    },
  ],
  pass_ttl: [
    3,
    async (rig) => {
      const callAfter = async (seconds) => {
        await post(rig, toolCall('refund'));
        await approve(rig, await waitForOneHold(rig));
        await sleep(seconds * 1000);
        return (await post(rig, toolCall('refund'))).headers['cortex-decision'];
      };
      expect([await retryIfSlowerThan(3, () => callAfter(0)), await callAfter(3.05)]).toEqual(['admit', 'hold']);
    },
  ],
  mcp_sessions: [
    2,
    async (rig) => {
      expect([await openSession(rig), await openSession(rig, others[0])]).toEqual(['s1', 's2']);
      expect(await post(rig, INITIALIZE, {}, others[1])).toMatchObject({ status: 503 });
    },
  ],
  mcp_sessions_per_actor: [
    2,
    async (rig) => {
      const [first, second] = [await openSession(rig), await openSession(rig)];
      expect(await useSession(rig, first)).toBe(200);
      await openSession(rig);
      expect([await useSession(rig, first), await useSession(rig, second)]).toEqual([404, 200]);
    },
  ],
  mcp_session_ttl: [
    3,
    async (rig) => {
      let id;
      expect(await retryIfSlowerThan(3, async () => useSession(rig, (id = await openSession(rig))))).toBe(200);
      await sleep(3050);
      expect(await useSession(rig, id)).toBe(404);
    },
  ],
  holds: [50, checkHoldLimit(50, (caller, index) => caller.push(others[index % 2], TASK))],
  holds_per_actor: [sized(undefined, 50), checkHoldLimit(sized(1000, 50), (caller) => caller.push(planner, TASK))],
  stranger_holds: [undefined, checkHoldLimit(200, (caller) => caller.push(stranger))],
  hold_bytes: [
    '20MiB',
    checkHoldLimit(20, (caller) => caller.push(planner, { ...TASK, content: 'x'.repeat(MIB - 1000) })),
  ],
  finished_holds: [
    2,
    async (rig) => {
      const reads = [await rejectedHold(rig), await rejectedHold(rig), await rejectedHold(rig)];
      await expect.poll(() => Promise.all(reads.map((read) => read())), { timeout: 30_000 }).toEqual([404, 200, 200]);
    },
  ],
  finished_hold_ttl: [
    3,
    async (rig) => {
      await notBefore(3, async () => expect.poll(await rejectedHold(rig), { timeout: 30_000 }).toBe(404));
    },
  ],
  receipt_bytes: [
    '32KiB',
    async (rig) => {
      for (let count = 0; count < 120; count++) expect((await rig.push(planner)).status).toBe(200);
      await rig.stop();
      const bytes = listSegments(join(rig.folder, 'state/receipts')).map(({ path }) => statSync(path).size);
      // The cap is checked before each batch, and only whole segments are deleted.
      expect(bytes.reduce((sum, size) => sum + size) / 1024).toSatisfy((kib: number) => kib > 24 && kib < 34);
      await rig.spawn();
    },
  ],
  decision_cache: [
    2,
    async (rig) => {
      const hitsAfter = async (...actors) => {
        for (const actor of actors) await rig.push(actor);
        return rig.metric('cortexgate_decision_cache_requests_total', { result: 'hit' });
      };
      const [one, two] = others;
      expect(await hitsAfter(one, two, one, two)).toBe(2);
      expect(await hitsAfter(planner, one)).toBe(2);
    },
  ],
};

/** These limits need a mailbox, a stdio server or a server with tasks, and are tested beside those. */
const TESTED_IN = {
  '../mailbox/contract.ts': ['unread_messages', 'message_bytes', 'message_ttl'],
  '../protocols/mcp-commands.test.ts': ['mcp_processes', 'mcp_processes_per_actor', 'mcp_process_idle'],
  '../protocols/mcp-own-tasks.test.ts': ['task_ttl', 'tasks_per_actor'],
};

test('every limit has a test case', () => {
  const elsewhere = Object.entries(TESTED_IN).flatMap(([file, limits]) =>
    limits.filter((limit) => readFileSync(new URL(file, import.meta.url), 'utf8').includes(limit)),
  );
  expect([...Object.keys(CASES), ...elsewhere].sort()).toEqual(Object.keys(limitsSchema.parse({})).sort());
});

test.each(Object.entries(CASES))('limits.%s', { timeout: 120_000 }, async (limit, [value, check]) => {
  const rig = await spawnCapped((config) => {
    mcpPolicy(config);
    for (const { name, publicKey } of others)
      config.actors[name] = { public_key: publicKey, relation: { intents: ['*'] } };
    config.limits[limit] = value;
  });
  let sessions = 0;
  rig.agent.respond = ({ headers }, response) =>
    response.setHeader('mcp-session-id', headers['mcp-session-id'] ?? `s${++sessions}`).end();
  await check(rig);
  expect((await resourceUsage(rig)).residentMiB).toBeLessThan(MAX_RESIDENT_MIB);
});
