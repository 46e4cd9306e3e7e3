import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { PUSH } from '../support/rig.js';
import { Caller, expectRecovered, MIB, outcomeOf, sized, spawnCapped, Tally } from './support.js';
import { resourceUsage, monitorHealth } from './support.js';

const CALLS = sized(2000, 100);

function every(milliseconds, socket, write: () => void) {
  const timer = setInterval(write, milliseconds);
  socket.once('close', () => clearInterval(timer));
}

/** How the agent misbehaves, and what its caller must get. A truncated response must never look complete. */
const FAULTS: [string, (response) => unknown, RegExp][] = [
  ['hangs', () => undefined, /^504 upstream_timeout$/],
  ['resets', ({ socket }) => socket.resetAndDestroy(), /^502 upstream_unreachable$/],
  ['does not speak HTTP', ({ socket }) => socket.end('hello\r\n\r\n'), /^502 upstream_unreachable$/],
  [
    'sends its headers slowly',
    ({ socket }) => (socket.write('HTTP/1.1 200 OK\r\nX-Slow: '), every(100, socket, () => socket.write('x'))),
    /^504 upstream_timeout$/,
  ],
  [
    'breaks off in its body',
    (response) => response.write('half', () => response.socket.destroy()),
    /^(UND_ERR_SOCKET|ECONNRESET)$/,
  ],
  [
    'sends its body slowly',
    async (response) => {
      for (const piece of '{"a":1}') await (response.write(piece), sleep(100));
      response.end();
    },
    /^200$/,
  ],
];

async function withFaultyAgent(misbehave, timeout = 3) {
  const rig = await spawnCapped(({ policy, limits }) => {
    policy.intents.work = {};
    policy.routes.push({ path: '/work', action: 'work' });
    limits.upstream_timeout = timeout;
  });
  const behave = rig.agent.respond;
  rig.agent.respond = (request, response) => (request.url === PUSH ? behave(request, response) : misbehave(response));
  return { rig, repair: () => (rig.agent.respond = behave) };
}

test.each(FAULTS)('an agent that %s affects only the calls on which it does so', async (fault, misbehave, expected) => {
  // A short time-out would race the other faults, and on a busy machine fire before them.
  const { rig, repair } = await withFaultyAgent(misbehave, expected.test('504 upstream_timeout') ? 3 : 60);
  const before = await resourceUsage(rig);
  const held = (await rig.bound(stranger, 'POST', '/work', {})).json.id;
  await rig.admin('POST', `/holds/${held}/approve`);
  const finish = monitorHealth(rig, `an agent that ${fault}`);
  const [caller, outcomes] = [new Caller(rig.url, sized(500, 100)), new Tally()];
  const work = async () => outcomes.add(outcomeOf(await caller.bound(planner, 'POST', '/work', { a: 1 })));
  await Promise.all(Array.from({ length: CALLS }, work));
  await finish({ outcomes: outcomes.counts });
  expect(outcomes.outcomes.filter((outcome) => !expected.test(outcome))).toEqual([]);
  const posted = rig.agent.received.filter(({ url, headers }) => url === '/work' && !headers['idempotency-key']);
  expect(posted).toHaveLength(CALLS);

  repair();
  await caller.close();
  await expect.poll(() => rig.holdStatus(held), { timeout: 90_000 }).toBe('delivered');
  await expect.poll(async () => (await resourceUsage(rig)).descriptors).toBeLessThan(before.descriptors + 20);
  await expectRecovered(rig);
});

test('an endless response to callers that do not read is not buffered, and ends when they leave', async () => {
  const chunk = Buffer.alloc(MIB);
  let open = 0;
  const { rig } = await withFaultyAgent((response) => {
    open += 1;
    response.on('drain', () => response.write(chunk)).on('close', () => (open -= 1));
    response.write(chunk);
  });
  const finish = monitorHealth(rig, 'an endless response');
  const leaving = new AbortController();
  const responses = await Promise.all(
    Array.from({ length: 20 }, () =>
      fetch(`${rig.url}/work`, { headers: planner.rfc9421('GET', '/work'), signal: leaving.signal }),
    ),
  );
  await sleep(sized(10_000, 2000));
  await finish();
  expect([open, ...new Set(responses.map(({ status }) => status))]).toEqual([20, 200]);
  leaving.abort();
  await expect.poll(() => open).toBe(0);
  await expectRecovered(rig);
});
