import { expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const hits = (rig: Rig) => rig.metric('cortexgate_decision_cache_requests_total', { result: 'hit' });

test.each([
  [undefined, 2],
  [0, 0],
])('with decision_cache %s, three identical requests make %i hits and three receipts', async (size, expected) => {
  const rig = await Rig.start(({ limits }) => (limits.decision_cache = size));
  for (let count = 0; count < 3; count += 1) await rig.push(planner);
  expect([await hits(rig), rig.receipts().length]).toEqual([expected, 3]);
});

test('a cached verdict for a bound proof is not used for an unbound one', async () => {
  const rig = await Rig.start(({ policy }) => (policy.intents.ipoll_push = { require_bound: true }));
  expect((await rig.bound(planner, 'POST', PUSH, JSON.parse(messageFrom(planner)))).status).toBe(200);
  expectRefused(rig, await rig.push(planner), 'below_floor', 1);
});

test.each([
  ['the relation expires', 202, () => stepClock(7200)],
  ['the relation is ended', 202, (rig) => rig.admin('DELETE', '/relations/planner')],
  ['the actor is revoked', 401, (rig) => rig.admin('POST', '/revoke', { agent: 'planner' })],
  ['the policy changes', 403, (rig) => rig.reconfigure(({ policy }) => (policy.waive_timing = false))],
])('the next request does not use the cached verdict when %s', async (_name, status, change) => {
  const expires = new Date(Date.now() + 3_600_000).toISOString();
  const rig = await Rig.start(({ actors }) => (actors[planner.name].relation = { expires }));
  await rig.push(planner);
  await rig.push(planner);
  expect(await hits(rig)).toBe(1);
  await change(rig);
  expect((await rig.push(planner)).status).toBe(status);
  expect(rig.agent.received).toHaveLength(2);
});
