import { expect, test } from 'vitest';
import { approve, mcpPolicy, post, waitForOneHold, toolCall } from '../protocols/support.js';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const arrivals = ({ agent }: Rig) => agent.received.map(({ body }) => JSON.parse(body).content);

/** Has the agent respond to each message with the status that `statusOf` returns for its content. */
function respondWith(rig: Rig, statusOf: (content: string) => number) {
  rig.agent.respond = (_request, response) => response.writeHead(statusOf(arrivals(rig).at(-1))).end();
}

/** Sends one TASK for each content, and returns the ids of the holds. Without a SNAFT channel, every TASK is held. */
async function hold(rig: Rig, contents: string[], sender = stranger) {
  const ids: string[] = [];
  for (const content of contents) {
    const { status, json } = await rig.push(sender, { content, poll_type: 'TASK' });
    expect(status).toBe(202);
    ids.push(json.id);
  }
  return ids;
}

const expectStatuses = (rig: Rig, ids: string[], statuses: string[]) =>
  expect.poll(() => Promise.all(ids.map((id) => rig.holdStatus(id)))).toEqual(statuses);

test("one sender's holds arrive in order when the agent responds with 503 once", async () => {
  const rig = await Rig.start();
  respondWith(rig, () => (rig.agent.received.length === 1 ? 503 : 200));
  const ids = await hold(rig, ['1', '2', '3', '4', '5']);
  await rig.admin('PUT', `/relations/${stranger.name}`, { intents: ['*'] });
  await rig.openChannel(stranger);
  await expectStatuses(rig, ids, Array(5).fill('delivered'));
  expect(arrivals(rig)).toEqual(['1', '1', '2', '3', '4', '5']);
});

test("a hold that is being retried delays its sender's later holds, and no other sender's", async () => {
  const rig = await Rig.start();
  respondWith(rig, (content) => (content === 'first' ? 503 : 200));
  const ids = [...(await hold(rig, ['first', 'second'])), ...(await hold(rig, ['other'], planner))];
  for (const id of ids) await approve(rig, id);
  await expect.poll(() => rig.holdStatus(ids[2])).toBe('delivered');
  await expect.poll(() => arrivals(rig).filter((content) => content === 'first').length).toBeGreaterThan(1);
  expect(arrivals(rig)).not.toContain('second');

  respondWith(rig, (content) => (content === 'first' ? 400 : 200));
  await expectStatuses(rig, ids, ['failed', 'delivered', 'delivered']);
});

test('a hold that is not released yet does not delay a later one that is', async () => {
  const rig = await Rig.start();
  const ids = await hold(rig, ['waiting', 'approved']);
  await approve(rig, ids[1]);
  await expectStatuses(rig, ids, ['held', 'delivered']);
});

test("an unused MCP pass does not delay its sender's later holds", async () => {
  const rig = await Rig.start(mcpPolicy);
  await post(rig, toolCall('refund'));
  const pass = await waitForOneHold(rig);
  await approve(rig, pass);
  const ids = await hold(rig, ['message'], planner);
  await approve(rig, ids[0]);
  await expectStatuses(rig, [pass, ...ids], ['released', 'delivered']);
});

test('a relation that arrives in the middle of a review releases the oldest hold first', async () => {
  const rig = await Rig.start();
  const ids: string[] = [];
  while (ids.length < 3) ids.push((await rig.push(stranger)).json.id);
  const { holdReview } = rig.gateway!.services;
  await holdReview.task.idle();
  const reviewOne = holdReview.reviewOne.bind(holdReview);
  holdReview.reviewOne = async (hold, options) => {
    if (hold.id === ids[1] && rig.agent.received.length === 0) await rig.admin('PUT', '/relations/stranger', {});
    const reviewed = await reviewOne(hold, options);
    if (reviewed.status === 'released') await expect.poll(() => rig.holdStatus(hold.id)).toBe('delivered');
    return reviewed;
  };
  holdReview.request();
  await expect.poll(() => rig.agent.received.map(({ headers }) => headers['idempotency-key'])).toEqual(ids);
});

test('a pass is never delivered, even if the store has it as due', async () => {
  const rig = await Rig.start(mcpPolicy);
  await post(rig, toolCall('refund'));
  const pass = await waitForOneHold(rig);
  await approve(rig, pass);
  const { holdSteps, store } = rig.gateway!.services;
  await holdSteps.update(pass, () => ({ dueAt: 0 }));
  await expect.poll(async () => (await store.hold(pass))!.attempts > 1 || rig.agent.received.length > 0).toBe(true);
  expect(rig.agent.received).toEqual([]);
});
