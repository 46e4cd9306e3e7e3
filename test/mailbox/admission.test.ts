import { expect, test } from 'vitest';
import { planner, stranger, worker } from '../support/actors.js';
import { PUSH, Rig } from '../support/rig.js';
import { contents, pull, read, respond, TASK, withMailbox } from './support.js';

const start = (edit?: (config: any) => unknown) => Rig.start((config) => (withMailbox(config), edit?.(config)));

test('a message that the mailbox could not keep is refused with its cause, and is not held', async () => {
  const rig = await start();
  const pushes: [object, string][] = [
    [{ content: undefined }, 'needs content'],
    [{ content: { text: 'hi' } }, 'content must be a string'],
    [{ session_id: 7 }, 'session_id must be a string'],
    [{ session_id: 's'.repeat(257) }, 'up to 256'],
    [{ metadata: [] }, 'metadata must be a JSON object'],
    [{ metadata: { trust_score: 1 } }, 'metadata.trust_score'],
    [{ Content: 'other' }, 'content more than once'],
  ];
  for (const [fields, cause] of pushes)
    expect((await rig.push(stranger, fields)).json).toMatchObject({
      code: 'bad_request',
      reason: expect.stringContaining(cause),
    });
  const { id } = (await rig.push(planner)).json;
  const responses: [object, string][] = [
    [{ poll_id: undefined }, 'needs poll_id'],
    [{ response: null }, 'needs response'],
    [{ metadata: { reply_to: 'other' } }, 'metadata.reply_to'],
    [TASK, 'is an ACK'],
  ];
  for (const [fields, cause] of responses)
    expect((await respond(rig, worker, id, fields)).json).toMatchObject({
      code: 'bad_request',
      reason: expect.stringContaining(cause),
    });
  expect((await rig.admin('GET', '/holds')).json.holds).toEqual([]);
});

test('a query that cannot be read is refused, and takes no message', async () => {
  const rig = await start();
  await rig.push(planner);
  const paths = {
    'pull/worker?mark_read=maybe': 'mark_read',
    'pull/worker?mark_read=true&mark_read=false': 'mark_read',
    'pull/worker?mark_read=true&limit=0': 'limit',
    'pull/worker?mark_read=true&limit=-1': 'limit',
    'history/worker?offset=x': 'offset',
    'history/worker?poll_type=MAIL': 'poll_type',
    'history/worker?include_archived=2': 'include_archived',
  };
  for (const [path, key] of Object.entries(paths))
    expect((await read(rig, worker, path)).json, path).toMatchObject({
      code: 'bad_request',
      reason: expect.stringContaining(key),
    });
  expect(await pull(rig)).toHaveLength(1);
});

test.each(['enforce', 'shadow'])(
  'in %s mode a mailbox is closed to others, and holds what falls short',
  async (mode) => {
    const rig = await start((config) => (config.mode = mode));
    const held = await rig.push(stranger);
    expect(held.status).toBe(202);
    expect((await rig.send('POST', PUSH, {}, '{"to_agent":"worker","content":"x"}')).json.code).toBe('unsigned');
    expect((await rig.push(planner, { from_agent: stranger.name })).json.code).toBe('sender_mismatch');
    expect((await rig.push(planner, { to_agent: stranger.name })).json.code).toBe('wrong_recipient');
    expect((await rig.send('GET', '/api/ipoll/pull/worker')).json.code).toBe('unsigned');
    for (const path of ['pull/worker', 'history/worker', 'history?agent=worker'])
      expect((await read(rig, planner, path)).json.code).toBe('not_yours');
    expect(await pull(rig)).toEqual([]);
    await rig.admin('POST', `/holds/${held.json.id}/approve`);
    await expect.poll(() => pull(rig, worker, '')).toMatchObject([{ id: held.json.id }]);
  },
);

test('a message has a proven sender even where the floor asks for none', async () => {
  const rig = await start((config) => (config.policy.intents.ipoll_push = { required_posture: '#00000' }));
  expect((await rig.send('POST', PUSH, {}, '{"to_agent":"worker","content":"x"}')).json.code).toBe('unsigned');
  expect(await pull(rig)).toEqual([]);
});

test('the policy can hold a response, which then arrives under the id of its hold', async () => {
  const rig = await start((config) => (config.policy.intents.ipoll_respond = { class: 'send_external' }));
  const { id } = (await rig.push(planner)).json;
  const held = (await respond(rig, worker, id)).json;
  expect(held).toMatchObject({ decision: 'hold', action: 'ipoll_respond', needs: ['approval'] });
  await rig.admin('POST', `/holds/${held.id}/approve`);
  await expect.poll(() => pull(rig, planner, '')).toMatchObject([{ id: held.id, reply_to: id }]);
});

test('rules judge a message before the mailbox gets it', async () => {
  const rules = [
    { when: "args.content.contains('pay')", then: 'ask' },
    { when: "args.content.contains('wipe')", then: 'deny' },
  ];
  const rig = await start((config) => (config.policy.intents.ipoll_push = { rules }));
  const statuses: number[] = [];
  for (const content of ['hello', 'pay', 'wipe']) statuses.push((await rig.push(planner, { content })).status);
  expect(statuses).toEqual([200, 202, 403]);
  expect(contents(await pull(rig))).toEqual(['hello']);
});

test("the status is open, and tells a signer only of that signer's mailbox", async () => {
  const rig = await start();
  await rig.push(planner);
  for (const path of ['/api/ipoll/status', '/health'])
    expect((await rig.send('GET', path)).json).toEqual({ status: 'online' });
  expect((await read(rig, worker, 'status')).json).toEqual({
    status: 'online',
    pending_messages: 1,
    pending_by_agent: { worker: 1 },
  });
  expect((await read(rig, planner, 'status')).json.pending_by_agent).toEqual({ planner: 0 });
});

test('a reload turns the mailbox on and off, and an upstream keeps the other routes', async () => {
  const rig = await Rig.start((config) => config.policy.routes.push({ path: '/notes', action: 'ipoll_push' }));
  await rig.push(planner, { content: 'before' });
  await rig.reconfigure((config) => (config.mailbox = true));
  await rig.push(planner, { content: 'kept' });
  await rig.send('GET', '/health');
  await rig.bound(planner, 'POST', '/notes', { content: 'note' });
  await rig.reconfigure((config) => (config.mailbox = false));
  await rig.push(planner, { content: 'after' });
  expect(rig.agent.received.map(({ url }) => url)).toEqual([PUSH, '/health', '/notes', PUSH]);
  await rig.reconfigure((config) => (config.mailbox = true));
  expect(contents(await pull(rig))).toEqual(['kept']);
});
