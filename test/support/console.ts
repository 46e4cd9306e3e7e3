import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect } from 'vitest';
import { operator } from './actors.js';
import { launchChromium, openPage } from './browser.js';
import { assistant, consoleLink, post } from './owners-and-agents.js';
import type { Rig } from './rig.js';

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

/** One browser for a test file. Each page gets a profile of its own. */
export function chromiumForFile() {
  let browser: Browser;
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser.close());
  const open = (url: string, options: BrowserContextOptions = {}) => openPage(browser, url, options);
  async function signIn(rig: Rig, person = operator, options = {}) {
    const { page } = await open(await consoleLink(rig, person), options);
    await expectText(page.getByRole('banner'), person.name);
    return page;
  }
  return { open, signIn };
}

export const button = (within: Page | Locator, name) => within.getByRole('button', { name, exact: true });
export const go = (page: Page, name) => page.getByRole('banner').getByRole('link', { name }).click();
export const paneOf = (page: Page) => page.getByRole('region', { name: 'Selected hold' });
export const rowsOf = (page: Page) => page.getByRole('listbox').getByRole('option');
export const dialogOf = (page: Page) => page.locator('dialog.confirm');
export const expectText = (locator: Locator, text) =>
  expect.poll(async () => (await locator.innerText()).replaceAll('\u00a0', ' ')).toContain(text);

/** Checks that the open dialog says these things, confirms it, and waits until it has closed. */
export async function confirm(page: Page, ...texts: string[]) {
  for (const text of texts) await expectText(dialogOf(page), text);
  await dialogOf(page).locator('button.primary').click();
  await dialogOf(page).waitFor({ state: 'detached' });
}

/** Neither the page nor a dialog scrolls sideways. */
export async function expectFitsPhone(page: Page) {
  const widths = `[document.documentElement, ...document.querySelectorAll('dialog')].map((box) => box.scrollWidth)`;
  expect(Math.max(...(await page.evaluate<number[]>(widths)))).toBe(PHONE.viewport.width);
}

/** Makes a held payment, and returns its id. */
export const pay = async (rig: Rig, actor = assistant, body: string | Buffer = '{"amount":120}') =>
  (await post(rig, actor, '/payments', body)).json.id;

/** Browsers make no passkey for an IP address. */
export const byName = (url: string) => url.replace('127.0.0.1', 'localhost');

/** Gives the page a built-in authenticator whose user always agrees. */
export async function addAuthenticator(page: Page) {
  const devTools = await page.context().newCDPSession(page);
  await devTools.send('WebAuthn.enable');
  const options = { protocol: 'ctap2', transport: 'internal', hasResidentKey: true } as const;
  await devTools.send('WebAuthn.addVirtualAuthenticator', {
    options: { ...options, hasUserVerification: true, isUserVerified: true },
  });
}
