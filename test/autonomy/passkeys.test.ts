import { expect, test } from 'vitest';
import { Actor, operator } from '../support/actors.js';
import { Authenticator } from '../support/authenticator.js';
import { stepClock } from '../support/clock.js';
import { call } from '../support/http.js';
import type { Rig } from '../support/rig.js';
import { otherOwner, owner, restart, startWithOwners } from './support.js';

const ORIGIN = 'https://gateway.example';
const PASSKEYS = '/console/passkeys';

const challengeFor = async (rig: Rig, person) =>
  (await rig.admin('POST', `${PASSKEYS}/options`, { origin: ORIGIN }, person)).json.challenge;
const register = (rig: Rig, credential, person = owner) =>
  rig.admin('POST', PASSKEYS, { origin: ORIGIN, label: 'Phone', credential }, person);

async function addPasskey(rig: Rig, person = owner) {
  const device = new Authenticator(ORIGIN);
  const { json, status } = await register(rig, device.create(await challengeFor(rig, person)), person);
  expect(status, json.reason).toBe(201);
  return { device, id: json.id };
}

/** A browser that has had a challenge answered, and has yet to send the answer. */
async function prepare(rig: Rig, device: Authenticator, options = {}) {
  const browser = new Actor('console:passkey');
  const target = `/console/challenge?key=${encodeURIComponent(browser.publicKey)}`;
  const credential = device.get((await call(rig.adminUrl, 'GET', target)).json.challenge, options);
  const send = (from = browser) =>
    rig.admin('POST', '/console/sessions', { credential, public_key: from.publicKey }, from);
  return { browser, send };
}

async function signIn(rig: Rig, device: Authenticator, options = {}) {
  const { browser, send } = await prepare(rig, device, options);
  const { status, json } = await send();
  return { status, json, browser: Object.assign(browser, { name: json.key_id }) };
}

test('a passkey signs its person in for eight hours, also after a restart, and each step has a receipt', async () => {
  const rig = await startWithOwners();
  const { device, id } = await addPasskey(rig);
  await restart(rig);
  const { json, browser } = await signIn(rig, device);
  expect(json).toMatchObject({ name: owner.name, passkey: id });
  expect((await rig.admin('GET', '/me', undefined, browser)).json).toMatchObject({ name: owner.name, role: 'owner' });
  stepClock(8 * 3600 + 1);
  expect((await rig.admin('GET', '/me', undefined, browser)).status).toBe(401);
  expect((await signIn(rig, device)).status).toBe(201);
  const steps = rig.receipts().filter(({ event }) => event === 'evidence');
  expect(steps.slice(0, 2)).toMatchObject([
    { step: 'passkey_added' },
    { step: 'console_signed_in', detail: { passkey: id } },
  ]);
});

test('an answer works once, for five minutes, for its own browser, from the right origin, with the person verified', async () => {
  const rig = await startWithOwners();
  const { device } = await addPasskey(rig);
  const { send } = await prepare(rig, device);
  expect((await send(new Actor('console:passkey'))).status).toBe(401);
  const statuses = (await Promise.all([send(), send(), send()])).map(({ status }) => status);
  expect(statuses.filter((status) => status === 201)).toHaveLength(1);
  expect((await send()).status).toBe(401);

  for (const options of [{ origin: 'https://gateway.example:8443' }, { verified: false }])
    expect((await signIn(rig, device, options)).status).toBe(401);
  expect((await signIn(rig, new Authenticator(ORIGIN))).status).toBe(401);
  const late = await prepare(rig, device);
  stepClock(301);
  expect((await late.send()).status).toBe(401);
});

test("registration refuses another person's challenge, an attestation, a repeat, junk and an IP address", async () => {
  const rig = await startWithOwners();
  const [device, challenge] = [new Authenticator(ORIGIN), await challengeFor(rig, owner)];
  expect((await register(rig, device.create(challenge), otherOwner)).json.code).toBe('bad_request');
  expect((await register(rig, device.create(challenge, 'tpm'))).json.reason).toContain('attestation');
  expect((await register(rig, { response: 7 })).json.code).toBe('bad_request');
  expect((await register(rig, device.create(challenge))).status).toBe(201);
  expect((await register(rig, device.create(challenge))).json.code).toBe('conflict');
  expect((await rig.admin('POST', `${PASSKEYS}/options`, { origin: rig.adminUrl })).json.reason).toContain('localhost');
  expect((await call(rig.adminUrl, 'GET', '/console/challenge?key=x')).status).toBe(400);
});

test("an owner lists and removes its own passkeys, an operator anyone's, and their sign-ins end with them", async () => {
  const rig = await startWithOwners();
  const [own, foreign] = [await addPasskey(rig), await addPasskey(rig, otherOwner)];
  const { browser } = await signIn(rig, own.device);
  expect((await rig.admin('GET', PASSKEYS, undefined, owner)).json.passkeys).toMatchObject([
    { id: own.id, label: 'Phone' },
  ]);
  expect((await rig.admin('DELETE', `${PASSKEYS}/${foreign.id}`, undefined, owner)).status).toBe(404);
  expect((await rig.admin('DELETE', `${PASSKEYS}/${own.id}`, undefined, operator)).status).toBe(200);
  expect((await rig.admin('GET', '/me', undefined, browser)).status).toBe(401);
  expect([(await signIn(rig, own.device)).status, (await signIn(rig, foreign.device)).status]).toEqual([401, 201]);
});

test("a passkey ends for good with its person's key", async () => {
  const rig = await startWithOwners();
  const { device } = await addPasskey(rig);
  await rig.admin('POST', '/revoke', { agent: owner.name });
  expect((await signIn(rig, device)).status).toBe(401);
  await rig.admin('DELETE', `/revocations/${owner.name}`);
  expect((await signIn(rig, device)).status).toBe(401);
  expect((await rig.admin('GET', PASSKEYS)).json.passkeys).toEqual([]);
});
