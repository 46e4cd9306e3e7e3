import { expect, test } from 'vitest';
import { Actor, operator, planner, stranger } from '../support/actors.js';
import { claimName } from '../support/owners-and-agents.js';
import type { Rig } from '../support/rig.js';
import { act, decisionOn, override, owner, startWithOwners } from './support.js';

const OWNER = `/owners/${owner.name}`;
const second = new Actor('second.saint');
const withSecondOperator = (config) => (config.operators[second.name] = { public_key: second.publicKey });

test('never on a class ends the older, looser overrides of its contexts', async () => {
  const rig = await startWithOwners();
  await override(rig, 'schedule_internal', 'act_and_tell', { context: 'work' });
  await override(rig, 'schedule_internal', 'never');
  expect(await decisionOn(rig, 'meet')).toBe('reject');
  expect(rig.receipts().findLast(({ step }) => step === 'override_set').detail.replaced_contexts).toEqual(['work']);
});

test.each([
  [OWNER, `${OWNER}/score`, { sync_score: 70 }],
  [OWNER, `${OWNER}/overrides/read_team`, { tier: 'never' }],
  [`/actors/${stranger.name}`, `/relations/${stranger.name}`, { intents: ['meet'] }],
])('a change that was decided on an old view of %s is refused at %s', async (view, path, body) => {
  const rig = await startWithOwners(withSecondOperator);
  const current = async () => (await rig.admin('GET', view)).json.version;
  const version = await current();
  const both = await Promise.all([operator, second].map((by) => rig.admin('PUT', path, { ...body, version }, by)));
  expect(both.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect((await rig.admin('DELETE', path, { version })).json.code).toBe('conflict');
  expect((await rig.admin('DELETE', path, { version: await current() })).status).toBe(200);
});

test('a stale page lifts no newer revocation, removes no approved claim, and is told that its decision came late', async () => {
  const rig = await startWithOwners((config) => (withSecondOperator(config), (config.claims = 'review')));
  const { at } = (await rig.admin('POST', '/revoke', { agent: stranger.name })).json;
  const again = (await rig.admin('POST', '/revoke', { agent: stranger.name }, second)).json;
  expect((await rig.admin('DELETE', `/revocations/${stranger.name}`, { at })).json.code).toBe('conflict');
  expect((await rig.admin('DELETE', `/revocations/${stranger.name}`, { at: again.at })).status).toBe(200);

  const newcomer = new Actor('newcomer.aint');
  await claimName(rig, newcomer, 'new');
  await rig.admin('POST', `/claims/${newcomer.name}/approve`, {}, second);
  const removal = await rig.admin('DELETE', `/claims/${newcomer.name}`, { in_review_with: newcomer.publicKey });
  expect(removal.json.code).toBe('conflict');

  for (const verb of ['approve', 'reject']) {
    const path = `/holds/${(await act(rig, 'pay')).json.id}/${verb}`;
    await rig.admin('POST', path, { version: 1, note: 'first' }, second);
    expect((await rig.admin('POST', path, { version: 1, note: 'first' }, second)).status).toBe(200);
    expect((await rig.admin('POST', path, { version: 1, note: 'late' })).json.reason).toContain('not recorded');
  }
});

test('the last operator cannot be revoked, and a revoked actor is explained as revoked', async () => {
  const rig = await startWithOwners(withSecondOperator);
  expect((await rig.admin('POST', '/revoke', { agent: second.name }, second)).status).toBe(200);
  expect((await rig.admin('POST', '/revoke', { agent: operator.name })).json.reason).toContain('only operator');
  await rig.admin('POST', '/revoke', { agent: planner.name, reason: 'leaked' });
  expect((await rig.admin('GET', `/actors/${planner.name}`, undefined, owner)).json).toMatchObject({
    revocation: { by: operator.name, reason: 'leaked' },
    details: { meet: { decision: 'reject', reason: expect.stringContaining('is revoked') } },
  });
  expect((await rig.admin('GET', `/actors/${stranger.name}`, undefined, owner)).status).toBe(404);
});

async function decideMany(rig: Rig, action, count, verb = 'approve', by = owner) {
  const held = await Promise.all(Array.from({ length: count }, () => act(rig, action)));
  await rig.admin('POST', `/holds/${verb}`, { holds: held.map(({ json: { id } }) => ({ id })) }, by);
}
const offers = async (rig: Rig) =>
  (await rig.admin('GET', OWNER)).json.classes.filter(({ offer }) => offer).map((view) => view.class);

test("loosening is offered after ten of the owner's approvals, never for a locked class, and changes nothing", async () => {
  const rig = await startWithOwners();
  for (const action of ['pay', 'draft']) await decideMany(rig, action, 10);
  await decideMany(rig, 'send', 9);
  await decideMany(rig, 'send', 1, 'approve', operator);
  expect(await offers(rig)).toEqual([]);
  await decideMany(rig, 'send', 1);
  expect(await offers(rig)).toEqual(['send_external']);
  expect(await decisionOn(rig, 'send')).toBe('hold');
  await override(rig, 'send_external', 'ask_first', { by: operator });
  expect(await offers(rig)).toEqual([]);
});

test('one rejection ends the offer, and setting the tier starts the count again', async () => {
  const rig = await startWithOwners();
  await decideMany(rig, 'send', 1, 'reject');
  await decideMany(rig, 'send', 10);
  expect(await offers(rig)).toEqual([]);
  await override(rig, 'send_external', 'ask_first');
  await decideMany(rig, 'send', 10);
  expect(await offers(rig)).toEqual(['send_external']);
});

test('an agent earns no offer by declaring a class on its own messages', async () => {
  const rig = await startWithOwners();
  const declaring = () => rig.push(planner, { metadata: { action_class: 'send_external' } });
  const holds = (await Promise.all(Array.from({ length: 10 }, declaring))).map(({ json: { id } }) => ({ id }));
  const { results } = (await rig.admin('POST', '/holds/approve', { holds }, owner)).json;
  expect(results.filter(({ status }) => status)).toHaveLength(10);
  expect(await offers(rig)).toEqual([]);
});
