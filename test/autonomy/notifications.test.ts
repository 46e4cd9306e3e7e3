import { expect, onTestFinished, test, vi } from 'vitest';
import { NOTIFICATION_FORMATS } from '../../src/notifications/notification-format.js';
import { mcpPolicy, post, toolCall } from '../protocols/support.js';
import { operator, planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';
import {
  act,
  isSignedBy,
  otherOwner,
  owner,
  rival,
  setScore,
  startReceiver,
  startWithOwners,
  withOwners,
} from './support.js';

const notifying = (notify) => (config) => (config.owners[owner.name].notify = notify);
const notificationKey = async (rig) => (await rig.admin('GET', '/me', undefined, owner)).json.notification_key;
const outcomes = (rig, result) => rig.metric('cortexgate_notifications_total', { result });

/** Pauses every new `AbortSignal.timeout` in this process. Returns a function that starts their timers. */
function deferTimeouts() {
  const waiting: (() => unknown)[] = [];
  const spy = vi.spyOn(AbortSignal, 'timeout').mockImplementation((milliseconds) => {
    const later = new AbortController();
    waiting.push(() => setTimeout(() => later.abort(), milliseconds).unref());
    return later.signal;
  });
  onTestFinished(() => spy.mockRestore());
  return () => (spy.mockRestore(), waiting.forEach((start) => start()));
}

async function startWithReceiver(format = 'json') {
  const receiver = await startReceiver();
  return { receiver, rig: await startWithOwners(notifying({ url: `${receiver.url}/hook?team=1`, format })) };
}

test('a report is signed with the key that /admin/me names; act_and_tell sends none', async () => {
  const { rig, receiver } = await startWithReceiver();
  await setScore(rig, 80);
  await act(rig, 'meet');
  await act(rig, 'draft');
  await expect
    .poll(receiver.notifications)
    .toMatchObject([{ to: owner.name, type: 'acted', actor: planner.name, action: 'draft', class: 'draft_external' }]);
  const [received] = receiver.received;
  const key = await notificationKey(rig);
  expect(isSignedBy(key, received!)).toBe(true);
  expect(isSignedBy(key, { ...received!, body: received!.body.replace('draft', 'craft') })).toBe(false);
  expect(isSignedBy(key, { ...received!, url: '/hook?team=2' })).toBe(false);
  expect(isSignedBy(key, received!, otherOwner.name)).toBe(false);
  expect(received!.headers['signature-input']).toMatch(/keyid="worker.aint".*tag="ops.aint"/);
});

test("operators are notified of every hold, and an owner only of its own agents' holds", async () => {
  const receiver = await startReceiver();
  const rig = await startWithOwners((config) => {
    config.operators[operator.name].notify = receiver.url;
    for (const { name } of [owner, otherOwner]) config.owners[name].notify = receiver.url;
  });
  const ids = [await act(rig, 'pay'), await act(rig, 'pay', rival), await rig.push(stranger)].map(
    ({ json }) => json.id,
  );
  const notifiedHolds = ({ name }) =>
    receiver.notifications().flatMap(({ to, events }) => (to === name ? events.map(({ hold }) => hold) : []));
  await expect.poll(() => [operator, owner, otherOwner].map(notifiedHolds)).toEqual([ids, [ids[0]], [ids[1]]]);
});

test.each([
  ['financial', 'read_team'],
  ['send_external', 'read_team'],
  ['read_team', 'governance'],
])('a hold of class %s that declares %s is reported under the stricter class', async (name, declared) => {
  const { rig, receiver } = await startWithReceiver();
  await rig.reconfigure((config) => (config.policy.intents.ipoll_push = { class: name }));
  const message = JSON.parse(messageFrom(planner, { metadata: { action_class: declared } }));
  const { id } = (await rig.bound(planner, 'POST', PUSH, message)).json;
  const stricter = name === 'read_team' ? declared : name;
  await expect.poll(receiver.notifications).toMatchObject([{ type: 'held', hold: id, class: stricter }]);
});

test('a failed notification is retried with backoff, with the same content and a fresh signature', async () => {
  const { rig, receiver } = await startWithReceiver();
  const times: number[] = [];
  receiver.respond = (_request, response) =>
    response.writeHead([500, 302][times.push(Date.now()) - 1] ?? 200, { location: '/elsewhere' }).end();
  await act(rig, 'pay');
  await expect.poll(() => outcomes(rig, 'sent'), { timeout: 30_000 }).toBe(1);
  const distinct = (read) => new Set(receiver.received.map(read)).size;
  expect(distinct(({ url, body, headers }) => url + body + headers['idempotency-key'])).toBe(1);
  expect(distinct(({ headers }) => headers.signature)).toBe(3);
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(1000);
  expect(times[2]! - times[1]!).toBeGreaterThanOrEqual(2000);
});

test('a notification is dropped after three days, and the next one is sent', async () => {
  const { rig, receiver } = await startWithReceiver();
  receiver.respond = (_request, response) => response.writeHead(500).end();
  await act(rig, 'pay');
  await expect.poll(() => outcomes(rig, 'failed')).toBeGreaterThan(0);
  stepClock(71 * 3600);
  const failed = await outcomes(rig, 'failed');
  await expect.poll(() => outcomes(rig, 'failed')).toBeGreaterThan(failed);
  stepClock(2 * 3600);
  await expect.poll(() => outcomes(rig, 'dropped')).toBe(1);
  const { id } = (await act(rig, 'pay')).json;
  await expect.poll(() => receiver.notifications().at(-1).hold).toBe(id);
});

test('queued notifications survive kill -9, and are signed with the same key', async () => {
  const receiver = await startReceiver();
  receiver.close();
  const rig = await Rig.spawn(withOwners(notifying(receiver.url)));
  const key = await notificationKey(rig);
  await setScore(rig, 80);
  await act(rig, 'draft');
  await expect.poll(() => outcomes(rig, 'failed')).toBeGreaterThan(0);
  const { id } = (await act(rig, 'pay')).json;
  await rig.stop('SIGKILL');
  await receiver.listen();
  await rig.spawn();
  await expect.poll(receiver.notifications, { timeout: 30_000 }).toMatchObject([{ action: 'draft' }, { hold: id }]);
  expect(receiver.received.map((received) => isSignedBy(key, received))).toEqual([true, true]);
});

test('a receiver that hangs delays no request and no other receiver, and is retried', async () => {
  const [stuck, working] = [await startReceiver(), await startReceiver()];
  stuck.respond = () => undefined;
  const rig = await startWithOwners((config) => {
    notifying(stuck.url)(config);
    config.owners[otherOwner.name].notify = working.url;
  });
  const startTimeouts = deferTimeouts();
  await act(rig, 'pay');
  await expect.poll(stuck.notifications).toHaveLength(1);
  await setScore(rig, 80);
  expect([(await act(rig, 'draft')).status, (await act(rig, 'pay')).status]).toEqual([200, 202]);
  await act(rig, 'draft', rival);
  await expect.poll(working.notifications).toHaveLength(1);
  // All that happened while the first attempt was still open.
  expect(await outcomes(rig, 'failed')).toBe(0);
  startTimeouts();
  await expect.poll(() => stuck.notifications()[1]?.id, { timeout: 30_000 }).toBe(stuck.notifications()[0].id);
});

test('a burst is summarised: every event is counted, and holds are listed before reports', async () => {
  const { rig, receiver } = await startWithReceiver();
  receiver.respond = (_request, response) => response.writeHead(503).end();
  await setScore(rig, 80);
  await act(rig, 'draft');
  await expect.poll(receiver.notifications).not.toEqual([]);
  await Promise.all(Array.from({ length: 70 }, () => act(rig, 'draft')));
  const { id } = (await act(rig, 'pay')).json;
  await rig.gateway!.services.notifier.save();
  receiver.respond = (_request, response) => response.end();
  await expect.poll(() => outcomes(rig, 'sent'), { timeout: 40_000 }).toBe(2);
  const summary = receiver.notifications().at(-1);
  expect(summary).toMatchObject({ type: 'summary', counts: { acted: 70, held: 1 }, omitted: 21 });
  expect(summary.events.map(({ hold }) => hold)).toContain(id);
});

test("for Slack, a caller's text is plain, escaped, and marked where it is cut", async () => {
  const { rig, receiver } = await startWithReceiver('slack');
  const { id } = (await act(rig, `pay/<!channel>&<@U1>*bold*/${'x'.repeat(300)}`)).json;
  await expect.poll(receiver.notifications).toHaveLength(1);
  const [{ text, blocks }] = receiver.notifications();
  expect(text).toBe(`At worker.aint, planner.aint is waiting to do pay (financial), hold ${id}.`);
  expect(blocks.map((block) => block.text.type)).toEqual(['plain_text', 'plain_text']);
  expect(blocks[1].text.text).toMatch(/^POST \/pay\/&lt;!channel&gt;&amp;&lt;@U1&gt;\*bold\*\/x+… financial/);
  expect(receiver.received[0]!.body).not.toMatch(/[<>]/);
});

test('the notification of a held MCP call names its tool as plain text, and omits its arguments', async () => {
  const [json, slack] = [await startReceiver(), await startReceiver()];
  const rig = await startWithOwners((config) => {
    mcpPolicy(config);
    config.policy.intents.use_tools = { class: 'financial' };
    config.operators[operator.name].notify = json.url;
    notifying({ url: slack.url, format: 'slack' })(config);
  });
  await post(rig, toolCall(`<!channel>\n${'x'.repeat(300)}`, { card: 'hush' }));
  await expect.poll(json.notifications).toMatchObject([{ call: `tools/call:<!channel>\n${'x'.repeat(178)}…` }]);
  await expect.poll(slack.notifications).toHaveLength(1);
  expect(slack.notifications()[0].blocks[1].text.text).toMatch(
    /^POST \/mcp "tools\/call:&lt;!channel&gt;\\u\{a\}x+…" /,
  );
  expect(JSON.stringify([json.notifications(), slack.notifications()])).not.toContain('hush');
});

test('a revoked owner gets no more notifications', async () => {
  const { rig, receiver } = await startWithReceiver();
  await rig.admin('POST', '/revoke', { agent: owner.name, reason: 'left' });
  await act(rig, 'pay');
  await expect.poll(() => outcomes(rig, 'dropped')).toBe(1);
  expect(receiver.received).toEqual([]);
});

test.each(['', 'x'])('a long Slack text is not cut within a character, after %j', (start) => {
  const shown = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`v${index}`, '😀'.repeat(39)]));
  const event = { type: 'held', actor: planner.name, action: `pay${start}`, shown };
  const notification = { id: 'n', counts: { held: 1 }, events: [event] };
  const body = NOTIFICATION_FORMATS.slack({ name: 'worker.aint' } as any, owner.name as any, notification as any);
  expect(JSON.stringify(body)).not.toMatch(/\\ud83d/);
});
