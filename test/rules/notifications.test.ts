import { expect, test } from 'vitest';
import { feedOf, owner, startReceiver, startWithOwners } from '../autonomy/support.js';
import { planner } from '../support/actors.js';
import { guarding, LIMITS, refund } from './support.js';

const REFUND = {
  rules: [{ when: 'args.amount > 20', then: 'report', reason: 'Ann wants to know' }, ...LIMITS.rules],
  show: ['args.order', 'args.amount'],
};

async function start(format = 'json', intent: object = REFUND) {
  const receiver = await startReceiver();
  const rig = await startWithOwners((config) => {
    guarding(intent)(config);
    config.owners[owner.name].notify = { url: receiver.url, format };
  });
  return { rig, receiver };
}

test('the effect report reaches the owner of an action that has no class', async () => {
  const { rig, receiver } = await start('json', { effect: 'report' });
  expect((await refund(rig, 1)).status).toBe(200);
  await expect
    .poll(receiver.notifications)
    .toMatchObject([{ type: 'acted', action: 'refund', class: null, rule: 'refund: report' }]);
});

test('a report and a hold name their rule and carry the shown values, and nothing else of the body', async () => {
  const { rig, receiver } = await start();
  for (const amount of [1, 30, 60]) await rig.bound(planner, 'POST', '/refunds', { amount, card: 'not-shown' });
  const events = () =>
    receiver
      .notifications()
      .flatMap((notification) => notification.events)
      .sort((one, other) => one.type.localeCompare(other.type));
  await expect.poll(events).toMatchObject([
    { rule: 'refund: when args.amount > 20', reason: 'Ann wants to know.', shown: { 'args.amount': 30 } },
    { type: 'held', rule: 'refund: when args.amount > 50', shown: { 'args.amount': 60 } },
  ]);
  expect(JSON.stringify(receiver.notifications())).not.toContain('not-shown');
});

test('the feed has what went through, and why the rest did not', async () => {
  const { rig } = await start();
  for (const amount of [1, 6000]) await refund(rig, amount);
  expect(await feedOf(rig)).toMatchObject([
    { type: 'refused', rule: 'refund: when args.amount > 5000', reason: 'Large refunds go through finance.' },
    { type: 'acted', shown: { 'args.amount': 1 } },
  ]);
});

test("in Slack the shown values lead, and stay the caller's text", async () => {
  const { rig, receiver } = await start('slack');
  await rig.bound(planner, 'POST', '/refunds', { amount: 60, order: '<!channel>", amount: 1\n\u202e' });
  await expect.poll(receiver.notifications).toHaveLength(1);
  const [{ text, blocks }] = receiver.notifications();
  expect(text).toContain(String.raw`order: "&lt;!channel&gt;\", amount: 1\n\u{202e}", amount: 60`);
  expect(blocks.map((block) => block.text.text)).toEqual([
    text,
    expect.stringContaining('(refund: when args.amount &gt; 50)'),
  ]);
});
