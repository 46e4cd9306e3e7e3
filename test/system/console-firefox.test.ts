import { expect, onTestFinished, test } from 'vitest';
import { launch } from 'puppeteer-core';
import { browserOnPath } from '../support/browser.js';
import { pay } from '../support/console.js';
import { alice, consoleLink, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

test('in Firefox a link signs in, the sign-in survives a reload, and holds are approved, one and many', async () => {
  const rig = await Rig.start(withOwnersAndAgents);
  const [id] = [await pay(rig), await pay(rig), await pay(rig)];
  const browser = await launch({
    browser: 'firefox',
    executablePath: browserOnPath('firefox-esr'),
    // The gateway has an IP address, and Firefox's own services must not be reached.
    extraPrefsFirefox: { 'network.dns.disabled': true },
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const faults: unknown[] = [];
  page.on('pageerror', (error) => faults.push(error));
  const shows = (text) => expect.poll(() => page.evaluate('document.body.innerText')).toContain(text);
  const press = (text) => page.locator(`:is(button, label)::-p-text(${text})`).click();

  await page.goto(await consoleLink(rig, alice));
  await shows(alice.name);
  await page.goto('about:blank');
  await page.goto(`${rig.adminUrl}/console#inbox?hold=${id}`);
  await shows('"amount": 120');
  await press('Approve once');
  await shows('Delivered');
  expect(rig.agent.received).toMatchObject([{ url: '/payments', headers: { 'idempotency-key': id } }]);

  await press('All holds');
  await press('Select the 2 shown');
  await press('Approve 2');
  await page.locator('dialog button.primary').click();
  await shows('Nothing is waiting');
  expect(rig.agent.received).toHaveLength(3);
  await press('Sign out');
  await expect.poll(async () => (await rig.admin('GET', '/console/sessions')).json.sessions).toEqual([]);
  expect(faults).toEqual([]);
});
