import { once } from 'node:events';
import { request, type ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import { type Actor, planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';

function subscriptionPolicy({ policy, limits, actors }) {
  policy.intents = { mcp_use: {}, watch: {}, watch_secrets: { families: ['saint'] } };
  policy.routes = [{ path: '/mcp', protocol: 'mcp', action: 'mcp_use', calls: { 'resources/subscribe:*': 'watch' } }];
  actors[stranger.name].relation = { intents: ['*'] };
  limits.drain_timeout = 0.2;
}

/** Opens a `subscriptions/listen` stream, and returns its two ends. */
async function listen(rig: Rig, actor: Actor, resourceSubscriptions: string[]) {
  let atAgent!: ServerResponse;
  rig.agent.respond = (_request, response) =>
    (atAgent = response).writeHead(200, { 'content-type': 'text/event-stream' }).write(': open\n\n');
  const params = { notifications: { resourceSubscriptions } };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'subscriptions/listen', params });
  const options = { method: 'POST', headers: actor.rfc9421('POST', '/mcp', body), agent: false };
  const [atCaller] = await once(request(`${rig.url}/mcp`, options).end(body), 'response');
  expect(atCaller.headers).toMatchObject({ 'cortex-decision': 'admit', 'content-type': 'text/event-stream' });
  let received = '';
  atCaller.on('data', (chunk) => (received += chunk)).on('error', () => undefined);
  return {
    expectEnded: () =>
      expect.poll(() => ({ caller: atCaller.closed, agent: atAgent.closed })).toEqual({ caller: true, agent: true }),
    async expectOpen() {
      atAgent.write('data: updated\n\n');
      await expect.poll(() => received).toContain('data: updated');
    },
  };
}

const editCalls = (calls) => (rig: Rig) => rig.reconfigure(({ policy }) => (policy.routes[0].calls = calls));

test.each([
  ['its entry in calls is removed', editCalls({})],
  [
    'one of its resources gets a stricter action',
    editCalls({ 'resources/subscribe:*': 'watch', 'resources/subscribe:file:///b': 'watch_secrets' }),
  ],
  [
    'its action is limited to another family',
    (rig: Rig) => rig.reconfigure(({ policy }) => (policy.intents.watch.families = ['saint'])),
  ],
  [
    "the caller's relation stops covering its action",
    (rig: Rig) => rig.admin('PUT', `/relations/${planner.name}`, { intents: ['mcp_use'] }),
  ],
])('a stream that subscribes to resources ends when %s', async (_name, withdraw) => {
  const rig = await Rig.start(subscriptionPolicy);
  const withoutResources = await listen(rig, planner, []);
  const subscribed = await listen(rig, planner, ['file:///a', 'file:///b']);
  await withdraw(rig);
  await subscribed.expectEnded();
  await withoutResources.expectOpen();
});

test('a stream that subscribes to resources stays open after an unrelated policy edit', async () => {
  const rig = await Rig.start((config) => {
    subscriptionPolicy(config);
    // The stream uses up this limit. Checking it again must not count as another request.
    config.policy.intents.watch.rate_limit = '1/hour';
  });
  const subscribed = await listen(rig, planner, ['file:///a']);
  // The edit ends this later stream, which shows that the open streams have been checked against it.
  const control = await listen(rig, stranger, []);
  await rig.reconfigure(({ policy, actors }) => {
    policy.routes[0].calls['resources/subscribe:file:///other'] = 'watch_secrets';
    delete actors[stranger.name].relation;
  });
  await control.expectEnded();
  await subscribed.expectOpen();
});
