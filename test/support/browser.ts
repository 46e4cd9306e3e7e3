import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

const CHROMIUM_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export function browserOnPath(name: 'chromium' | 'firefox-esr') {
  const found = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((file) => existsSync(file));
  if (!found) throw new Error(`These tests need ${name} on PATH. On Debian: bash .ci/setup/${name.split('-')[0]}.sh`);
  return found;
}

export function launchChromium() {
  return chromium.launch({ executablePath: browserOnPath('chromium'), args: CHROMIUM_FLAGS });
}

/**
 * A page in a profile of its own. The test fails if it leaves anything in `faults`: an uncaught error, a dialog,
 * a breach of the content security policy, or a request to another origin.
 */
export async function openPage(browser: Browser, url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
  const faults: string[] = [];
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await context.exposeFunction('reportFault', (fault) => faults.push(fault));
  await context.addInitScript(
    `addEventListener('securitypolicyviolation', (event) => reportFault(event.effectiveDirective))`,
  );
  const page = await context.newPage();
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('request', (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  await page.goto(url);
  return { page, faults };
}
