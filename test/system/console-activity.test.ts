import { readFileSync } from 'node:fs';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { cliIn } from '../cli/support.js';
import { parseCsv, searchAll, writeReceipts } from '../receipts/support.js';
import { operator } from '../support/actors.js';
import { launchChromium, openPage } from '../support/browser.js';
import { alice, assistant, buyer, consoleLink, post, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { isReady, postgresForFile } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();
let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const expectText = (locator: Locator, text) => expect.poll(() => locator.innerText()).toContain(text);
const results = (page: Page) => page.getByRole('region', { name: 'Decisions' });
const rows = (page: Page) => results(page).locator('.decision');
const overflow = (page: Page) => page.evaluate('document.documentElement.scrollWidth - 360');

async function openActivity(rig: Rig, person = operator, options = {}) {
  const { page } = await openPage(browser, await consoleLink(rig, person), options);
  await page.getByRole('link', { name: 'Activity' }).click();
  return page;
}

async function exported(page: Page, format: string) {
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: `Export ${format}` }).click(),
  ]);
  return readFileSync(await download.path(), 'utf8');
}

test('the search, its page and its open row survive Back and reload, while new receipts arrive', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  await writeReceipts(rig, 1200, (index) => ({
    actor: 'caller.aint',
    action: `act_${index}`,
    rule: index % 10 ? undefined : 'big',
  }));
  const page = await openActivity(rig);
  await expectText(results(page), '1,200 receipts');
  await page.getByRole('searchbox', { name: 'Rule' }).fill('big');
  await expectText(results(page), '120 receipts');
  await page.getByRole('button', { name: 'Next' }).click();
  await page.getByRole('button', { name: 'act_690' }).click();
  await writeReceipts(rig, 60, () => ({ action: 'later', rule: 'big' }));

  await page.reload();
  await expectText(results(page).getByRole('button', { expanded: true }), 'act_690');
  await expectText(results(page), '120 receipts until');
  await page.getByRole('button', { name: 'Show the latest' }).click();
  await expectText(results(page), '180 receipts');
  await page.goBack();
  await expectText(results(page), 'Page 2');
  expect(await page.getByRole('searchbox', { name: 'Rule' }).inputValue()).toBe('big');

  await page.getByRole('searchbox', { name: 'Rule' }).fill('');
  await expectText(results(page), '1,260 receipts');
  const ids = (await exported(page, 'JSON Lines'))
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line).id);
  expect(ids).toEqual((await searchAll(rig, 'event=decision&admin=false&order=oldest&limit=1000')).map(({ id }) => id));
});

test("a period is given in the browser's time zone, and shadow mode is not said to have held anything", async () => {
  const rig = await Rig.start((config) => (withOwnersAndAgents(config), (config.mode = 'shadow')));
  await post(rig, assistant, '/mail', '{}');
  const page = await openActivity(rig, operator, { timezoneId: 'Asia/Tokyo' });
  await expectText(rows(page), 'Would hold');
  await expectText(rows(page), 'Shadow mode forwarded it all the same.');
  const inTokyo = (minutes) => new Date(Date.now() + (9 * 60 + minutes) * 60_000).toISOString().slice(0, 16);
  await page.getByRole('combobox', { name: 'Period' }).selectOption('between');
  await page.getByLabel('Until', { exact: true }).fill(inTokyo(-5));
  await expectText(results(page), 'No receipts');
  await page.getByLabel('From', { exact: true }).fill(inTokyo(-3));
  await expectText(page.getByRole('alert'), 'Set From before Until.');
  await page.getByLabel('Until', { exact: true }).fill(inTokyo(5));
  await expectText(results(page), '1 receipt');
});

test("on a phone, an owner searches two replicas, reads a hold's story and exports only its own", async () => {
  const store = await postgres().newDatabase();
  const configure = (config) => {
    withOwnersAndAgents(config);
    config.store = store;
    Object.assign(config.policy.intents.pay_invoice, {
      show: ['args.to'],
      rules: [{ when: 'args.amount > 50', then: 'ask', reason: 'Large payments are checked.' }],
    });
  };
  const [one, other] = [await Rig.start(configure), await Rig.start(configure)];
  for (const rig of [one, other]) await expect.poll(() => isReady(rig)).toBe(true);
  await post(one, assistant, '/meetings', '{}');
  await post(other, buyer, '/payments', '{"amount":1}');
  const { id } = (await post(other, assistant, '/payments', `{"to":"<b>${'Ünal'.repeat(30)}</b>","amount":120}`)).json;
  await one.admin('POST', `/holds/${id}/approve`, { note: '=cmd|x' }, alice);
  await expect.poll(() => one.holdStatus(id)).toBe('delivered');

  const page = await openActivity(one, alice, PHONE);
  await expectText(results(page), '2 receipts');
  await page.getByRole('button', { name: 'It needed approval. Large payments are checked.' }).tap();
  expect(await overflow(page)).toBe(0);
  await page.getByRole('link', { name: 'Read its whole story' }).tap();
  await page.reload();
  await expectText(page.getByRole('region', { name: 'What was asked' }), '"amount": 120');
  const happened = page.getByRole('region', { name: 'What happened' });
  await expectText(happened, 'The answer was 200');
  expect(await happened.innerText()).toMatch(
    /Held for approval.*args.amount > 50.*Approved by alice.aint.*=cmd\|x.*Delivered.*taken/s,
  );
  await expectText(page.getByRole('region', { name: 'Receipts' }), 'alice.aint approved the hold');
  expect(await overflow(page)).toBe(0);

  await page.goBack();
  await page.getByRole('combobox', { name: 'Kind' }).selectOption('any');
  await expectText(results(page), '6 receipts');
  const records = parseCsv(await exported(page, 'CSV'));
  expect(records.map(({ actor }) => actor)).toEqual(Array(6).fill(assistant.name));
  expect(records.find(({ step }) => step === 'approved')).toMatchObject({ by: alice.name, note: "'=cmd|x" });

  await page.goto(`${one.adminUrl}/console#activity?hold=h_0`);
  await expectText(page.getByRole('main'), 'no longer keeps this hold');
});

test('replicas share one index, and the command line and the search agree on their receipts', async () => {
  const store = await postgres().newDatabase();
  const [one, other] = [
    await Rig.start((config) => (config.store = store)),
    await Rig.start((config) => (config.store = store)),
  ];
  for (const rig of [one, other]) await expect.poll(() => isReady(rig)).toBe(true);
  await Promise.all([one, other].map((rig) => writeReceipts(rig, 4500, (index) => ({ actor: `a${index % 50}.aint` }))));
  await other.gateway!.services.receiptIndex.save(() => false);
  await other.stop();
  const stored = await one.gateway!.services.store.list<any>({ kind: 'receipt_block_summary' } as any);
  expect(stored).toContainEqual(
    expect.objectContaining({ chain: other.gateway!.services.committer.chain.id, lastSeq: 4096 }),
  );

  const ids = (receipts) => receipts.map(({ id }) => id);
  const found = ids(await searchAll(one, 'actor=%22a7.aint%22&order=oldest&limit=70'));
  expect(found).toHaveLength(180);
  expect(ids((await cliIn(one.folder).json('receipts list --actor a7 --limit 0')).receipts)).toEqual(found);
});
