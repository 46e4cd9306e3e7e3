import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { planner } from '../support/actors.js';
import { raw } from '../support/http.js';
import { PUSH } from '../support/rig.js';
import { expectRecovered, MIB, outcomeOf, sized, spawnCapped, Tally, vitals, watch } from './support.js';

const SENDERS = sized(5000, 1500);
const POST = `POST ${PUSH} HTTP/1.1\r\nHost: a\r\n`;

/** Connections that each send an opening, and then one more byte a second, for as long as they are let. */
async function slowSenders(origin: string, count: number, openings: (string | Buffer)[]) {
  const [open, endings] = [new Set<Socket>(), new Tally()];
  const talking = new Set<Socket>();
  const drip = setInterval(() => talking.forEach((socket) => socket.writable && socket.write('x')), 1000);
  const leave = () => (clearInterval(drip), open.forEach((socket) => socket.destroy()));
  onTestFinished(leave);
  for (let index = 0; index < count; index++) {
    const socket = connect(Number(new URL(origin).port), '127.0.0.1');
    const opening = openings[index % openings.length]!;
    let heard = '';
    open.add(socket);
    if (opening.length > 0) talking.add(socket);
    socket.write(opening);
    socket.on('data', (chunk) => (heard += chunk.toString())).on('error', () => undefined);
    socket.on('close', () => {
      open.delete(socket);
      talking.delete(socket);
      endings.add(/"code":"(\w+)"/.exec(heard)?.[1] ?? 'closed');
    });
    if (index % 50 === 49) await sleep(10);
  }
  return { open, endings, leave };
}

const OPENINGS = ['', `${POST}X-Slow: `, `${POST}Content-Length: 100000\r\n\r\n{`];

test(`${SENDERS} slow senders keep nobody waiting, and are sent away in time`, async () => {
  const rig = await spawnCapped(({ limits }) =>
    Object.assign(limits, sized({}, { headers_timeout: 5, body_timeout: 5 })),
  );
  const finish = watch(rig, 'slow senders');
  const { open, endings } = await slowSenders(rig.url, SENDERS, OPENINGS);
  await expect.poll(() => open.size, { timeout: 90_000 }).toBe(0);
  await finish({ endings: endings.counts });
  expect(endings.counts).toEqual({ request_timeout: SENDERS });
  await expectRecovered(rig);
});

test('with far more slow senders than connections, an honest caller is told to come back', async () => {
  const connections = sized(10_000, 200);
  const rig = await spawnCapped(({ limits }) =>
    Object.assign(limits, { connections, headers_timeout: 300, body_timeout: 300 }),
  );
  const { leave } = await slowSenders(rig.url, connections + 1000, OPENINGS.slice(0, 2));
  await expect.poll(async () => (await vitals(rig)).connections, { timeout: 60_000 }).toBeGreaterThan(connections);
  const finish = watch(rig, 'too many slow senders', ['503 unavailable']);
  await sleep(sized(10_000, 1000));
  await finish();
  expect((await vitals(rig)).connections).toBeLessThan(connections + 300);
  leave();
  await expect.poll(async () => (await vitals(rig)).connections).toBe(0);
  await expectRecovered(rig);
});

test('slow senders on the admin port stop neither a probe nor a revocation', async () => {
  const rig = await spawnCapped(({ limits }) => Object.assign(limits, { headers_timeout: 300, body_timeout: 300 }));
  const { leave } = await slowSenders(rig.adminUrl, 2000, OPENINGS.slice(0, 2));
  const finish = watch(rig, 'slow senders on the admin port');
  await sleep(sized(5000, 1000));
  expect(outcomeOf(await rig.admin('POST', '/revoke', { agent: 'stranger' }))).toBe('200');
  await finish();
  leave();
  await expectRecovered(rig);
});

test('large bodies that never end take no more than bytes_in_flight', async () => {
  const rig = await spawnCapped(({ limits }) => (limits.body_timeout = sized(30, 5)));
  const finish = watch(rig, 'unfinished bodies', ['200', '503 unavailable']);
  const almost = Buffer.concat([Buffer.from(`${POST}Content-Length: ${MIB}\r\n\r\n`), Buffer.alloc(MIB - 1000)]);
  const { open, endings } = await slowSenders(rig.url, sized(1000, 200), [almost]);
  let most = 0;
  const stillOpen = async () => ((most = Math.max(most, (await vitals(rig)).bytesInFlight)), open.size);
  await expect.poll(stillOpen, { timeout: 90_000, interval: 100 }).toBe(0);
  await finish({ endings: endings.counts, mostBytesInFlight: most });
  expect(most).toBeGreaterThan(32 * MIB);
  expect(most).toBeLessThanOrEqual(64 * MIB);
  await expectRecovered(rig);
});

test('bodies that come a byte to a chunk cost no more memory than their size', async () => {
  const rig = await spawnCapped(({ limits }) => (limits.body_timeout = 300));
  const finish = watch(rig, 'one-byte chunks');
  const send = () => {
    const proof = Object.entries(planner.jis()).map(([name, value]) => `${name}: ${value}\r\n`);
    const message = '{"to_agent":"worker"}';
    const chunks = `${'1\r\n \r\n'.repeat(MIB - message.length)}${message.length.toString(16)}\r\n${message}\r\n0\r\n\r\n`;
    return raw(rig.url, `${POST}${proof.join('')}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n${chunks}`);
  };
  const answers = await Promise.all(Array.from({ length: sized(4, 1) }, send));
  await finish();
  for (const answer of answers) expect(answer).toMatch(/^HTTP\/1.1 200/);
  const whole = rig.agent.received.filter(({ body }) => body === '{"to_agent":"worker"}'.padStart(MIB));
  expect(whole).toHaveLength(answers.length);
  await expectRecovered(rig);
});
