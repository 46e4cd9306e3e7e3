import { expect, test } from 'vitest';
import { Actor, operator } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import type { Rig } from '../support/rig.js';
import { act, otherOwner, owner, restart, rival, startWithOwners } from './support.js';

const SESSIONS = '/console/sessions';

async function linkFor(rig: Rig, person = owner) {
  const { path } = (await rig.admin('POST', '/console/links', undefined, person)).json;
  return /^\/console#token=([\w-]{43})$/.exec(path)![1]!;
}

/** Returns the response, and the browser as an actor whose name is the key id that it was assigned. */
async function redeem(rig: Rig, token: string) {
  const browser = new Actor('console:link');
  const response = await rig.admin('POST', SESSIONS, { token, public_key: browser.publicKey }, browser);
  return { ...response, browser: Object.assign(browser, { name: response.json.key_id }) };
}

const signIn = async (rig: Rig, person = owner) => redeem(rig, await linkFor(rig, person));
const statusOf = async (rig: Rig, browser: Actor) => (await rig.admin('GET', '/me', undefined, browser)).status;

test('a signed-in browser has exactly the rights of the person whose link it used, also after a restart', async () => {
  const rig = await startWithOwners();
  const token = await linkFor(rig);
  const { browser } = await redeem(rig, token);
  await restart(rig);
  const [own, foreign] = [(await act(rig, 'pay')).json.id, (await act(rig, 'pay', rival)).json.id];
  const approve = (id) => rig.admin('POST', `/holds/${id}/approve`, {}, browser);
  expect((await approve(own)).json.approvals).toMatchObject([{ by: owner.name, role: 'owner' }]);
  expect((await approve(foreign)).status).toBe(404);
  expect((await rig.admin('PUT', `/owners/${owner.name}/score`, { sync_score: 99 }, browser)).status).toBe(403);
  expect(await statusOf(rig, new Actor(browser.name))).toBe(401);
  expect(JSON.stringify([rig.logs, rig.receipts(), (await rig.admin('GET', SESSIONS)).json])).not.toContain(token);
});

test('a link works once, also when browsers race for it', async () => {
  const rig = await startWithOwners();
  const token = await linkFor(rig);
  const responses = await Promise.all(Array.from({ length: 12 }, () => redeem(rig, token)));
  expect(responses.filter(({ status }) => status !== 401 && status !== 403)).toMatchObject([{ status: 201 }]);
  expect((await redeem(rig, token)).status).toBe(401);
  expect((await rig.admin('GET', SESSIONS)).json.sessions).toHaveLength(1);
});

test('a link can only be used to sign in, and only with a key that the browser holds', async () => {
  const rig = await startWithOwners();
  const token = await linkFor(rig);
  const browser = new Actor('console:link');
  const body = { token, public_key: browser.publicKey };
  expect((await rig.admin('POST', '/console/links', body, browser)).status).toBe(401);
  expect((await rig.admin('POST', SESSIONS, body, new Actor('console:link'))).status).toBe(401);
  expect((await rig.admin('POST', SESSIONS, body, otherOwner)).status).toBe(403);
  expect((await redeem(rig, 'A'.repeat(43))).status).toBe(401);
  expect((await redeem(rig, token)).status).toBe(201);
});

test('a link lasts five minutes, and a sign-in eight hours', async () => {
  const rig = await startWithOwners();
  const [early, late] = [await linkFor(rig), await linkFor(rig)];
  stepClock(240);
  const { browser } = await redeem(rig, early);
  stepClock(61);
  expect((await redeem(rig, late)).status).toBe(401);
  stepClock(8 * 3600 - 180);
  expect(await statusOf(rig, browser)).toBe(200);
  stepClock(120);
  expect(await statusOf(rig, browser)).toBe(401);
  expect((await rig.admin('GET', SESSIONS)).json.sessions).toEqual([]);
});

test('a sign-in cannot renew itself, and is not accepted on the proxy port', async () => {
  const rig = await startWithOwners();
  const { browser } = await signIn(rig, operator);
  expect((await rig.admin('POST', '/console/links', undefined, browser)).json.code).toBe('denied');
  const body = { token: await linkFor(rig, operator), public_key: browser.publicKey };
  expect((await rig.admin('POST', SESSIONS, body, browser)).json.code).toBe('denied');
  expect((await act(rig, 'team', browser)).status).toBe(401);
  expect((await act(rig, 'team', Object.assign(browser, { name: operator.name }))).status).toBe(401);
  expect(rig.agent.received).toEqual([]);
});

const original = { public_key: owner.publicKey };
const moveTo = (section) => (rig: Rig) =>
  rig.reconfigure((config) => {
    for (const from of ['owners', 'actors']) Reflect.deleteProperty(config[from], owner.name);
    delete config.actors['planner.aint'].owner;
    config[section][owner.name] = original;
  });
const useKey = (key) => (rig: Rig) => rig.reconfigure((config) => (config.owners[owner.name].public_key = key));

test.each([
  ['key is replaced', useKey(new Actor(owner.name).publicKey), useKey(owner.publicKey)],
  ['role is taken away', moveTo('actors'), moveTo('owners')],
  [
    'key is revoked',
    (rig: Rig) => rig.admin('POST', '/revoke', { agent: owner.name, reason: 'lost' }),
    (rig: Rig) => rig.admin('DELETE', `/revocations/${owner.name}`),
  ],
])("sign-ins and links end permanently when the person's %s", async (_what, change, undo) => {
  const rig = await startWithOwners();
  const { browser } = await signIn(rig);
  const token = await linkFor(rig);
  await change(rig);
  expect([await statusOf(rig, browser), (await redeem(rig, token)).status]).toEqual([401, 401]);
  await expect.poll(() => rig.receipts().filter(({ step }) => step === 'sign_in_lapsed')).toHaveLength(2);
  await undo(rig);
  expect(await statusOf(rig, owner)).toBe(200);
  expect([await statusOf(rig, browser), (await redeem(rig, token)).status]).toEqual([401, 401]);
});

test("an owner lists and ends its own sign-ins, and an operator anyone's", async () => {
  const rig = await startWithOwners();
  const [own, foreign] = [await signIn(rig), await signIn(rig, otherOwner)];
  const end = async ({ json }, by) => (await rig.admin('DELETE', `${SESSIONS}/${json.id}`, undefined, by)).status;
  expect((await rig.admin('GET', SESSIONS, undefined, owner)).json.sessions).toEqual([own.json]);
  expect((await rig.admin('GET', SESSIONS)).json.sessions).toHaveLength(2);
  expect([await end(foreign, owner), await statusOf(rig, foreign.browser)]).toEqual([404, 200]);
  expect([await end(foreign, operator), await statusOf(rig, foreign.browser)]).toEqual([200, 401]);
  expect([await end(own, own.browser), await statusOf(rig, own.browser)]).toEqual([200, 401]);
});
