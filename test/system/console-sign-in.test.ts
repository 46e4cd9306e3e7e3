import { expect, test } from 'vitest';
import type { Route } from 'playwright-core';
import { startReceiver } from '../autonomy/support.js';
import { operator } from '../support/actors.js';
import {
  addAuthenticator,
  button,
  byName,
  chromiumForFile,
  confirm,
  expectFitsPhone,
  expectText,
  go,
  paneOf,
  pay,
  PHONE,
} from '../support/console.js';
import { alice, assistant, bob, buyer, consoleLink, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const { open, signIn } = chromiumForFile();

test('a link works once, is removed from the address bar, and creates a non-extractable key that survives a reload', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const link = await consoleLink(rig);
  const { page } = await open(link);
  await expectText(page.getByRole('banner'), operator.name);
  expect(page.url()).not.toContain('token');
  await page.reload();
  await expectText(page.getByRole('banner'), operator.name);
  const exported = await page.evaluate(`new Promise((resolve) => {
      indexedDB.open('cortexgate').onsuccess = ({ target }) => {
        target.result.transaction('session').objectStore('session').get('current').onsuccess = ({ target }) =>
          crypto.subtle.exportKey('pkcs8', target.result.privateKey).then(resolve, (error) => resolve(error.name));
      };
    })`);
  expect(exported).toBe('InvalidAccessError');

  const { page: second } = await open(link);
  await expectText(second.getByRole('alert'), 'This link has been used');
  expect(await second.getByRole('navigation').count()).toBe(0);
});

test('signing out ends the sign-in at the gateway, and ending it at the gateway signs the page out', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const sessions = async () => (await rig.admin('GET', '/console/sessions')).json.sessions;
  const page = await signIn(rig);
  await button(page, 'Sign out').click();
  await expectText(page.locator('body'), 'You have signed out');
  expect(await sessions()).toEqual([]);

  await page.goto(await consoleLink(rig, alice));
  await expectText(page.getByRole('banner'), alice.name);
  await rig.admin('DELETE', `/console/sessions/${(await sessions())[0].id}`);
  await expectText(page.locator('body'), 'Your sign-in has ended');
});

test('with a passkey, a phone goes from a notification to an approval in three taps', async () => {
  const receiver = await startReceiver();
  const rig = await Rig.start((config) => {
    withOwnersAndAgents(config);
    config.owners[alice.name].notify = receiver.url;
    config.policy.intents.pay_invoice.show = ['args.amount'];
  });
  await rig.reconfigure((config) => (config.console_url = byName(rig.adminUrl)));
  const { page } = await open((await rig.admin('POST', '/console/links', undefined, alice)).json.url, PHONE);
  await addAuthenticator(page);
  await page.getByRole('link', { name: 'Add a passkey' }).tap();
  await button(page, 'Add a passkey').tap();
  await expectText(page.getByRole('region', { name: 'Passkeys' }), 'not used yet');
  await expectFitsPhone(page);

  const followNextLink = async (count) => {
    await button(page, 'Sign out').tap();
    await expectText(page.locator('h1'), 'You have signed out');
    if (count === 1) await page.evaluate('localStorage.clear()');
    await page.goto('about:blank');
    await pay(rig);
    await expect.poll(receiver.notifications).toHaveLength(count);
    await page.goto(receiver.notifications().at(-1).link);
  };
  // The link is the first tap. This browser has forgotten that it ever had a passkey.
  await followNextLink(1);
  await expectText(page.locator('h1'), 'Sign in to see this request');
  expect(await page.content()).not.toContain('pay_invoice');
  await button(page, 'Sign in with a passkey').tap();
  await expectText(paneOf(page).locator('dl').first(), '120');
  const { y, height } = (await button(page, 'Approve once').boundingBox())!;
  expect(y + height).toBeLessThanOrEqual(PHONE.viewport.height);
  await button(page, 'Approve once').tap();
  await expectText(paneOf(page), 'Delivered');

  // From then on it asks for the passkey by itself.
  await followNextLink(2);
  await button(page, 'Approve once').tap();
  await expect.poll(() => rig.agent.received.length).toBe(2);

  await go(page, alice.name);
  await button(page, 'Remove').tap();
  await confirm(page, 'this one too');
  await expectText(page.locator('h1'), 'Your sign-in has ended');
  await button(page, 'Sign in with a passkey').tap();
  await expectText(page.getByRole('main'), 'This passkey was removed');
});

test('all tabs share one sign-in, and none becomes another person without saying so', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const signedIn = async () => (await rig.admin('GET', '/console/sessions')).json.sessions.map(({ name }) => name);
  const first = await signIn(rig, alice);
  const second = await first.context().newPage();
  await second.goto(await consoleLink(rig, bob));
  await expectText(second.getByRole('banner'), bob.name);
  await expectText(first.getByRole('main'), `This tab was signed in as ${alice.name}`);
  await expect.poll(signedIn).toEqual([bob.name]);
  await first.reload();
  await button(first, `Continue as ${bob.name}`).click();
  await expectText(first.getByRole('banner'), bob.name);

  await second.goto(await consoleLink(rig, bob));
  await button(second, 'Sign out').click();
  await expectText(first.locator('h1'), 'You have signed out in another tab');
  await expect.poll(signedIn).toEqual([]);
});

test('a sign-in that is slow or fails says so, and storage that never answers does not stop it', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const { page } = await open(`${rig.adminUrl}/console`);
  await page.addInitScript('indexedDB.open = () => ({})');
  const request = new Promise<Route>((resolve) => void page.route('**/console/sessions', resolve, { times: 1 }));
  await page.goto('about:blank');
  await page.goto(await consoleLink(rig));
  await expectText(page.locator('h1'), 'Signing in…');
  await (await request).abort();
  await expectText(page.getByRole('alert'), 'The gateway does not answer');
  await button(page, 'Try again').click();
  await expectText(page.getByRole('banner'), operator.name);
});

test('a lost connection is reported, and the report goes once it is back', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const id = await pay(rig);
  await rig.admin('POST', `/holds/${id}/reject`);
  const page = await signIn(rig);
  await expectText(page.getByRole('main'), 'Nothing is waiting');
  await page.route('**/admin/**', (route) => route.abort());
  await expectText(page.getByRole('alert'), 'Trying again');
  expect(await page.getByRole('main').innerText()).not.toContain('Nothing is waiting');
  await page.evaluate(`location.hash = 'inbox?hold=${id}'`);
  await expectText(paneOf(page), 'Trying again');
  await page.unrouteAll();
  await expectText(paneOf(page), 'Rejected');
  await expect.poll(() => page.getByRole('alert').count()).toBe(0);
});

test("an owner sees nothing of another owner's, even at an address that names it", async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const [, theirs] = [await pay(rig), await pay(rig, buyer)];
  const page = await signIn(rig, alice);
  for (const [view, expected] of [
    ['Inbox', 'pay_invoice'],
    ['Autonomy', '65/80'],
    ['Activity', 'pay_invoice'],
    ['Actors', '1 actor'],
  ]) {
    await go(page, view);
    await expectText(page.getByRole('main'), expected);
    await expectText(page.getByRole('main'), assistant.name);
    expect(await page.content()).not.toMatch(/buyer\.aint|bob\.aint/);
  }
  await page.evaluate(`location.hash = 'inbox?hold=${theirs}'`);
  await expect.poll(() => paneOf(page).innerText()).toBe('There is no hold with this id.');
  await page.evaluate(`location.hash = 'actors?actor=${buyer.name}'`);
  await expectText(page.getByRole('dialog'), 'There is no actor with this name.');
});
