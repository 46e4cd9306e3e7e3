import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { planner } from '../support/actors.js';
import { raw } from '../support/http.js';
import { PUSH } from '../support/rig.js';
import { expectRecovered, MIB, outcomeOf, sized, spawnCapped, Tally, resourceUsage, monitorHealth } from './support.js';

const SENDERS = sized(5000, 1500);
const POST = `POST ${PUSH} HTTP/1.1\r\nHost: a\r\n`;

/** Opens connections that each send the start of a request, and then one byte a second until they are closed. */
async function slowSenders(origin: string, count: number, prefixes: (string | Buffer)[]) {
  const [open, outcomes] = [new Set<Socket>(), new Tally()];
  const sending = new Set<Socket>();
  const timer = setInterval(() => sending.forEach((socket) => socket.writable && socket.write('x')), 1000);
  const closeAll = () => (clearInterval(timer), open.forEach((socket) => socket.destroy()));
  onTestFinished(closeAll);
  for (let index = 0; index < count; index++) {
    const socket = connect(Number(new URL(origin).port), '127.0.0.1');
    const prefix = prefixes[index % prefixes.length]!;
    let received = '';
    open.add(socket);
    if (prefix.length > 0) sending.add(socket);
    socket.write(prefix);
    socket.on('data', (chunk) => (received += chunk.toString())).on('error', () => undefined);
    socket.on('close', () => {
      open.delete(socket);
      sending.delete(socket);
      outcomes.add(/"code":"(\w+)"/.exec(received)?.[1] ?? 'closed');
    });
    if (index % 50 === 49) await sleep(10);
  }
  return { open, outcomes, closeAll };
}

const REQUEST_PREFIXES = ['', `${POST}X-Slow: `, `${POST}Content-Length: 100000\r\n\r\n{`];

test(`${SENDERS} slow senders do not block other callers, and are timed out`, async () => {
  const rig = await spawnCapped(({ limits }) =>
    Object.assign(limits, sized({}, { headers_timeout: 5, body_timeout: 5 })),
  );
  const finish = monitorHealth(rig, 'slow senders');
  const { open, outcomes } = await slowSenders(rig.url, SENDERS, REQUEST_PREFIXES);
  await expect.poll(() => open.size, { timeout: 90_000 }).toBe(0);
  await finish({ outcomes: outcomes.counts });
  expect(outcomes.counts).toEqual({ request_timeout: SENDERS });
  await expectRecovered(rig);
});

test('with far more slow senders than connections, an honest caller gets a 503', async () => {
  const connections = sized(10_000, 200);
  const rig = await spawnCapped(({ limits }) =>
    Object.assign(limits, { connections, headers_timeout: 300, body_timeout: 300 }),
  );
  const { closeAll } = await slowSenders(rig.url, connections + 1000, REQUEST_PREFIXES.slice(0, 2));
  await expect
    .poll(async () => (await resourceUsage(rig)).connections, { timeout: 60_000 })
    .toBeGreaterThan(connections);
  const finish = monitorHealth(rig, 'too many slow senders', ['503 unavailable']);
  await sleep(sized(10_000, 1000));
  await finish();
  expect((await resourceUsage(rig)).connections).toBeLessThan(connections + 300);
  closeAll();
  await expect.poll(async () => (await resourceUsage(rig)).connections).toBe(0);
  await expectRecovered(rig);
});

test('slow senders on the admin port stop neither a probe nor a revocation', async () => {
  const rig = await spawnCapped(({ limits }) => Object.assign(limits, { headers_timeout: 300, body_timeout: 300 }));
  const { closeAll } = await slowSenders(rig.adminUrl, 2000, REQUEST_PREFIXES.slice(0, 2));
  const finish = monitorHealth(rig, 'slow senders on the admin port');
  await sleep(sized(5000, 1000));
  expect(outcomeOf(await rig.admin('POST', '/revoke', { agent: 'stranger' }))).toBe('200');
  await finish();
  closeAll();
  await expectRecovered(rig);
});

test('large bodies that never end take no more than bytes_in_flight', async () => {
  const rig = await spawnCapped(({ limits }) => (limits.body_timeout = sized(30, 5)));
  const finish = monitorHealth(rig, 'unfinished bodies');
  const almost = Buffer.concat([Buffer.from(`${POST}Content-Length: ${MIB}\r\n\r\n`), Buffer.alloc(MIB - 1000)]);
  const { open, outcomes } = await slowSenders(rig.url, sized(1000, 200), [almost]);
  let peak = 0;
  const stillOpen = async () => ((peak = Math.max(peak, (await resourceUsage(rig)).bytesInFlight)), open.size);
  await expect.poll(stillOpen, { timeout: 90_000, interval: 100 }).toBe(0);
  await finish({ outcomes: outcomes.counts, peakBytesInFlight: peak });
  expect(peak).toBeGreaterThan(32 * MIB);
  expect(peak).toBeLessThanOrEqual(64 * MIB);
  await expectRecovered(rig);
});

test('bodies sent in one-byte chunks cost no more memory than their size', async () => {
  const rig = await spawnCapped(({ limits }) => (limits.body_timeout = 300));
  const finish = monitorHealth(rig, 'one-byte chunks');
  const send = () => {
    const proof = Object.entries(planner.jis()).map(([name, value]) => `${name}: ${value}\r\n`);
    const message = '{"to_agent":"worker"}';
    const chunks = `${'1\r\n \r\n'.repeat(MIB - message.length)}${message.length.toString(16)}\r\n${message}\r\n0\r\n\r\n`;
    return raw(rig.url, `${POST}${proof.join('')}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n${chunks}`);
  };
  const responses = await Promise.all(Array.from({ length: sized(4, 1) }, send));
  await finish();
  for (const response of responses) expect(response).toMatch(/^HTTP\/1.1 200/);
  const whole = rig.agent.received.filter(({ body }) => body === '{"to_agent":"worker"}'.padStart(MIB));
  expect(whole).toHaveLength(responses.length);
  await expectRecovered(rig);
});
