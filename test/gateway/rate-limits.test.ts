import { expect, test } from 'vitest';
import { Actor, planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const start = () =>
  Rig.start(({ policy }) => {
    const rate_limit = '2/hour';
    policy.intents = { ipoll_push: { rate_limit }, ipoll_pull: { rate_limit }, wayback_read_other: { rate_limit } };
  });

const pull = (rig: Rig, actor = planner, proof = actor.jis()) =>
  rig.send('GET', `/api/ipoll/pull/${actor.name}`, proof);

async function statuses(count: number, send) {
  const responses = await Promise.all(Array.from({ length: count }, () => send()));
  return responses.map(({ status }) => status).sort();
}

test('a limit is exact under concurrent requests, applies to one actor and action, and ends when Retry-After says', async () => {
  const rig = await start();
  expect(await statuses(5, () => pull(rig))).toEqual([200, 200, 429, 429, 429]);
  stepClock(600);
  const response = await rig.send('GET', '/api/ipoll/history/PLANNER', planner.ainternet());
  expectRefused(rig, response, 'rate_limited', 2);
  expect(rig.receipts().at(-1)).toMatchObject({ actor: planner.name, code: 'rate_limited' });
  expect([(await pull(rig, stranger)).status, (await rig.push(planner)).status]).toEqual([200, 200]);

  const wait = Number(response.headers['retry-after']);
  expect(wait).toBeLessThanOrEqual(3000);
  stepClock(wait - 100);
  expect((await pull(rig)).status).toBe(429);
  stepClock(100);
  expect((await pull(rig)).status).toBe(200);
});

test('replays, forgeries, refusals and check queries do not count toward a limit', async () => {
  const rig = await start();
  const proof = planner.jis();
  expect(await statuses(3, () => pull(rig, planner, proof))).toEqual([200, 401, 401]);
  expect(await statuses(2, () => pull(rig, new Actor(planner.name)))).toEqual([401, 401]);
  expect(await statuses(2, () => pull(rig, stranger, planner.jis()))).toEqual([403, 403]);
  await rig.send('GET', '/api/cortex/check?action=ipoll_pull', planner.jis());
  expect(await statuses(2, () => pull(rig))).toEqual([200, 429]);

  const read = () => rig.send('GET', '/api/wayback/seals/planner', stranger.jis());
  expect(await statuses(3, read)).toEqual([403, 403, 403]);
  await rig.admin('PUT', '/relations/stranger', { intents: ['*'] });
  expect(await statuses(3, read)).toEqual([200, 200, 429]);
});

test('a hold counts when it is made, and not again when it is repeated or delivered', async () => {
  const rig = await start();
  const keyed = () => rig.push(stranger, {}, { 'idempotency-key': 'one' });
  const { json: hold } = await keyed();
  expect(await statuses(2, keyed)).toEqual([202, 202]);
  expect(await statuses(2, () => rig.push(stranger))).toEqual([202, 429]);
  await rig.admin('POST', `/holds/${hold.id}/approve`);
  await expect.poll(() => rig.holdStatus(hold.id)).toBe('delivered');
});

test('the count survives a reload and a clean restart', async () => {
  const rig = await start();
  await pull(rig);
  await rig.reconfigure((config) => (config.discovery = 'open'));
  await rig.stop();
  await rig.start();
  expect(await statuses(2, () => pull(rig))).toEqual([200, 429]);
});
