import { expect, test } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { mcpPolicy, post, toolCall } from './support.js';

const rpc = (method, params?) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
const LOOK = toolCall('look');

test("malformed MCP gets the protocol's own error, and reaches no server", async () => {
  const rig = await Rig.start(mcpPolicy);
  const cases: [string, object, number, number][] = [
    ['{"jsonrpc":', {}, 400, -32700],
    [`[${LOOK}]`, {}, 400, -32600],
    [LOOK.replace('2.0', '1.0'), {}, 400, -32600],
    [toolCall('look', {}, null), {}, 400, -32600],
    [LOOK.replace('"id"', '"result":{},"id"'), {}, 400, -32600],
    [LOOK.replace('"id"', '"method":"ping","id"'), {}, 400, -32600],
    [LOOK.replace('"arguments"', '"Name":"refund","arguments"'), {}, 400, -32600],
    [LOOK.replace('"name"', '"arguments":{"a":1},"name"'), {}, 400, -32600],
    [rpc('tools/call', ['refund']), {}, 400, -32600],
    [rpc('Tools/Call', { name: 'refund' }), {}, 400, -32600],
    [rpc('tools/call', {}), {}, 400, -32602],
    [toolCall('Refund'), {}, 400, -32602],
    [toolCall(' re\u200bfund'), {}, 400, -32602],
    [rpc('resources/read', { uri: 'file:///tmp/../etc/%73ecret#x' }), {}, 400, -32602],
    [LOOK, { 'mcp-method': 'ping' }, 400, -32020],
    [LOOK, { 'mcp-name': 'refund' }, 400, -32020],
    [LOOK, { 'mcp-name': `=?base64?${btoa('refund')}?=` }, 400, -32020],
    [LOOK, { mcp_name: 'refund' }, 400, -32600],
    [rpc('prompts/get', { name: 'p' }), {}, 200, -32601],
    [rpc('tools/call:look'), {}, 200, -32601],
    [rpc('GET'), {}, 200, -32601],
    [rpc('notifications/initialized'), {}, 200, -32601],
    [rpc('subscriptions/listen', { notifications: { resourceSubscriptions: ['a:b'] } }), {}, 200, -32601],
  ];
  for (const [body, headers, status, code] of cases) {
    const response = await post(rig, body, headers);
    expect([body, response.status, response.json.error?.code]).toEqual([body, status, code]);
  }
  expect(await rig.send('POST', '/mcp', {}, LOOK)).toMatchObject({ status: 401, json: { id: 1 } });
  expect(rig.agent.received).toEqual([]);
});

async function a2aRig(push = {}) {
  return Rig.start((config) => {
    config.policy.intents = { use: {}, send: {}, cancel: {}, push };
    const calls = { SendMessage: 'send', CancelTask: 'cancel', CreateTaskPushNotificationConfig: 'push' };
    config.policy.routes = [{ path: '/a2a', protocol: 'a2a', action: 'use', calls }];
  });
}

test('each form of an A2A method has one action', async () => {
  const rig = await a2aRig();
  const cases: [string, string, string | number, object?][] = [
    ['POST', '/a2a', 'send', JSON.parse(rpc('message/send', {}))],
    ['POST', '/a2a/', 'use', JSON.parse(rpc('GetTask', {}))],
    ['POST', '/a2a/message:send', 'send', {}],
    ['POST', '/a2a/acme/v1/message:send', 'send', {}],
    ['POST', '/a2a/v1/tasks/t:cancel', 'cancel'],
    ['POST', '/a2a/acme/tasks/t/pushNotificationConfigs', 'push', {}],
    ['GET', '/a2a/tasks/urn%3Aa', 'use'],
    ['GET', '/a2a/tasks/t:subscribe', 'use'],
    ['GET', '/a2a/v1/card', 'use'],
    ['POST', '/a2a/message:stream', 403, {}],
    ['POST', '/a2a/other', 403, JSON.parse(rpc('GetTask', {}))],
    ['POST', '/a2a/tasks/t:subscribe', 400, JSON.parse(rpc('SendMessage', {}))],
    ['POST', '/a2a/message%3Asend', 400, {}],
    ['POST', '/a2a/Message:Send', 400, {}],
    ['GET', '/a2a/tasks/extendedAgentCard', 400],
    ['POST', '/a2a/message:send?configuration.push_notification.url=x', 400, {}],
    ['POST', '/a2a/message:send', 400, { configuration: { PushNotificationConfig: {} } }],
  ];
  for (const [method, path, expected, body] of cases) {
    const { status } = await rig.bound(planner, method, path, body);
    expect([path, rig.agent.received.pop()?.headers['cortex-action'] ?? status]).toEqual([path, expected]);
  }
  expect((await rig.send('GET', '/.well-known/agent-card.json')).status).toBe(200);
  expect((await rig.send('GET', '/a2a/.well-known/agent.json')).status).toBe(200);
  expect((await rig.send('GET', '/a2a/extendedAgentCard')).status).toBe(401);
});

test('a send with a push address must meet the floor and rate limit for registering one, under any alias', async () => {
  const rig = await a2aRig({ families: ['saint'] });
  const send = (key) => rig.bound(planner, 'POST', '/a2a/message:send', { configuration: { [key]: { url: 'u' } } });
  for (const key of ['task_push_notification_config', 'pushNotificationConfig', 'push_notification'])
    expect((await send(key)).status).toBe(403);
  await rig.reconfigure((config) => ((config.mode = 'shadow'), (config.policy.intents.push = { class: 'financial' })));
  expect((await send('pushNotification')).status).toBe(403);
  expect(rig.agent.received).toEqual([]);
  await rig.reconfigure(
    (config) => ((config.mode = 'enforce'), (config.policy.intents.push = { rate_limit: '1/day' })),
  );
  expect([(await send('pushNotification')).status, (await send('pushNotification')).status]).toEqual([200, 429]);
  const admitted = rig.receipts().filter(({ decision, path }) => decision === 'admit' && path.startsWith('/a2a'));
  expect(admitted.map(({ action }) => action)).toEqual(['send', 'push']);
});

test.each([
  [{ protocol: 'mcp', calls: { 'tool/call:refund': 'a' } }, /is not a method/],
  [{ protocol: 'mcp', calls: { 'tools/call:x': 'b' } }, /not under policy.intents/],
  [{ protocol: 'mcp', stream: true }, /body must be read/],
  [{ protocol: 'a2a', calls: { 'message/send': 'a' } }, /SendMessage/],
  [{ calls: { ping: 'a' } }, /needs protocol/],
])('the route %j is an error', (route, cause) => {
  const policy = { intents: { a: {} }, routes: [{ path: '/x', action: 'a', ...route }] };
  expect(() => parseSnapshot('c.yaml', JSON.stringify({ name: 'w', upstream: 'http://127.0.0.1:1', policy }))).toThrow(
    cause,
  );
});
