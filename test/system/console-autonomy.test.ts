import { expect, test } from 'vitest';
import type { Page } from 'playwright-core';
import { LIMITS } from '../rules/support.js';
import {
  button,
  chromiumForFile,
  confirm,
  dialogOf,
  expectFitsPhone,
  expectText,
  go,
  PHONE,
} from '../support/console.js';
import { alice, assistant, bob, buyer, post, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const { signIn } = chromiumForFile();

const tier = (page: Page, subject, name) =>
  button(page.getByRole('group', { name: `Tier of ${subject}`, exact: true }), name);

test("an owner reads which rule decided, what was asked, and its own agents' budgets", async () => {
  const rig = await Rig.start((config) => {
    withOwnersAndAgents(config);
    const budget = { sum: 'args.amount', limit: 500, per: '1d' };
    config.policy.intents.refund = { ...LIMITS, budget, show: ['args.order', 'args.amount'] };
    config.policy.routes.push({ method: 'POST', path: '/refunds', action: 'refund' });
  });
  const order = '<b>A-1</b>\u202e';
  for (const amount of [20.5, 6000, 120]) await post(rig, assistant, '/refunds', JSON.stringify({ order, amount }));
  expect((await post(rig, buyer, '/refunds', '{"amount":33}')).status).toBe(200);
  const page = await signIn(rig, alice);

  const row = page.getByRole('listbox').getByRole('option');
  await expectText(row, 'order: "<b>A-1</b>‹U+202E›", amount: 120');
  await expectText(row, 'refund: when args.amount > 50');
  const pane = page.getByRole('region', { name: 'Selected hold' });
  await expectText(pane.locator('dl').first(), '"<b>A-1</b>‹U+202E›"');
  await expectText(pane, 'refund: when args.amount > 50');

  await page.getByRole('link', { name: 'Autonomy' }).click();
  const budgets = page.getByRole('region', { name: 'Budgets' });
  await expectText(budgets, '20.5 of 500 per 1d');
  await expectText(budgets, '20.5 frees up in 1 day');
  expect(await budgets.getByRole('listitem').count()).toBe(1);
  await expectText(page.getByRole('region', { name: 'Feed' }), 'Large refunds go through finance.');
});

test('on a phone, a tier says what it will do to waiting requests and to contexts, and is then enforced', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const send = (path) => post(rig, assistant, path, '{}');
  const page = await signIn(rig, alice, PHONE);
  await go(page, 'Autonomy');
  await send('/mail');
  await tier(page, 'send_external in customers', 'Act and tell').tap();
  await confirm(page, 'Up to 1 waiting request of send_external will go ahead at once');
  await expectText(page.getByRole('region', { name: 'Feed' }), 'assistant.aint was allowed to do send_email');
  await expectFitsPhone(page);

  await tier(page, 'send_external', 'Ask first').tap();
  await confirm(page, 'send_external in customers has a setting of its own, and still goes ahead');
  await expectText(page.getByRole('listitem', { name: 'send_external' }), 'The owner set it.');
  await tier(page, 'send_external', 'Never').tap();
  await confirm(page, 'From now on, send_external in customers is refused');
  expect((await send('/mail')).status).toBe(403);
  await expectText(page.getByRole('region', { name: 'Feed' }), 'was refused');
  await button(page, 'Reset send_external').tap();
  await confirm(page, 'waits for a person');
  expect((await send('/mail')).status).toBe(202);
  expect(await tier(page, 'financial', 'Act and report').isDisabled()).toBe(true);

  rig.agent.respond = (_request, response) => response.writeHead(500).end();
  await send('/meetings');
  await expectText(page.getByRole('region', { name: 'Feed' }), 'assistant.aint failed to do book_meeting');
});

test('"Ask first" on a class that a score keeps locked is kept when the score rises', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const page = await signIn(rig, alice);
  await go(page, 'Autonomy');
  await tier(page, 'draft_external', 'Ask first').click();
  await confirm(page, 'whatever the score becomes');
  await rig.admin('PUT', `/owners/${alice.name}/score`, { sync_score: 100 });
  expect((await post(rig, assistant, '/drafts', '{}')).status).toBe(202);
});

test("a score says what it unlocks, and is not set over another operator's change", async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const page = await signIn(rig);
  await go(page, 'Autonomy');
  await page.getByLabel('Owner', { exact: true }).selectOption(bob.name);
  await page.reload();
  await expectText(page.getByRole('main'), '20/60');
  await page.getByLabel('New sync score').fill('60');
  await rig.admin('PUT', `/owners/${bob.name}/score`, { sync_score: 5 });
  await page.keyboard.press('Enter');
  await expectText(dialogOf(page), 'schedule_internal (book_meeting) goes ahead');
  await button(page, 'Apply').click();
  await expectText(dialogOf(page), 'Nothing was changed');
  await button(page, 'Close').click();
  await dialogOf(page).waitFor({ state: 'detached' });
  await expectText(page.getByRole('main'), '5/60');
  await page.getByLabel('New sync score').fill('60');
  await page.keyboard.press('Enter');
  await confirm(page, 'from 5 to 60');
  expect((await post(rig, buyer, '/meetings', '{}')).status).toBe(200);
});

test('an owner who always approves a class is offered to loosen it, and nothing changes until they do', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const send = () => post(rig, assistant, '/mail', '{}');
  const holds = (await Promise.all(Array.from({ length: 10 }, send))).map(({ json: { id } }) => ({ id }));
  await rig.admin('POST', '/holds/approve', { holds }, alice);
  const page = await signIn(rig, alice, PHONE);
  await expectText(page.getByRole('main'), 'You have approved send_external 10 times and refused none');
  expect((await send()).status).toBe(202);
  await button(page, 'Stop asking…').tap();
  await confirm(page, 'goes ahead without asking, and the owner is notified');
  expect((await send()).status).toBe(200);
});
