import { expect, test } from 'vitest';
import { mcpPolicy, toolCall } from '../protocols/support.js';
import { stranger } from '../support/actors.js';
import { button, chromiumForFile, expectText, paneOf, rowsOf } from '../support/console.js';
import { assistant, consoleLink, post, withOwnersAndAgents } from '../support/owners-and-agents.js';
import { Rig } from '../support/rig.js';

const { open, signIn } = chromiumForFile();

async function openHold(body, target = '/payments', headers = {}) {
  const rig = await Rig.start(withOwnersAndAgents);
  await post(rig, assistant, target, body, headers);
  const { page, faults } = await open(await consoleLink(rig));
  return { page, faults, body: page.getByRole('region', { name: 'Body' }) };
}

test("a caller's text is shown as plain text, with invisible characters marked and credentials hidden", async () => {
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

test("a caller's text is truncated in the list and complete in the detail pane, when it is the name of a tool", async () => {
  const rig = await Rig.start(mcpPolicy);
  await post(rig, stranger, '/mcp', toolCall(`<i>look</i>\u202e${'x'.repeat(100)}`));
  const page = await signIn(rig);
  await expectText(rowsOf(page), `tools/call:<i>look</i>‹U+202E›${'x'.repeat(57)}…`);
  await expectText(paneOf(page), `tools/call:<i>look</i>‹U+202E›${'x'.repeat(100)}`);
  expect(await page.locator('main i').count()).toBe(0);
  expect(await page.getByRole('listbox').evaluate((list: any) => list.scrollWidth - list.clientWidth)).toBe(0);
});

test('a body keeps a repeated key in the readable rendering', async () => {
  const raw = '{"amount":1,"amount":90000000000000000001}';
  const { body } = await openHold(raw);
  await expectText(body, '"amount": 1,\n  "amount": 90000000000000000001');
  await expectText(body, 'A key is repeated');
  await button(body, 'Raw').click();
  await expectText(body, raw);
});

test("a caller's text is marked where it is cut, and can be shown to its end", async () => {
  const { body } = await openHold(`${'a\u200b'.repeat(50_000)}the end`);
  await expectText(body, 'Cut here: 68,007 more characters');
  await button(body, 'Show all').click();
  await expectText(body, 'a‹U+200B›the end');
});

test.each([500, 20_000])(
  'a body wraps, and is never clipped, after %i marks that allow no line break',
  async (count) => {
    const { body } = await openHold(`${'(\u00a0'.repeat(count)}the end`);
    const overflow = await body.locator('pre').evaluate((block: any) => block.scrollWidth - block.clientWidth);
    expect(overflow).toBe(0);
  },
);

test('a body can be read even if it is not UTF-8', async () => {
  const bytes = Buffer.from('pay \xff all', 'latin1');
  const { body } = await openHold(bytes);
  await expectText(body, 'pay \ufffd all');
  await button(body, 'Base64').click();
  await expectText(body, bytes.toString('base64'));
});

test('text cannot become markup even through a bug in the page, because Trusted Types are enforced', async () => {
  const { page, faults } = await openHold('');
  await expect(page.evaluate(`document.body.innerHTML = '<b>x</b>'`)).rejects.toThrow('TrustedHTML');
  await expect.poll(() => faults).toEqual(['require-trusted-types-for']);
  faults.length = 0;
});

test('ordinary text is shown as its writer meant it, however it was escaped', async () => {
  const raw = String.raw`{"text":"Gr\u00fc\u00dfe \ud83d\udc69\u200d\ud83d\udcbb \u2764\ufe0f\r\nSay \"hi\"","hidden":"\u202e"}`;
  const { page, body } = await openHold(raw, '/payments?max_tokens=100&to=M%C3%BCller');
  await expect.poll(() => body.locator('.framed').textContent()).toBe('"Grüße 👩\u200d💻 ❤\ufe0f\r\nSay "hi""');
  expect(await body.locator('mark').allInnerTexts()).toEqual(['‹U+202E›']);
  await expectText(paneOf(page), '/payments?max_tokens=100&to=Müller');
  await button(body, 'Raw').click();
  await expectText(body, raw);
});

test('a form is shown field by field', async () => {
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const { body } = await openHold('to=M%C3%BCller+GmbH&amount=5', '/payments', headers);
  await expectText(body, '"to" = "Müller GmbH"\n"amount" = "5"');
});
