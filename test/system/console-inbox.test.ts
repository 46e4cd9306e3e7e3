import { expect, test } from 'vitest';
import type { Locator } from 'playwright-core';
import { listed, startGuarded, tool } from '../protocols/server-support.js';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import {
  button,
  chromiumForFile,
  confirm,
  dialogOf,
  expectFitsPhone,
  expectText,
  paneOf,
  pay,
  PHONE,
  rowsOf,
} from '../support/console.js';
import { alice, assistant, buyer, claimName, post, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const { signIn } = chromiumForFile();

test('a hold appears by itself, and its owner approves it and sees it delivered', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const page = await signIn(rig, alice);
  await expectText(page.getByRole('main'), 'Nothing is waiting');
  await pay(rig);
  await expectText(paneOf(page), '"amount": 120');
  expect(rig.agent.received).toEqual([]);
  await button(page, 'Approve once').click();
  await expectText(paneOf(page), 'Delivered');
  await expectText(paneOf(page), '"status": "taken"');
  expect(rig.agent.received).toMatchObject([{ url: '/payments', body: '{"amount":120}' }]);
});

test('a hold that has changed is approved only once it has been read again', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const id = await pay(rig);
  const page = await signIn(rig);
  await expectText(paneOf(page), id);
  const stale = (await rig.admin('GET', `/holds/${id}`)).json;
  await page.route(`**/admin/holds/${id}`, (route) => route.fulfill({ json: stale }));
  await rig.reconfigure((config) => (config.policy.intents.pay_invoice.class = 'governance'));
  await expect.poll(async () => (await rig.admin('GET', `/holds/${id}`)).json.classes).toEqual(['governance']);

  await button(page, 'Approve once').click();
  await expectText(paneOf(page), `The hold has changed since version ${stale.version}`);
  await page.unrouteAll({ behavior: 'wait' });
  await expectText(paneOf(page), 'Read it again');
  expect(await button(page, 'Approve once').isDisabled()).toBe(true);
  expect(await rig.holdStatus(id)).toBe('held');
  await button(page, 'I have read it').click();
  await button(page, 'Approve once').click();
  await expectText(paneOf(page), 'Delivered');
});

test('a hold can be decided by keyboard alone, and polling keeps focus, selection and a half-typed note', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const [first, second] = [await pay(rig), await pay(rig, buyer)];
  const page = await signIn(rig);
  const tabTo = async (target: Locator) => {
    for (let stops = 0; (await target.and(page.locator(':focus')).count()) === 0; stops++) {
      expect(stops).toBeLessThan(30);
      await page.keyboard.press('Tab');
    }
  };
  await expectText(paneOf(page), first);
  await tabTo(page.getByRole('listbox'));
  await page.keyboard.press('ArrowDown');
  await expectText(paneOf(page), second);
  await page.keyboard.press('Enter');
  await tabTo(page.getByRole('textbox', { name: 'Note' }));
  await page.keyboard.type('Not this ');

  await rig.admin('POST', `/holds/${first}/reject`);
  await expect.poll(() => rowsOf(page).count()).toBe(1);
  await page.keyboard.type('month');
  await tabTo(button(page, 'Reject'));
  await page.keyboard.press('Enter');
  await expect
    .poll(async () => (await rig.admin('GET', `/holds/${second}`)).json)
    .toMatchObject({ status: 'rejected', note: 'Not this month' });
  await expect.poll(() => paneOf(page).and(page.locator(':focus')).count()).toBe(1);
});

test('an operator accepts a proposal and approves a claim, whose descriptions are shown as plain text', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  await rig.bound(planner, 'POST', '/api/snaft/propose', { to: worker.name, intent: '<i>plan</i>\u202e' });
  await claimName(rig, new Actor('newcomer.aint'), '<i>new</i>\u001b');
  const page = await signIn(rig);
  await expectText(page.getByRole('main'), '1 proposal to review');
  await expect.poll(() => page.title()).toMatch(/^\(2\)/);
  await button(page, 'Proposals (1)').click();
  await expectText(page.getByRole('article'), '<i>plan</i>‹U+202E›');
  await button(page, 'Accept').click();
  await expectText(page.getByRole('main'), 'No proposals are waiting');
  await button(page, 'Claims (1)').click();
  await expectText(page.getByRole('article'), '<i>new</i>‹U+001B›');
  await button(page, 'Approve').click();
  await expectText(page.getByRole('main'), 'No claims are waiting');
  expect((await rig.admin('GET', '/snaft')).json.proposals).toMatchObject([{ status: 'open' }]);
  expect((await rig.admin('GET', '/claims')).json.claims).toMatchObject([{ status: 'active' }]);
});

test('a changed tool is shown as a difference with its invisible characters, and accepted', async () => {
  const { rig, server } = await startGuarded({ pin_tools: true });
  for (const description of ['Reads. Writes.', 'Reads. <i>Sends</i>\u200b\u{e0041}. Writes.']) {
    server.result = () => ({ tools: [tool('read', description)] });
    await listed(rig);
  }
  const page = await signIn(rig);
  await button(page, 'Tools (1)').click();
  await expectText(page.getByRole('insertion'), '<i>Sends</i>‹U+200B›‹U+E0041›.');
  await button(page, 'Accept').click();
  await expectText(page.getByRole('main'), 'No tools are waiting');
  expect(await listed(rig)).toEqual(['read']);
});

test('approving for a while says first what else it releases', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  for (const type of ['PUSH', 'PUSH', 'PUSH', 'TASK']) await rig.push(stranger, { poll_type: type });
  const page = await signIn(rig);
  await button(page, 'For a while…').click();
  await confirm(page, 'It also releases 2 other waiting requests');
  await expect.poll(() => rig.agent.received.length).toBe(3);
  expect((await rig.push(stranger)).status).toBe(200);
});

test("on a phone, one sender's 199 holds hide nothing else, and four taps reject exactly those that were shown", async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  await Promise.all(Array.from({ length: 199 }, (_, index) => rig.push(stranger, { content: `offer ${index}` })));
  const payment = await pay(rig);
  const page = await signIn(rig, operator, PHONE);
  await expectText(rowsOf(page).last(), 'pay_invoice');
  await expectFitsPhone(page);
  await page.getByText('Show all 199').tap();
  await page.getByLabel('Select the 199 shown').tap();
  const late = (await rig.push(stranger)).json.id;
  await expect.poll(() => rowsOf(page).count()).toBe(200);
  await button(page, 'Reject 199').tap();
  await expectFitsPhone(page);
  await confirm(page, 'Reject these 199 requests?', 'offer 198');
  expect((await rig.admin('GET', '/holds?status=held')).json.holds).toMatchObject([{ id: payment }, { id: late }]);
});

test('a search finds one request among 300, and Back and reload keep the search and the open hold', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  await Promise.all(Array.from({ length: 300 }, (_, index) => pay(rig, assistant, `{"invoice":"INV-${index}-X"}`)));
  const page = await signIn(rig, alice, PHONE);
  await page.getByRole('searchbox').fill('inv-217-');
  await expect.poll(() => rowsOf(page).count()).toBe(1);
  await rowsOf(page).tap();
  await page.reload();
  await expectText(paneOf(page), '"invoice": "INV-217-X"');
  expect(await page.getByRole('listbox').isVisible()).toBe(false);
  await expectFitsPhone(page);
  await page.goBack();
  await expectText(rowsOf(page), 'INV-217-X');
  expect(await page.getByRole('searchbox').inputValue()).toBe('inv-217-');
  await page.goBack();
  await expectText(rowsOf(page).first(), 'Show all 300');
  expect(await page.getByRole('searchbox').inputValue()).toBe('');
});

test('keys select and decide, always through a question, and a hold that was decided meanwhile is reported', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const ids = [await pay(rig), await pay(rig), await pay(rig)];
  const page = await signIn(rig, alice);
  await expectText(paneOf(page), ids[0]);
  await page.keyboard.press('a');
  await expectText(dialogOf(page), 'Approve this request?');
  expect(await rig.holdStatus(ids[0])).toBe('held');
  await page.keyboard.press('Enter');
  await dialogOf(page).waitFor({ state: 'detached' });
  await expectText(paneOf(page), ids[1]);
  await expect.poll(() => page.locator(`#${ids[0]}`).count()).toBe(0);

  for (const key of ['x', 'j', 'x', 'a']) await page.keyboard.press(key, { delay: 50 });
  await expectText(dialogOf(page), 'Approve these 2 requests?');
  await rig.admin('POST', `/holds/${ids[2]}/reject`);
  await page.keyboard.press('Enter');
  await expectText(dialogOf(page), 'Approved 1 request. Left alone: 1. The hold is rejected');
  await expect.poll(() => rig.agent.received.length).toBe(2);
});

test('a delivery that is stuck and then fails is never shown as delivered, and its approver is told', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  let status = 503;
  rig.agent.respond = (_request, response) => response.writeHead(status).end();
  await pay(rig);
  const page = await signIn(rig, alice);
  await button(page, 'Approve once').click();
  await expectText(paneOf(page), 'Not delivered yet');
  status = 422;
  await expectText(paneOf(page), 'It did not go through. The agent answered 422.');
  await expectText(page.getByRole('alert'), 'You approved pay_invoice from assistant.aint, but it did not go through.');
  await button(page.getByRole('alert'), 'Dismiss').click();
  await page.reload();
  await expectText(paneOf(page), 'Failed');
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a pass is shown as waiting for its sender, then as used, then as failed', async () => {
  const rig = await Rig.start((config) => {
    withOwnersAndAgents(config);
    Object.assign(config.policy.routes.at(-1), { on_hold: 'wait', hold_wait: '1ms' });
  });
  const answering = new Promise<any>((resolve) => (rig.agent.respond = (_request, response) => resolve(response)));
  await pay(rig);
  const page = await signIn(rig, alice);
  await button(page, 'Approve once').click();
  await expectText(paneOf(page), 'Approved, not used yet');
  const repeated = post(rig, assistant, '/payments', '{"amount":120}');
  await expectText(paneOf(page), 'Used');
  (await answering).writeHead(500).end();
  expect((await repeated).status).toBe(500);
  await expectText(paneOf(page), 'Failed');
});
