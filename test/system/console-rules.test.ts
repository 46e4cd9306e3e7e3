import type { Browser, Locator } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LIMITS } from '../rules/support.js';
import { launchChromium, openPage } from '../support/browser.js';
import { alice, assistant, buyer, consoleLink, post, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const expectText = (locator: Locator, text) => expect.poll(() => locator.innerText()).toContain(text);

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
  const { page } = await openPage(browser, await consoleLink(rig, alice));

  const row = page.getByRole('listbox').getByRole('option');
  await expectText(row, 'order: "<b>A-1</b>‹U+202E›", amount: 120');
  await expectText(row, 'refund: when args.amount > 50');
  const pane = page.getByRole('region', { name: 'Selected hold' });
  await expectText(pane.locator('dl').first(), '"<b>A-1</b>‹U+202E›"');
  await expectText(pane, 'refund: when args.amount > 50');

  await page.getByRole('link', { name: 'Autonomy' }).click();
  const budgets = page.getByRole('region', { name: 'Budgets' });
  await expectText(budgets, '20.5 of 500 per 1d');
  await expectText(budgets, '20.5 frees up in 23 h');
  expect(await budgets.getByRole('listitem').count()).toBe(1);
  await expectText(page.getByRole('region', { name: 'Feed' }), 'Large refunds go through finance.');

  await page.getByRole('link', { name: 'Activity' }).click();
  await page.getByRole('button', { name: 'Large refunds go through finance.' }).click();
  await expectText(page.getByRole('region', { name: 'Decisions' }), 'refund: when args.amount > 5000');
});
