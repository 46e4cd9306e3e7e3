import { expect, test } from 'vitest';
import { operator, stranger } from '../support/actors.js';
import { button, chromiumForFile, confirm, expectFitsPhone, expectText, go, PHONE } from '../support/console.js';
import { alice, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const { signIn } = chromiumForFile();

async function openActor(rig: Rig, name: string, options = {}) {
  const page = await signIn(rig, operator, options);
  await go(page, 'Actors');
  await button(page, name).click();
  return page;
}

test('on a phone, an operator grants and ends a relation, revokes an actor and lifts that, told the effects each time', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  await rig.push(stranger);
  const page = await openActor(rig, stranger.name, PHONE);
  await page.getByRole('checkbox', { name: 'ipoll_push', exact: true }).check();
  for (const [press, effect, status, after] of [
    ['Grant relation…', 'Of its 1 waiting request', 200, 'set by an operator'],
    ['End relations…', 'The relation for ipoll_push ends', 202, 'ended'],
    ['Revoke…', 'Its channels, its signed documents', 401, 'stranger.aint is revoked, so every request'],
    ['Lift revocation…', 'Nothing that ended', 202, 'Revoke…'],
  ] as const) {
    await button(page, press).tap();
    await expectFitsPhone(page);
    await confirm(page, effect);
    await expectText(page.getByRole('dialog'), after);
    expect((await rig.push(stranger)).status).toBe(status);
  }
  await page.keyboard.press('Escape');
  await expectText(page.locator(':focus'), stranger.name);
  await expectFitsPhone(page);
});

test("editing a relation keeps its end, and does not overwrite another operator's edit", async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const expires = new Date(Date.now() + 110 * 60_000 + 25_000).toISOString();
  const grant = (intents) => rig.admin('PUT', `/relations/${stranger.name}`, { intents, expires });
  await grant(['ipoll_push']);
  const page = await openActor(rig, stranger.name);
  await page.reload();
  await expect
    .poll(() => page.getByRole('region', { name: 'Relations' }).innerText())
    .toMatch(/ends in 1 h (50|49) min/);
  await page.getByRole('checkbox', { name: 'book_meeting' }).check();
  await grant(['draft_email']);
  await button(page, 'Start again').click();
  await page.getByRole('checkbox', { name: 'book_meeting' }).check();
  await button(page, 'Change relation…').click();
  await confirm(page, 'It covers draft_email and book_meeting');
  const { relations } = (await rig.admin('GET', `/actors/${stranger.name}`)).json;
  expect(relations).toMatchObject([{ intents: ['draft_email', 'book_meeting'], expires }]);
});

test('the only operator is not offered to revoke itself, and revoking an owner names what that ends', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const page = await openActor(rig, operator.name);
  await expectText(page.getByRole('dialog'), 'The only operator cannot be revoked');
  expect(await button(page, 'Revoke…').count()).toBe(0);
  await page.goBack();
  await button(page, alice.name).click();
  await button(page, 'Revoke…').click();
  await confirm(page, 'passkeys', 'The overrides with which it loosened a class end');
});
