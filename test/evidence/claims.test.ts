import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { claim, claimStep, pullStatus, renamed, startClaim } from '../support/claimants.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { accepted, outcome, relation, submit, succession } from '../support/signed-documents.js';

const newcomer = new Actor('newcomer.aint');
const start = (claims = 'open') => Rig.start((config) => Object.assign(config, { claims, also_serves: ['helper'] }));
const claimsOf = async (rig: Rig) => (await rig.admin('GET', '/claims')).json.claims;

test('claims are closed by default, and their refusals do not reveal which names exist', async () => {
  const rig = await Rig.start();
  const impostor = new Actor(planner.name);
  for (const actor of [newcomer, impostor, planner]) expectRefused(rig, await startClaim(rig, actor), 'denied');
  for (const actor of [newcomer, impostor]) expectRefused(rig, await claimStep(rig, actor, 'complete'), 'bad_proof');
  expect(await claimsOf(rig)).toEqual([]);
});

test('an open claim earns an identity once it is complete, and no relation', async () => {
  const rig = await start();
  const started = await startClaim(rig, newcomer);
  expect([started.status, started.json.status]).toEqual([201, 'pending']);
  expect((await startClaim(rig, newcomer)).json).toEqual(started.json);
  expect(await pullStatus(rig, newcomer)).toBe(401);
  expect((await claimStep(rig, newcomer, 'complete')).json.status).toBe('active');
  await rig.stop();
  await rig.start();
  expect(outcome(await rig.push(newcomer))).toBe('hold #11051');
});

test('under review, only an operator activates a claim, and only if the key that it names matches', async () => {
  const rig = await start('review');
  const approve = (data = {}, by = operator) => rig.admin('POST', '/claims/newcomer/approve', data, by);
  await startClaim(rig, newcomer);
  expectRefused(rig, await approve(), 'conflict');
  expect((await claim(rig, newcomer)).status).toBe('review');
  expect((await claimStep(rig, newcomer, 'complete')).json.status).toBe('review');
  expect((await approve({}, planner)).status).toBe(403);
  expectRefused(rig, await approve({ public_key: stranger.publicKey }), 'not_found');
  expect(await pullStatus(rig, newcomer)).toBe(401);
  await approve({ public_key: newcomer.publicKey });
  expect(await pullStatus(rig, newcomer)).toBe(200);
});

test.each<[string, Actor, string, ((rig: Rig) => unknown)?]>([
  ['a configured name', new Actor('PLANNER'), 'conflict'],
  [
    "the agent's name",
    new Actor('worker'),
    'conflict',
    (rig) => rig.reconfigure(({ actors }) => (actors[worker.name] = undefined)),
  ],
  ['a served name', new Actor('helper'), 'conflict'],
  ['a configured key', renamed(planner, 'free.aint'), 'conflict'],
  ['another family', new Actor('free.saint'), 'denied'],
  ['a .local name', new Actor('free.local'), 'denied'],
  ['a suffix inside a name', new Actor('root.saint.aint'), 'bad_request'],
  ['a name that is being claimed', new Actor(newcomer.name), 'conflict', (rig) => startClaim(rig, newcomer)],
  ['a claimed name', new Actor(newcomer.name), 'conflict', (rig) => claim(rig, newcomer)],
  ['a claimed key', renamed(newcomer, 'free.aint'), 'conflict', (rig) => claim(rig, newcomer)],
  ['a revoked name', newcomer, 'conflict', (rig) => rig.admin('POST', '/revoke', { agent: newcomer.name })],
  [
    'a removed name that still has a hold',
    new Actor(stranger.name),
    'conflict',
    (rig) => rig.push(stranger).then(() => rig.reconfigure(({ actors }) => (actors[stranger.name] = undefined))),
  ],
])('%s cannot be claimed, and the claimant gets no identity', async (_name, claimant, code, prepare) => {
  const rig = await start();
  await prepare?.(rig);
  const decisions = () => rig.receipts().filter(({ action }) => action === 'ains_register');
  const before = [await claimsOf(rig), decisions()];
  const response = await startClaim(rig, claimant);
  expectRefused(rig, response, code);
  expect(response.json.route_posture).toBe('#00000');
  expectRefused(rig, await claimStep(rig, claimant, 'complete'), 'bad_proof');
  expect([await claimsOf(rig), decisions()]).toEqual(before);
});

test('a claim must be signed with the claimed key, under the claimed name', async () => {
  const rig = await start();
  expectRefused(rig, await rig.send('POST', '/api/ains/claim/start', {}, '{"domain":"newcomer"}'), 'unsigned');
  expectRefused(rig, await startClaim(rig, newcomer, { public_key: new Actor('x').publicKey }), 'bad_proof');
  expectRefused(rig, await startClaim(rig, renamed(newcomer, planner.name), { domain: 'free' }), 'sender_mismatch');
  const own = { domain: planner.name, public_key: planner.publicKey };
  for (const step of ['START', 'start/', '%73tart'])
    expectRefused(rig, await claimStep(rig, planner, step, own), 'conflict');
  expect(await claimsOf(rig)).toEqual([]);
});

test('a name that is added to the config overrides its claim, pending or active', async () => {
  const rig = await start();
  const waiting = new Actor('waiting.aint');
  await claim(rig, newcomer);
  await startClaim(rig, waiting);
  const holders = [newcomer, waiting].map(({ name }) => new Actor(name));
  await rig.reconfigure(({ actors }) =>
    holders.forEach(({ name, publicKey }) => (actors[name] = { public_key: publicKey })),
  );
  expectRefused(rig, await claimStep(rig, waiting, 'complete'), 'bad_proof');
  expectRefused(rig, await rig.bound(holders[0]!, 'GET', '/api/ains/claim/status/newcomer'), 'not_found');
  expect([await pullStatus(rig, newcomer), await pullStatus(rig, holders[0]!)]).toEqual([401, 200]);
});

test('one of several concurrent claims to a name succeeds, and an unfinished claim expires', async () => {
  const rig = await start();
  const rivals = Array.from({ length: 4 }, () => new Actor(newcomer.name));
  const responses = await Promise.all(rivals.map((rival) => startClaim(rig, rival)));
  expect(responses.map(({ status }) => status).sort()).toEqual([201, 409, 409, 409]);
  stepClock(86_401);
  expect((await claim(rig, newcomer)).public_key).toBe(newcomer.publicKey);
});

test('a flood of claims is rate-limited, without affecting another gateway in the process', async () => {
  const [flooded, quiet] = [await start(), await start()];
  const stoppedClock = vi.spyOn(performance, 'now').mockReturnValue(performance.now());
  onTestFinished(() => stoppedClock.mockRestore());
  const responses = await Promise.all(Array.from({ length: 60 }, () => startClaim(flooded, newcomer)));
  expect(responses.filter(({ json }) => json.code === 'rate_limited')).toHaveLength(10);
  expect((await startClaim(quiet, newcomer)).status).toBe(201);
});

test('a key cannot take a second name, even after its other claim is removed', async () => {
  const rig = await start();
  const alias = renamed(newcomer, 'twin.aint');
  await startClaim(rig, alias);
  await claim(rig, newcomer);
  expectRefused(rig, await claimStep(rig, alias, 'complete'), 'conflict');
  await rig.admin('DELETE', '/claims/twin');
  expectRefused(rig, await startClaim(rig, alias), 'conflict');
});

test('removing a claim ends its key, its holds and its relation', async () => {
  const rig = await start();
  await claim(rig, newcomer);
  await rig.admin('PUT', '/relations/newcomer', { intents: ['wayback_seal'] });
  const { json: hold } = await rig.push(newcomer);
  await rig.admin('DELETE', '/claims/newcomer');
  expect(await pullStatus(rig, newcomer)).toBe(401);
  await expect.poll(() => rig.holdStatus(hold.id)).toBe('rejected');
  expect((await rig.admin('GET', '/relations')).text).not.toContain('newcomer');
});

describe('rotation', () => {
  const next = new Actor(newcomer.name);
  const rotate = (rig: Rig, document, by = operator) => rig.admin('POST', '/rotate', document, by);

  test('permanently ends the old key and what it authorised, and keeps the history', async () => {
    const rig = await start();
    await claim(rig, newcomer);
    const document = relation(newcomer, [newcomer, worker]);
    await accepted(rig, document);
    const channel = await rig.openChannel(newcomer);
    const { json: hold } = await rig.send('POST', '/api/wayback/seal', newcomer.jis());

    expect((await rotate(rig, succession(newcomer, next))).json).toMatchObject({
      public_key: next.publicKey,
      history: [{ public_key: newcomer.publicKey, rotated_by: operator.name }],
    });
    expect(await pullStatus(rig, newcomer)).toBe(401);
    expect(outcome(await rig.push(next))).toBe('hold #11051');
    expect((await rig.bound(worker, 'GET', `/api/snaft/status/${channel}`)).json.status).toBe('closed');
    await expect.poll(() => rig.holdStatus(hold.id)).toBe('rejected');
    expectRefused(rig, await submit(rig, document), 'denied');
    expectRefused(rig, await rotate(rig, succession(newcomer, next)), 'denied');
    expectRefused(rig, await rotate(rig, succession(next, newcomer)), 'denied');
    expectRefused(rig, await startClaim(rig, renamed(newcomer, 'free.aint')), 'conflict');
  });

  test.each<[string, () => object, string, Actor?]>([
    ['the old key has not signed', () => succession(newcomer, next, [next, next]), 'denied'],
    ['the new key has not signed', () => succession(newcomer, next, [newcomer, newcomer]), 'denied'],
    ['the old key is not the current one', () => succession(new Actor(newcomer.name), next), 'denied'],
    ['the new key equals the old one', () => succession(newcomer, newcomer), 'denied'],
    ['the new key is configured', () => succession(newcomer, planner), 'denied'],
    ['the name is configured', () => succession(planner, next), 'conflict'],
    ['no operator submits it', () => succession(newcomer, next), 'denied', newcomer],
  ])('is refused where %s', async (_name, make, code, by) => {
    const rig = await start();
    const before = await claim(rig, newcomer);
    expectRefused(rig, await rotate(rig, make(), by), code);
    expect(await claimsOf(rig)).toEqual([before]);
  });

  test('is refused for a revoked name', async () => {
    const rig = await start();
    await claim(rig, newcomer);
    await rig.admin('POST', '/revoke', { agent: newcomer.name });
    expectRefused(rig, await rotate(rig, succession(newcomer, next)), 'denied');
  });
});
