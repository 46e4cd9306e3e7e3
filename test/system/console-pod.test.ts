import { expect, onTestFinished, test } from 'vitest';
import { operator } from '../support/actors.js';
import { launchChromium, openPage } from '../support/browser.js';
import { consoleLink } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

test("the console shows what is wrong with the gateway's pod", async () => {
  const [rig, browser] = await Promise.all([Rig.start(), launchChromium()]);
  onTestFinished(() => browser.close());
  const warning = 'The agent can be reached directly at 10.244.0.7:8000, round the gateway.';
  rig.gateway!.services.pod.setWarning('bypass', warning);
  const { page } = await openPage(browser, await consoleLink(rig, operator));
  await expect.poll(() => page.getByRole('alert').allInnerTexts()).toEqual([warning]);
});
