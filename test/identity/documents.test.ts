import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  generateKeyPair,
  identityDocument as makeDocument,
  parseKeyFile,
  signingFetch,
} from '../../src/client/index.js';
import { fastestEd25519 } from '../../src/proof/ed25519.js';
import { signAs } from '../protocols/support.js';
import { Actor, operator, planner, worker } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { call } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';
import { identityDocument, lab, now, outcome } from '../support/signed-documents.js';
import { headerOf, pushWith, vouched, withIdentityAttester } from './support.js';

const newPod = () => new Actor('scout.agents.aint');
const scout = newPod();

test('several keys have one name, in every scheme, and receipts say which signed', async () => {
  const rig = await Rig.start(withIdentityAttester);
  const other = newPod();
  expect(outcome(await pushWith(rig, scout))).toBe('admit #14059');
  expect(outcome(await rig.push(other, {}, headerOf(identityDocument(other))))).toBe('admit #14058');
  expect(rig.agent.received[1].headers['cortex-actor']).toBe(scout.name);
  expect(rig.agent.received[1].headers).not.toHaveProperty('cortex-identity');
  expect(rig.receipts().filter(({ event }) => event === 'decision')).toMatchObject(
    [scout, other].map((pod) => ({ actor: pod.name, vouched_by: 'attester:lab.saint', signed_with: pod.publicKey })),
  );
});

test('the signature of a document is checked once', async () => {
  const rig = await Rig.start(withIdentityAttester);
  const [document, verify] = [identityDocument(scout), vi.spyOn(fastestEd25519(), 'verify')];
  onTestFinished(() => verify.mockRestore());
  for (let use = 0; use < 5; use += 1) expect((await pushWith(rig, scout, document)).status).toBe(200);
  expect(verify).toHaveBeenCalledTimes(5 + 1);
});

test('resolving a vouched name gives no key, and says why only to one who may ask', async () => {
  const rig = await Rig.start(withIdentityAttester);
  const resolveAs = async (actor) => (await rig.bound(actor, 'GET', `/api/ains/resolve/${scout.name}`)).json;
  expect(await resolveAs(worker)).toEqual({ status: 'not_found', reason: expect.stringContaining('vouches') });
  expect((await resolveAs(planner)).reason).toContain('unknown');
});

const renamed = (actor: Actor, name): Actor => Object.assign(Object.create(actor), { name });
const impostor = new Actor(lab.name);

test.each<[string, Actor, object?]>([
  ["a name outside the attester's", new Actor('scout.other.aint')],
  ['a name that has a key in the config', new Actor('listed.agents.aint')],
  ['a key that has another name', renamed(planner, scout.name)],
  ['a document for another key', scout, identityDocument(newPod())],
  ['a document for another name', scout, identityDocument(renamed(scout, 'other.agents.aint'))],
  ["a signature that is not the attester's", scout, identityDocument(scout, {}, impostor)],
  ['a signer that is no attester', scout, identityDocument(scout, {}, operator)],
  ['a field changed after signing', scout, { ...identityDocument(scout), expires_at: now() + 9999 }],
  ['an expired document', scout, identityDocument(scout, { issued_at: now() - 20, expires_at: now() - 10 })],
  ['a document from the future', scout, identityDocument(scout, { issued_at: now() + 1000 })],
  ['another kind', scout, identityDocument(scout, { kind: 'cortexgate.lane.v1' })],
  ['a small-order key', scout, identityDocument(scout, { public_key: `01${'00'.repeat(31)}` })],
  ['a list', scout, []],
  ['a huge document', scout, identityDocument(scout, { note: 'x'.repeat(4000) })],
])('%s is bad_proof', async (_name, pod, document) => {
  const rig = await Rig.start((config) => {
    withIdentityAttester(config);
    config.actors['listed.agents.aint'] = { public_key: new Actor('listed').publicKey };
  });
  expectRefused(rig, await pushWith(rig, pod, document), 'bad_proof');
});

test('a document that has been verified still ends on time, and with its attester', async () => {
  const rig = await Rig.start(withIdentityAttester);
  const [short, long] = [identityDocument(scout, { expires_at: now() + 60 }), identityDocument(scout)];
  for (const document of [short, long]) expect((await pushWith(rig, scout, document)).status).toBe(200);
  stepClock(61);
  const expired = await pushWith(rig, scout, short);
  expectRefused(rig, expired, 'bad_proof', 2);
  expect(expired.json.reason).toContain('expired');

  await rig.reconfigure((config) => (config.attesters[lab.name].names = ['*.other.aint']));
  expectRefused(rig, await pushWith(rig, scout, long), 'bad_proof', 2);
  await rig.reconfigure(withIdentityAttester);
  await rig.admin('POST', '/revoke', { agent: lab.name });
  expectRefused(rig, await pushWith(rig, scout, long), 'bad_proof', 2);
});

test("a hold outlives its sender's key and a rotation of the attester's", async () => {
  const rig = await Rig.start((config) => {
    withIdentityAttester(config);
    config.actors[scout.name] = {};
  });
  const old = identityDocument(scout);
  const { id } = (await pushWith(rig, scout, old)).json;
  await rig.reconfigure((config) => (config.attesters[lab.name].other_keys = [impostor.publicKey]));
  const [next, successor] = [newPod(), impostor];
  const document = identityDocument(next, {}, successor);
  for (const response of [await pushWith(rig, scout, old), await pushWith(rig, next, document)])
    expect(response.status).toBe(202);
  await rig.reconfigure((config) =>
    Object.assign(config.attesters[lab.name], { public_key: successor.publicKey, other_keys: [] }),
  );
  expectRefused(rig, await pushWith(rig, scout, old), 'bad_proof');

  await rig.admin('POST', `/holds/${id}/approve`);
  const read = async () =>
    (await vouched(rig, next, 'GET', `/api/cortex/holds/${id}`, undefined, headerOf(document))).json;
  await expect.poll(read).toMatchObject({ status: 'delivered', response: { status: 200 } });
});

test.each([scout.name, lab.name])('revoking %s ends the holds and every key of the name', async (agent) => {
  const rig = await Rig.start((config) => {
    withIdentityAttester(config);
    config.actors[scout.name] = {};
  });
  const { id } = (await pushWith(rig, scout)).json;
  await rig.admin('POST', '/revoke', { agent });
  const unknown = await pushWith(rig, new Actor('nobody.aint'));
  for (const pod of [scout, newPod()]) expect((await pushWith(rig, pod)).json).toEqual(unknown.json);
  await expect.poll(() => rig.holdStatus(id)).toBe('rejected');
});

test('channels, relations, passes and budgets belong to the name', async () => {
  const rig = await Rig.start((config) => {
    withIdentityAttester(config);
    config.actors[scout.name] = {};
    config.policy.intents = { spend: { budget: { limit: 1, per: '1d' } } };
    config.policy.routes = [{ method: 'POST', path: '/spend', action: 'spend', on_hold: 'wait' }];
    config.limits.hold_wait = 0.05;
  });
  expect((await rig.admin('PUT', `/relations/${scout.name}`, { intents: ['*'] })).status).toBe(200);
  const proposal = await vouched(rig, newPod(), 'POST', '/api/snaft/propose', { to: worker.name });
  await rig.bound(worker, 'POST', `/api/snaft/accept/${proposal.json.proposal_id}`);
  const pod = newPod();
  expect((await pushWith(rig, pod, identityDocument(pod), { poll_type: 'TASK' })).status).toBe(200);

  const spend = () => vouched(rig, newPod(), 'POST', '/spend', {});
  expect((await spend()).status).toBe(200);
  const held = await spend();
  expect(held.status).toBe(428);
  await rig.admin('POST', `/holds/${held.json.id}/approve`);
  expect((await spend()).status).toBe(200);
  expect((await spend()).status).toBe(428);
});

test("an attester speaks for the gateway's own agent only if actors lists it, and never on the admin port", async () => {
  const own = new Actor(worker.name);
  const rig = await Rig.start((config) => {
    withIdentityAttester(config);
    config.attesters[lab.name].names = ['*'];
    Reflect.deleteProperty(config.actors, worker.name);
  });
  const ask = () => vouched(rig, own, 'GET', '/api/cortex/permissions/planner');
  expectRefused(rig, await ask(), 'bad_proof');
  await rig.reconfigure((config) => (config.actors[worker.name] = {}));
  expect((await ask()).json.route_posture).toBe('#14058');
  const headers = { ...own.rfc9421('GET', '/admin/holds'), ...headerOf(identityDocument(own)) };
  expect((await call(rig.adminUrl, 'GET', '/admin/holds', headers)).status).toBe(401);
});

test('a gateway that lists the key admits a caller that also sends a document', async () => {
  const rig = await Rig.start();
  expect((await pushWith(rig, planner)).status).toBe(200);
  await rig.reconfigure(withIdentityAttester);
  expect((await pushWith(rig, planner)).status).toBe(200);
});

test('the library makes a document and sends it', async () => {
  const rig = await Rig.start(withIdentityAttester);
  const key = generateKeyPair(scout.name);
  const send = signingFetch({ key, gateway: worker.name });
  const push = async () => (await send(rig.url + PUSH, { method: 'POST', body: messageFrom(scout) })).status;
  expect(await push()).toBe(401);
  key.identity = makeDocument({ subject: key.name, publicKey: key.key }, parseKeyFile(JSON.stringify(lab.keyFile)));
  expect(await push()).toBe(200);
});

test('the outbound listener sends the document beside its key, and follows its renewal', async () => {
  const peer = await Rig.start(withIdentityAttester);
  const save = (folder, document) => {
    writeFileSync(join(folder, 'new'), `\uFEFF${JSON.stringify(document)}\r\n`);
    renameSync(join(folder, 'new'), join(folder, 'outbound.identity.json'));
  };
  const home = await Rig.start((config, rig) => {
    config.name = scout.name;
    signAs(scout, config, rig, { worker: peer.url });
    save(rig.folder, identityDocument(scout, { issued_at: now() - 20, expires_at: now() - 10 }));
  });
  const push = async () => (await call(home.gateway!.outboundUrl, 'POST', PUSH, {}, messageFrom(scout))).status;
  expect(await push()).toBe(401);
  save(home.folder, identityDocument(scout));
  await expect.poll(push, { timeout: 20_000 }).toBe(200);
});
