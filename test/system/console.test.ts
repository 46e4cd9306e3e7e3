import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { listed, startGuarded, tool } from '../protocols/server-support.js';
import { mcpPolicy, toolCall } from '../protocols/support.js';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { launchChromium, openPage } from '../support/browser.js';
import {
  alice,
  assistant,
  bob,
  buyer,
  claimName,
  consoleLink,
  withOwnersAndAgents,
  post,
} from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

const signIn = async (rig, person = operator, options = {}) =>
  (await openPage(browser, await consoleLink(rig, person), options)).page;
const button = (within: Page | Locator, name) => within.getByRole('button', { name, exact: true });
const go = (page: Page, name) => page.getByRole('link', { name }).click();
const paneOf = (page: Page) => page.getByRole('region', { name: 'Selected hold' });
const rowsOf = (page: Page) => page.getByRole('listbox').getByRole('option');
const expectText = (locator: Locator, text) => expect.poll(() => locator.innerText()).toContain(text);
const pay = async (rig, actor = assistant, body: string | Buffer = '{"amount":120}') =>
  (await post(rig, actor, '/payments', body)).json.id;

describe('signing in', () => {
  test('a link works once, is removed from the address bar, and creates a non-extractable key that survives a reload', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    const link = await consoleLink(rig);
    const { page } = await openPage(browser, link);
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

    const { page: second } = await openPage(browser, link);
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

  test("an owner sees nothing of another owner's, and the gateway refuses the browser's requests for it", async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    const [mine, theirs] = [await pay(rig), await pay(rig, buyer)];
    const page = await signIn(rig, alice);
    await expectText(paneOf(page), mine);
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

    // Rewriting the lists makes the page request the other owner's hold and feed, under its own signature.
    await page.route(/\/admin\/(holds|owners)\?/, async (route) => {
      const text = await (await route.fetch()).text();
      await route.fulfill({ json: JSON.parse(text.replaceAll(mine, theirs).replaceAll(alice.name, bob.name)) });
    });
    await go(page, 'Inbox');
    await expectText(paneOf(page), 'There is no hold with this id');
    await go(page, 'Autonomy');
    await expectText(page.getByRole('region', { name: 'Feed' }), 'An owner may see and change only its own settings');
    await page.unrouteAll({ behavior: 'wait' });
  });

  test('a gateway that stops responding is reported', async () => {
    const rig = await Rig.spawn(withOwnersAndAgents);
    const page = await signIn(rig);
    await expectText(page.getByRole('main'), 'Nothing is waiting');
    await rig.stop('SIGKILL');
    await expectText(page.getByRole('alert'), 'The gateway does not answer');
  });
});

describe('the inbox', () => {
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

  test('approving for a while admits the next request too', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    expect((await rig.push(stranger)).status).toBe(202);
    const page = await signIn(rig);
    await button(page, 'Approve for').click();
    await expectText(paneOf(page), 'Delivered');
    expect((await rig.push(stranger)).status).toBe(200);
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

  test('holds are paginated, and a narrow screen shows either the list or the hold', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    for (let amount = 1; amount <= 53; amount++) await pay(rig, assistant, `{"amount":${amount}}`);
    const page = await signIn(rig, operator, { viewport: { width: 375, height: 700 } });
    await expect.poll(() => rowsOf(page).count()).toBe(50);
    await button(page, 'Next').click();
    await expect.poll(() => rowsOf(page).count()).toBe(3);
    await rowsOf(page).last().click();
    await expectText(paneOf(page), '"amount": 53');
    expect(await page.getByRole('listbox').isVisible()).toBe(false);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
    await page.keyboard.press('Escape');
    await expect.poll(() => rowsOf(page).count()).toBe(3);
  });

  test('an operator accepts a proposal and approves a claim, whose descriptions are shown as plain text', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    await rig.bound(planner, 'POST', '/api/snaft/propose', { to: worker.name, intent: '<i>plan</i>\u202e' });
    await claimName(rig, new Actor('newcomer.aint'), '<i>new</i>\u001b');
    const page = await signIn(rig);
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
    await page.screenshot({ path: '/tmp/callers-py/shot.png' });
    await button(page, 'Accept').click();
    await expectText(page.getByRole('main'), 'No tools are waiting');
    expect(await listed(rig)).toEqual(['read']);
  });
});

describe("a caller's text", () => {
  async function openHold(body, target = '/payments', headers = {}) {
    const rig = await Rig.start(withOwnersAndAgents);
    await post(rig, assistant, target, body, headers);
    const { page, faults } = await openPage(browser, await consoleLink(rig));
    return { page, faults, body: page.getByRole('region', { name: 'Body' }) };
  }

  test('is shown as plain text, with invisible characters marked and credentials hidden', async () => {
    const markup = '<img src=x onerror=alert(1)><script>alert(2)</script>';
    const { page, body } = await openHold(
      `${markup}\u001b[2J\u202egpj.exe\u200b\u{e0041}\ufe0f\u3164\r`,
      '/payments?to=<i>x</i>&api_key=s3cret',
      { authorization: 'Bearer s3cret', 'content-type': 'text/<i>html</i>' },
    );
    await expectText(body, `${markup}‹U+001B›[2J‹U+202E›gpj.exe‹U+200B›‹U+E0041›‹U+FE0F›‹U+3164›‹U+000D›`);
    await expectText(paneOf(page), '/payments?to=<i>x</i>');
    expect(await page.locator('main :is(img, script, i)').count()).toBe(0);
    expect(await page.content()).not.toMatch(/s3cret|\u202e/);
  });

  test('is truncated in the list and complete in the detail pane, when it is the name of a tool', async () => {
    const rig = await Rig.start(mcpPolicy);
    await post(rig, stranger, '/mcp', toolCall(`<i>look</i>\u202e${'x'.repeat(100)}`));
    const page = await signIn(rig);
    await expectText(rowsOf(page), `tools/call:<i>look</i>‹U+202E›${'x'.repeat(57)}…`);
    await expectText(paneOf(page), `tools/call:<i>look</i>‹U+202E›${'x'.repeat(100)}`);
    expect(await page.locator('main i').count()).toBe(0);
    expect(await page.getByRole('listbox').evaluate((list: any) => list.scrollWidth - list.clientWidth)).toBe(0);
  });

  test('keeps a repeated key in the readable rendering', async () => {
    const raw = '{"amount":1,"amount":90000000000000000001}';
    const { body } = await openHold(raw);
    await expectText(body, '"amount": 1,\n  "amount": 90000000000000000001');
    await expectText(body, 'A key is repeated');
    await button(body, 'Raw').click();
    await expectText(body, raw);
  });

  test('is marked where it is cut, and can be shown to its end', async () => {
    const { body } = await openHold(`${'a\u200b'.repeat(50_000)}the end`);
    await expectText(body, 'Cut here: 68,007 more characters');
    await button(body, 'Show all').click();
    await expectText(body, 'a‹U+200B›the end');
  });

  test.each([500, 20_000])('wraps, and is never clipped, after %i marks that allow no line break', async (count) => {
    const { body } = await openHold(`${'(\u00a0'.repeat(count)}the end`);
    const overflow = await body.locator('pre').evaluate((block: any) => block.scrollWidth - block.clientWidth);
    expect(overflow).toBe(0);
  });

  test('can be read even if it is not UTF-8', async () => {
    const bytes = Buffer.from('pay \xff all', 'latin1');
    const { body } = await openHold(bytes);
    await expectText(body, 'pay \ufffd all');
    await button(body, 'Base64').click();
    await expectText(body, bytes.toString('base64'));
  });

  test('cannot become markup even through a bug in the page, because Trusted Types are enforced', async () => {
    const { page, faults } = await openHold('');
    await expect(page.evaluate(`document.body.innerHTML = '<b>x</b>'`)).rejects.toThrow('TrustedHTML');
    await expect.poll(() => faults).toEqual(['require-trusted-types-for']);
    faults.length = 0;
  });
});

describe('the other views', () => {
  test('a tier that an owner changes is enforced, and the financial class cannot be loosened', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    const draft = async () => (await post(rig, assistant, '/drafts', '{}')).status;
    const page = await signIn(rig, alice);
    await go(page, 'Autonomy');
    const tiers = page.getByRole('group', { name: 'Tier of draft_external' });
    for (const [control, tier, status] of [
      [button(tiers, 'Act and tell'), 'act and tell', 200],
      [button(tiers, 'Never'), 'never', 403],
      [button(page, 'Reset draft_external'), 'ask first', 202],
    ] as const) {
      await control.click();
      await expectText(page.getByRole('status'), `draft_external: ${tier}.`);
      expect(await draft()).toBe(status);
    }
    await expectText(page.getByRole('region', { name: 'Feed' }), 'assistant.aint did draft_email');
    expect(await button(page.getByRole('group', { name: 'Tier of financial' }), 'Act and report').isDisabled()).toBe(
      true,
    );

    await button(page.getByRole('group', { name: 'Tier of send_external in customers' }), 'Act and report').click();
    await expectText(page.getByRole('status'), 'send_external in customers: act and report.');
    expect((await post(rig, assistant, '/mail', '{}')).status).toBe(200);
  });

  test('a score that an operator sets unlocks a class', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    const page = await signIn(rig);
    await go(page, 'Autonomy');
    await page.getByLabel('Owner').selectOption(bob.name);
    await expectText(page.getByRole('main'), '20/60');
    await page.getByLabel('New sync score').fill('60');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('main'), '60/80');
    expect((await post(rig, buyer, '/meetings', '{}')).status).toBe(200);
  });

  test('activity can be filtered, and compares each posture digit with the floor', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    await rig.push(planner);
    const held = (await rig.push(stranger)).json;
    const page = await signIn(rig);
    await go(page, 'Activity');
    const rows = page.getByRole('region', { name: 'Decisions' }).getByRole('listitem');
    await expect.poll(() => rows.count()).toBe(2);
    await page.getByRole('combobox', { name: 'Decision' }).selectOption('hold');
    await expect.poll(() => rows.count()).toBe(1);
    await page.getByRole('img', { name: `posture ${held.route_posture}, floor ${held.required_posture}` }).click();
    await expectText(page.getByRole('list', { name: 'Posture against the floor' }), '1 needs 4');
  });

  test('an operator grants and ends a relation, revokes an actor and lifts the revocation', async () => {
    const rig = await Rig.start(withOwnersAndAgents);
    const page = await signIn(rig);
    await go(page, 'Actors');
    await button(page, stranger.name).click();
    for (const [check, press, toast, status] of [
      ['ipoll_push', 'Grant relation', 'Granted', 200],
      [undefined, 'End relations', 'Ended', 202],
      ['I am sure', 'Revoke', 'Revoked', 401],
      [undefined, 'Lift revocation', 'Lifted', 202],
    ]) {
      if (check) await page.getByRole('checkbox', { name: String(check), exact: true }).check();
      await button(page, press).click();
      await expectText(page.locator('.toast'), toast);
      expect((await rig.push(stranger)).status).toBe(status);
    }
    await page.keyboard.press('Escape');
    await expectText(page.locator(':focus'), stranger.name);
  });
});
