import { expect, test } from 'vitest';
import { Actor, operator, planner, stranger } from '../support/actors.js';
import { call } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';

const GRANT = '/admin/relations/stranger';
const saint = new Actor('plain.saint');
const restart = (rig: Rig) => rig.stop().then(() => rig.start());

test.each([
  ['no proof, from localhost', 'unsigned', () => ({})],
  ["an operator's jis proof", 'malformed_proof', () => operator.jis()],
  ['an unbound signature', 'below_floor', () => operator.rfc9421('PUT', GRANT, '', { tag: undefined })],
  ["another gateway's signature", 'bad_proof', () => operator.rfc9421('PUT', GRANT, '', { tag: 'other' })],
  ['a relation that covers "*"', 'denied', () => planner.rfc9421('PUT', GRANT)],
  ['a .saint name without the role', 'denied', () => saint.rfc9421('PUT', GRANT)],
])('an admin request with %s is refused, and changes nothing', async (_name, code, proof) => {
  const rig = await Rig.start(({ actors }) => (actors[saint.name] = { public_key: saint.publicKey }));
  expectRefused(rig, await call(rig.adminUrl, 'PUT', GRANT, proof()), code);
  expect((await rig.push(stranger)).status).toBe(202);
});

test("an operator's request cannot be replayed", async () => {
  const [rig, proof] = [await Rig.start(), operator.rfc9421('PUT', GRANT)];
  expect((await call(rig.adminUrl, 'PUT', GRANT, proof)).status).toBe(200);
  expectRefused(rig, await call(rig.adminUrl, 'PUT', GRANT, proof), 'replayed_proof');
});

test.each([
  ['GET', '/nowhere', undefined, 'not_found'],
  ['POST', '/holds/none/approve', undefined, 'not_found'],
  ['GET', '/holds?status=odd', undefined, 'bad_request'],
  ['PUT', '/relations/nobody', {}, 'not_found'],
  ['PUT', '/relations/stranger', { intents: ['ains_admin'] }, 'bad_request'],
  ['PUT', '/relations/stranger', { expiry: '2031-01-01' }, 'bad_request'],
  ['POST', '/revoke', {}, 'bad_request'],
  ['DELETE', '/revocations/planner', undefined, 'not_found'],
])('%s %s with %j is %s', async (method, path, data, code) => {
  const rig = await Rig.start();
  expectRefused(rig, await rig.admin(method, path, data), code);
});

test('a relation set through the admin API overrides the config, across restarts, until that config entry is edited', async () => {
  const rig = await Rig.start();
  await rig.admin('DELETE', '/relations/planner');
  await rig.admin('PUT', '/relations/stranger', {});
  await rig.reconfigure(({ limits }) => (limits.body = 5000));
  await restart(rig);
  expect((await rig.admin('GET', '/relations')).json.relations).toMatchObject([
    { actor: planner.name, source: 'admin', status: 'ended' },
    { actor: stranger.name, source: 'admin', status: 'active' },
  ]);
  expect((await rig.push(planner)).status).toBe(202);
  await rig.reconfigure(({ actors }) => (actors[planner.name].relation = {}));
  expect([(await rig.push(planner)).status, (await rig.push(stranger)).status]).toEqual([200, 200]);
});

test('a granted relation ends when its actor is removed, and the next holder of the name does not inherit it', async () => {
  const [rig, nextHolder] = [await Rig.start(), new Actor(stranger.name)];
  await rig.admin('PUT', '/relations/stranger', {});
  await rig.reconfigure(({ actors }) => (actors[stranger.name] = undefined));
  await expect.poll(() => rig.receipts().map(({ step }) => step)).toContain('relation_lapsed');
  await rig.reconfigure(({ actors }) => (actors[nextHolder.name] = { public_key: nextHolder.publicKey }));
  expect((await rig.push(nextHolder)).status).toBe(202);
});

test('a revocation survives restarts, a new key and a new name, until it is lifted', async () => {
  const [rig, rekeyed] = [await Rig.start(), new Actor(planner.name)];
  await rig.admin('POST', '/revoke', { agent: 'Planner', reason: 'lost' });
  await rig.reconfigure(({ actors }) => {
    actors[planner.name].public_key = rekeyed.publicKey;
    actors.renamed = { public_key: planner.publicKey };
  });
  await restart(rig);
  expectRefused(rig, await rig.push(rekeyed), 'bad_proof');
  expectRefused(rig, await rig.send('GET', '/health', { ...planner.jis(), 'x-agent-id': 'renamed' }), 'bad_proof');
  expect((await rig.admin('GET', '/revocations')).json.revocations).toMatchObject([
    { agent: planner.name, reason: 'lost' },
  ]);
  await rig.admin('DELETE', '/revocations/planner');
  expect((await rig.push(rekeyed)).status).toBe(200);
});
