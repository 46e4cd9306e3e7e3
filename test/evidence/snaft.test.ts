import { expect, test } from 'vitest';
import { planner, stranger, worker } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const task = (rig: Rig, fields = {}) => rig.push(planner, { poll_type: 'TASK', ...fields });
const propose = (rig: Rig, fields = {}, actor = planner) =>
  rig.bound(actor, 'POST', '/api/snaft/propose', { to: 'worker', scope: ['execute:task'], ttl: 60, ...fields });

test.each([
  ['the recipient', (rig, id) => rig.bound(worker, 'POST', `/api/snaft/accept/${id}`)],
  ['an operator', (rig, id) => rig.admin('POST', `/snaft/${id}/accept`)],
])('a TASK waits until %s accepts', async (_who, accept) => {
  const rig = await Rig.start();
  const { status, json } = await propose(rig);
  expect([status, json.status]).toEqual([201, 'pending']);
  const hold = (await task(rig)).json;
  expect((await rig.bound(worker, 'GET', '/api/snaft/incoming')).json.proposals).toEqual([json]);
  expect((await accept(rig, json.proposal_id)).json.status).toBe('open');
  await expect.poll(() => rig.holdStatus(hold.id)).toBe('delivered');
  expect((await task(rig)).status).toBe(200);
});

test.each([
  ['the proposer accepts', 'not_yours', (rig, id) => rig.bound(planner, 'POST', `/api/snaft/accept/${id}`)],
  ['an outsider accepts', 'not_found', (rig, id) => rig.bound(stranger, 'POST', `/api/snaft/accept/${id}`)],
  ['an outsider reads its status', 'not_found', (rig, id) => rig.bound(stranger, 'GET', `/api/snaft/status/${id}`)],
  ['the acceptance is unbound', 'below_floor', (rig, id) => rig.send('POST', `/api/snaft/accept/${id}`, worker.jis())],
  [
    'it was rejected first',
    'conflict',
    (rig, id) => rig.admin('POST', `/snaft/${id}/reject`).then(() => rig.admin('POST', `/snaft/${id}/accept`)),
  ],
  ['a stranger proposes', 'below_floor', (rig) => propose(rig, {}, stranger)],
  ['the recipient is elsewhere', 'wrong_recipient', (rig) => propose(rig, { to: 'other' })],
  ['the ttl is negative', 'bad_request', (rig) => propose(rig, { ttl: -1 })],
])('no channel opens when %s', async (_name, code, attempt) => {
  const rig = await Rig.start();
  const response = await attempt(rig, (await propose(rig)).json.proposal_id);
  expect((await task(rig)).status).toBe(202);
  expectRefused(rig, response, code);
});

test('a channel counts only for its scope and its recipient', async () => {
  const rig = await Rig.start((config) => (config.also_serves = ['*']));
  await rig.openChannel(planner, { scope: ['read:data'] });
  expect((await task(rig)).status).toBe(202);
  await rig.openChannel(planner);
  expect((await task(rig, { to_agent: 'other' })).status).toBe(202);
});

test.each([
  ['the sender closes it', (rig, id) => rig.bound(planner, 'POST', `/api/snaft/close/${id}`)],
  ['the recipient closes it', (rig, id) => rig.bound(worker, 'POST', `/api/snaft/close/${id}`)],
  ['its ttl is over', () => stepClock(61)],
  [
    'the recipient was revoked, though that is lifted',
    (rig) => rig.admin('POST', '/revoke', { agent: 'worker' }).then(() => rig.admin('DELETE', '/revocations/worker')),
  ],
])('a cached admission ends when %s', async (_name, end) => {
  const rig = await Rig.start();
  const id = await rig.openChannel(planner, { ttl: 60 });
  expect([(await task(rig)).status, (await task(rig)).status]).toEqual([200, 200]);
  await end(rig, id);
  expect((await task(rig)).json.needs).toEqual(['snaft']);
  expect(rig.agent.received).toHaveLength(2);
});
