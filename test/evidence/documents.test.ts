import { expect, test } from 'vitest';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import {
  accepted,
  airlock,
  lab,
  lane,
  now,
  outcome,
  relation,
  submit,
  withAttester,
} from '../support/signed-documents.js';

const second = new Actor('second.saint');
const helper = new Actor('helper.aint');

const start = () =>
  Rig.start((config) => {
    withAttester(config);
    config.operators[second.name] = { public_key: second.publicKey };
    config.actors[helper.name] = { public_key: helper.publicKey };
    config.also_serves = [helper.name];
    config.policy.intents = { ipoll_push: { on_shortfall: 'reject' }, wayback_seal: { on_shortfall: 'reject' } };
  });

const WITHOUT_EVIDENCE = 'reject #11051';
const pushed = async (rig: Rig, fields = {}) => outcome(await rig.push(stranger, fields));
const sealed = async (rig: Rig) => outcome(await rig.send('POST', '/api/wayback/seal', stranger.jis()));
const listed = async (rig: Rig) => (await rig.admin('GET', '/documents')).json.documents;
const byOperator = (changes = {}) => relation(stranger, [second], changes);

test.each([
  ['an operator', [operator], 'admit #14058', 'admit #14058'],
  ['both ends', [stranger, worker], 'admit #15058', 'reject #15053'],
  ['both ends and an operator', [stranger, worker, operator], 'admit #15058', 'admit #15058'],
])('a relation for everything, signed by %s', async (_name, signers, message, other) => {
  const rig = await start();
  await accepted(rig, relation(stranger, signers, { intents: ['*'], note: 'café' }));
  expect([await pushed(rig), await sealed(rig)]).toEqual([message, other]);
});

test('a relation counts only from its sender to its recipient, and only until it expires', async () => {
  const rig = await start();
  await accepted(rig, relation(stranger, [stranger, helper], { to: helper.name }));
  expect(await pushed(rig)).toBe(WITHOUT_EVIDENCE);
  expect(outcome(await rig.push(helper))).toBe(WITHOUT_EVIDENCE);
  expect(await pushed(rig, { to_agent: helper.name })).toBe('admit #15058');
  stepClock(3601);
  await accepted(rig, relation(stranger, [operator]));
  expect(await pushed(rig, { to_agent: helper.name })).toBe('reject #11056');
});

test('posting a relation with more signatures raises the posture, and with fewer does not lower it', async () => {
  const rig = await start();
  const full = relation(stranger, [stranger, worker, operator]);
  const partial = { ...full, signatures: { [operator.name]: full.signatures[operator.name] } };
  await accepted(rig, partial);
  expect(await pushed(rig)).toBe('admit #14058');
  await accepted(rig, full);
  await accepted(rig, partial);
  expect(await pushed(rig)).toBe('admit #15058');
  expect(await listed(rig)).toHaveLength(1);
});

test('a .saint caller with a relation and a lane proves #24358, and its hold is delivered', async () => {
  const saint = new Actor('scout.saint');
  const rig = await Rig.start((config) => {
    withAttester(config);
    config.policy.waive_timing = false;
    config.actors[saint.name] = { public_key: saint.publicKey };
  });
  const { json: hold } = await rig.push(saint);
  expect(hold.needs).toEqual(['relation', 'lane']);
  await accepted(rig, relation(saint, [operator]));
  await accepted(rig, lane(saint, { lane: 2 }));
  expect((await rig.admin('GET', `/holds/${hold.id}`)).json.status).toBe('held');
  await accepted(rig, lane(saint));
  await expect.poll(() => rig.holdStatus(hold.id)).toBe('delivered');
  expect(outcome(await rig.push(saint))).toBe('admit #24358');
});

test.each<[string, () => object, RegExp]>([
  ['is empty', () => ({}), /kind/],
  ['is of another kind', () => byOperator({ kind: 'cortexgate.succession.v1' }), /kind/],
  ['lacks a field', () => byOperator({ to: undefined }), /to/],
  ['has an invalid field name', () => byOperator({ 'a=b': 1 }), /a=b/],
  ['is too large', () => byOperator({ note: 'x'.repeat(20_000) }), /larger/],
  ['has a time in milliseconds', () => byOperator({ expires_at: Date.now() }), /milliseconds/],
  ['has a time with a fraction', () => byOperator({ issued_at: now() - 0.5 }), /whole/],
  ['has expired', () => byOperator({ issued_at: now() - 60, expires_at: now() - 1 }), /expired/],
  ['is from the future', () => byOperator({ issued_at: now() + 600 }), /future/],
  ['was changed after signing', () => ({ ...byOperator(), intents: ['*'] }), /does not verify/],
  ['gained a field after signing', () => ({ ...byOperator(), sig: 'x' }), /does not verify/],
  ['has no signature', () => relation(stranger, []), /needs the signature/],
  ['has a garbled signature', () => ({ ...byOperator(), signatures: { [second.name]: '?' } }), /does not verify/],
  ['brings its own key', () => relation(stranger, [new Actor(operator.name)]), /does not verify/],
  ['is signed by one end', () => relation(stranger, [stranger]), /needs the signature/],
  ['is signed by a bystander', () => relation(stranger, [stranger, planner, lab]), /needs the signature/],
  ['has one forged end', () => relation(stranger, [stranger, new Actor(worker.name)]), /does not verify/],
  ['relates a name to itself', () => relation(stranger, [stranger], { to: 'STRANGER' }), /different/],
  ['is for another gateway', () => byOperator({ to: planner.name }), /does not serve/],
  ['leaves its recipient out of surfaces', () => byOperator({ surfaces: ['helper'] }), /surfaces/],
  ['is about an unknown name', () => byOperator({ from: 'nobody.aint' }), /not in the directory/],
  ['vouches for its own lane', () => lane(stranger, {}, stranger), /attesters/],
  ['has an operator for an attester', () => lane(stranger, {}, operator), /attesters/],
  ['has a forged attester', () => lane(stranger, {}, new Actor(lab.name)), /does not verify/],
  ['names lane 6', () => lane(stranger, { lane: 6 }), /lane/],
  ['failed in the Airlock', () => airlock(stranger, '', { verdict: 'fail' }), /verdict/],
  ['has no body hash', () => airlock(stranger, '', { body_sha256: 'abc' }), /body_sha256/],
  ['has another audience', () => airlock(stranger, '', { audience: planner.name }), /does not serve/],
])('a document that %s is refused, and changes nothing', async (_name, make, reason) => {
  const rig = await start();
  const response = await submit(rig, make());
  expectRefused(rig, response, 'denied');
  expect(response.json.reason.replace('The document is refused', '')).toMatch(reason);
  expect([await pushed(rig), await listed(rig)]).toEqual([WITHOUT_EVIDENCE, []]);
  expect(rig.receipts().filter(({ event }) => event === 'evidence')).toEqual([]);
});

test.each(['', '{', '[]', '{"kind":"a","kind":"b"}'])('the body %j is refused as a bad request', async (body) => {
  const rig = await start();
  expectRefused(rig, await rig.send('POST', '/api/cortex/evidence', planner.jis(), body), 'bad_request');
});

test('an attester vouches only for what the config lists', async () => {
  const rig = await start();
  await rig.reconfigure(({ attesters }) => (attesters[lab.name].attests = ['airlock']));
  expectRefused(rig, await submit(rig, lane(stranger)), 'denied');
});

test('a withdrawn document cannot be posted again, however it is spelled, nor after a restart', async () => {
  const rig = await start();
  const document = byOperator();
  const id = await accepted(rig, document);
  expect((await rig.admin('DELETE', `/documents/${id}`)).status).toBe(200);
  expect((await rig.admin('DELETE', `/documents/${id}`)).status).toBe(404);
  await rig.stop();
  await rig.start();
  const signature = Buffer.from(document.signatures[second.name].slice(8), 'hex').toString('base64');
  const respelled = {
    ...Object.fromEntries(Object.entries(document).reverse()),
    signatures: { 'SECOND.saint': signature },
  };
  for (const again of [document, respelled]) expect((await submit(rig, again)).json.reason).toContain('withdrawn');
  expect(await pushed(rig)).toBe(WITHOUT_EVIDENCE);
});

test('after an operator ends a relation, only what an operator signs later counts', async () => {
  const rig = await start();
  const signedEarlier = byOperator({ issued_at: now() - 5 });
  await accepted(rig, relation(stranger, [stranger, worker]));
  await rig.admin('DELETE', '/relations/stranger');
  stepClock(2);
  expectRefused(rig, await submit(rig, signedEarlier), 'denied');
  expectRefused(rig, await submit(rig, relation(stranger, [stranger, worker])), 'denied');
  expect(await pushed(rig)).toBe(WITHOUT_EVIDENCE);
  await accepted(rig, byOperator());
  expect(await pushed(rig)).toBe('admit #14058');
});

test('two agents cannot use up the limit on documents about one of them', async () => {
  const rig = await start();
  for (let count = 0; count < 16; count += 1) await accepted(rig, relation(stranger, [stranger, worker]));
  expectRefused(rig, await submit(rig, relation(stranger, [stranger, worker])), 'denied');
  expect((await submit(rig, byOperator())).status).toBe(201);
  stepClock(3601);
  expect((await submit(rig, relation(stranger, [stranger, worker]))).status).toBe(201);
});

const KEY_CHANGES = {
  revoked: async (rig: Rig, { name }) => {
    await rig.admin('POST', '/revoke', { agent: name });
    return () => rig.admin('DELETE', `/revocations/${name}`);
  },
  rotated: (rig: Rig, { name }, section) => replaced(rig, section, name, { public_key: new Actor(name).publicKey }),
  removed: (rig: Rig, { name }, section) => replaced(rig, section, name),
};

async function replaced(rig: Rig, section, name, changes?) {
  const entry = rig.config[section][name];
  await rig.reconfigure((config) => (config[section][name] = changes && { ...entry, ...changes }));
  return () => rig.reconfigure((config) => (config[section][name] = entry));
}

test.each(
  Object.keys(KEY_CHANGES).flatMap((change) => [
    { change, signer: second, section: 'operators', make: byOperator },
    { change, signer: worker, section: 'actors', make: () => relation(stranger, [stranger, worker]) },
    { change, signer: lab, section: 'attesters', make: () => lane(stranger) },
  ]),
)(
  'what $signer.name signed ends when its key is $change, and stays ended',
  async ({ change, signer, section, make }) => {
    const rig = await start();
    const document = make();
    await accepted(rig, document);
    expect(await pushed(rig)).not.toBe(WITHOUT_EVIDENCE);
    const undo = await KEY_CHANGES[change](rig, signer, section);
    expect(await pushed(rig)).toBe(WITHOUT_EVIDENCE);
    await expect.poll(() => listed(rig)).toEqual([]);
    await undo();
    expect((await submit(rig, document)).json.reason).toContain('cannot be posted again');
    expect(await pushed(rig)).toBe(WITHOUT_EVIDENCE);
    expect((await submit(rig, make())).status).toBe(201);
  },
);

test('documents about a removed name do not apply to its next holder', async () => {
  const rig = await start();
  await accepted(rig, byOperator());
  await accepted(rig, lane(stranger));
  await replaced(rig, 'actors', stranger.name);
  await expect.poll(() => listed(rig)).toEqual([]);
  const nextHolder = new Actor(stranger.name);
  await rig.reconfigure(({ actors }) => (actors[nextHolder.name] = { public_key: nextHolder.publicKey }));
  expect(outcome(await rig.push(nextHolder))).toBe(WITHOUT_EVIDENCE);
});
