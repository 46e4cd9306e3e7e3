import { expect, test } from 'vitest';
import { configSchema } from '../../src/config/schema.js';
import { Actor, operator, planner } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { act, feedOf, owner, setScore, startReceiver, startWithOwners } from './support.js';

async function start(edit?, format = 'json') {
  const receiver = await startReceiver();
  const rig = await startWithOwners((config) => {
    config.console_url = 'https://gateway.example/console/';
    config.owners[owner.name].notify = { url: receiver.url, format };
    config.operators[operator.name].notify = receiver.url;
    edit?.(config);
  });
  const eventsFor = ({ name }) => receiver.notifications().flatMap(({ to, events }) => (to === name ? events : []));
  const answer = (status) => (rig.agent.respond = (_request, response) => response.writeHead(status).end());
  return { rig, receiver, eventsFor, answer };
}

test('a notification links to its hold, in both formats', async () => {
  const { rig, receiver } = await start(undefined, 'slack');
  const { id } = (await act(rig, 'pay')).json;
  const link = `https://gateway.example/console#inbox?hold=${id}`;
  await expect.poll(receiver.notifications).toHaveLength(2);
  expect(receiver.notifications().find(({ to }) => to)).toMatchObject({ link, events: [{ link }] });
  expect(
    receiver
      .notifications()
      .find(({ blocks }) => blocks)
      .blocks.at(-1).text.text,
  ).toBe(`*<${link}|Review and decide>*`);
  expect((await rig.admin('POST', '/console/links')).json.url).toMatch(/^https:\/\/gateway\.example\/console#token=/);
});

test.each([
  ['https://Gateway.example', 'https://gateway.example'],
  ['http://localhost:9901/console', 'http://localhost:9901'],
  ['https://gateway.example/gate', undefined],
  ['https://gateway.example/console#inbox', undefined],
])('console_url %s is read as %s', (given, origin) => {
  expect(configSchema.shape.console_url.safeParse(given).data).toBe(origin);
});

test('only the approver is told that a delivery failed, and the feed and the inbox say so too', async () => {
  const { rig, eventsFor, answer } = await start();
  answer(422);
  const { id } = (await act(rig, 'pay')).json;
  await rig.admin('POST', `/holds/${id}/approve`, {}, owner);
  const failed = { type: 'failed', hold: id, reason: 'The agent answered 422.' };
  await expect.poll(() => eventsFor(owner)).toMatchObject([{ type: 'held' }, failed]);
  expect(eventsFor(operator)).toMatchObject([{ type: 'held' }]);
  expect(await feedOf(rig)).toMatchObject([failed, { type: 'held' }]);
  const undelivered = async (person) => (await rig.admin('GET', '/inbox', undefined, person)).json.undelivered;
  expect([await undelivered(owner), await undelivered(operator)]).toMatchObject([[{ id }], []]);
});

test('the approver hears once of a delivery that keeps failing, and again when it arrives', async () => {
  const { rig, eventsFor, answer } = await start();
  answer(503);
  const { id } = (await act(rig, 'pay')).json;
  await rig.admin('POST', `/holds/${id}/approve`, {}, owner);
  await expect.poll(() => eventsFor(owner).at(-1)).toMatchObject({ type: 'failed', retrying: true });
  answer(200);
  stepClock(10);
  await expect.poll(() => eventsFor(owner).map(({ type }) => type)).toEqual(['held', 'failed', 'acted']);
  expect(await feedOf(rig)).toMatchObject([{ type: 'acted' }, { type: 'held' }]);
});

test('the approver is told when a released hold is held again, and when it then arrives', async () => {
  const { rig, eventsFor, answer } = await start();
  answer(503);
  const { id } = (await act(rig, 'pay')).json;
  await rig.admin('POST', `/holds/${id}/approve`, {}, owner);
  await rig.reconfigure((config) => (config.policy.intents.pay.class = 'governance'));
  await expect.poll(() => rig.holdStatus(id)).toBe('held');
  await expect.poll(() => eventsFor(owner).at(-1)).toMatchObject({ retrying: true, class: 'governance' });
  answer(200);
  await rig.admin('POST', `/holds/${id}/approve`);
  await expect.poll(() => eventsFor(owner).at(-1).type).toBe('acted');
  expect(await feedOf(rig)).toMatchObject([{ type: 'acted' }, { type: 'held' }]);
});

test('a pass whose request gets an error is failed, not delivered', async () => {
  const { rig, eventsFor, answer } = await start((config) => {
    config.policy.routes.unshift({ method: 'POST', path: '/charge', action: 'pay', on_hold: 'wait' });
  });
  answer(500);
  const waiting = act(rig, 'charge');
  await expect.poll(() => eventsFor(owner)).toHaveLength(1);
  const [{ hold }] = eventsFor(owner);
  await rig.admin('POST', `/holds/${hold}/approve`, {}, owner);
  expect((await waiting).status).toBe(500);
  await expect.poll(() => eventsFor(owner).at(-1)).toMatchObject({ type: 'failed', hold });
  expect(await rig.holdStatus(hold)).toBe('failed');
});

test('an allowed request that fails is listed as failed, and a report of it is corrected', async () => {
  const { rig, eventsFor, answer } = await start();
  await setScore(rig, 80);
  await act(rig, 'team');
  answer(500);
  await act(rig, 'draft');
  rig.agent.close();
  await act(rig, 'meet');
  await expect
    .poll(() => feedOf(rig))
    .toMatchObject([
      { type: 'failed', action: 'meet', reason: expect.stringContaining('502') },
      { type: 'failed', action: 'draft', reason: expect.stringContaining('500') },
      { type: 'acted', action: 'team' },
    ]);
  await expect.poll(() => eventsFor(owner)).toMatchObject([{ type: 'acted' }, { type: 'failed', action: 'draft' }]);
});

test('a busy agent pushes neither another agent nor its own hold out of the feed', async () => {
  const quiet = new Actor('quiet.aint');
  const rig = await startWithOwners((config) => {
    config.actors[quiet.name] = { public_key: quiet.publicKey, owner: owner.name, relation: { intents: ['*'] } };
  });
  await act(rig, 'team', quiet);
  await act(rig, 'pay');
  for (let round = 0; round < 11; round++) await Promise.all(Array.from({ length: 50 }, () => act(rig, 'profile')));
  const { feed } = (await rig.admin('GET', `/owners/${owner.name}/feed?limit=8`)).json;
  expect(feed.slice(5)).toMatchObject([
    { action: 'profile' },
    { actor: planner.name, type: 'held' },
    { actor: quiet.name },
  ]);
});
