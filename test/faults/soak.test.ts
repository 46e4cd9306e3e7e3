import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Actor, operator, planner, stranger } from '../support/actors.js';
import { raw } from '../support/http.js';
import { PUSH, type Rig } from '../support/rig.js';
import { Caller, expectRecovered, repeatConcurrently, outcomeOf, report, seeded, sized } from './support.js';
import { spawnCapped, Tally, resourceUsage } from './support.js';

const SECONDS = sized(600, 15);
const STEPS_A_SECOND = 100;
const impostor = new Actor(planner.name);

/** Each kind of traffic: its percentage, its expected outcome, and how it is sent. */
function mixFor(rig: Rig) {
  const [caller, admin] = [new Caller(rig.url, 8), new Caller(rig.adminUrl, 2)];
  const holdThen = (verb) => async () => {
    const held = await caller.push(stranger, { content: randomUUID() });
    return held.status === 202 ? admin.bound(operator, 'POST', `/admin/holds/${held.json.id}/${verb}`) : held;
  };
  const replay = async () => {
    const proof = planner.jis();
    await caller.push(planner, {}, proof);
    return caller.push(planner, {}, proof);
  };
  const garbage = async () => ({ status: Number((await raw(rig.url, 'NOT HTTP\r\n\r\n')).split(' ')[1]), json: {} });
  return [
    [45, '200', () => caller.push(planner, { content: randomUUID() })],
    [10, '200', () => caller.bound(planner, 'POST', `/work/${randomUUID()}`, { text: 'x'.repeat(20_000) })],
    [10, '200', () => rig.push(planner)],
    [5, '200', () => caller.bound(planner, 'GET', `/stream/${randomUUID()}`)],
    [5, '200', () => caller.bound(planner, 'GET', `/api/cortex/check?agent=planner&action=a${randomUUID()}`)],
    [5, '401 bad_proof', () => caller.push(impostor)],
    [5, '401 bad_proof', () => caller.push(planner, {}, { ...planner.jis(), 'x-agent-id': randomUUID() })],
    [3, '401 unsigned', () => caller.send('POST', PUSH, {}, '{}')],
    [3, '401 replayed_proof', replay],
    [3, '403 no_route', () => caller.bound(planner, 'GET', `/${randomUUID()}`)],
    [2, '400', garbage],
    [2, '200', holdThen('approve')],
    [2, '200', holdThen('reject')],
  ].flatMap(([share, expected, send]: any[]) => Array.from({ length: share }, () => ({ expected, send })));
}

test(`memory and descriptors stay flat over ${SECONDS} s of mixed traffic`, async () => {
  const rig = await spawnCapped(({ policy, limits }) => {
    policy.intents.work = {};
    policy.routes.push({ path: '/work/**', action: 'work' }, { path: '/stream/**', action: 'work', stream: true });
    // Small enough for the receipts to be pruned, and finished holds dropped, while it runs.
    Object.assign(limits, { receipt_bytes: '4MiB', finished_holds: 200 });
  });
  const [mix, random, wrong] = [mixFor(rig), seeded('soak'), new Tally()];
  const samples: Awaited<ReturnType<typeof resourceUsage>>[] = [];
  const stopSampling = repeatConcurrently(1, async () => {
    rig.agent.received.length = rig.logs.length = 0;
    samples.push(await resourceUsage(rig));
    await sleep(sized(1000, 200));
  });

  const began = performance.now();
  let steps = 0;
  const stop = repeatConcurrently(16, async () => {
    await sleep(Math.max(0, began + (steps++ * 1000) / STEPS_A_SECOND - performance.now()));
    const { expected, send } = mix[Math.floor(random() * mix.length)]!;
    const outcome = outcomeOf(await send());
    if (outcome !== expected) wrong.add(`${outcome} in place of ${expected}`);
  });
  await sleep(SECONDS * 1000);
  await Promise.all([stop(), stopSampling()]);

  // The replay memory fills for two minutes, so the first two fifths are warm-up. Each fifth's minimum leaves garbage out.
  const fifths = [0, 1, 2, 3, 4].map((fifth) => {
    const part = samples.slice((fifth * samples.length) / 5, ((fifth + 1) * samples.length) / 5);
    const least = (figure) => Math.min(...part.map((sample) => sample[figure]));
    return { residentMiB: least('residentMiB'), heapMiB: least('heapMiB'), descriptors: least('descriptors') };
  });
  report('soak', { seconds: SECONDS, steps, fifths });
  const [settled, last] = [fifths[2]!, fifths[4]!];
  expect(wrong.counts).toEqual({});
  expect(last.descriptors - settled.descriptors).toBeLessThan(16);
  expect(last.heapMiB - settled.heapMiB).toBeLessThan(sized(5, 20));
  expect(last.residentMiB - settled.residentMiB).toBeLessThan(sized(20, 60));
  await expectRecovered(rig);
});
