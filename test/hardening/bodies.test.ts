import { expect, test } from 'vitest';
import { normalized } from '../../src/core/text.js';
import { mcpPolicy, post, toolCall } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { PUSH, Rig } from '../support/rig.js';

const push = (rig: Rig, members: string, query = '', headers = {}) =>
  rig.send('POST', PUSH + query, { ...planner.jis(), ...headers }, `{"to_agent":"worker",${members}}`);

test('a key that some parser could confuse with one that the gateway checks is refused', async () => {
  const rig = await Rig.start();
  for (const members of [
    ...String.raw`pollType poll-type poll__type POLL_TYPE poll_type\u0000x poll_type\ud800 poll_\rtype \ufefftype`
      .split(' ')
      .map((key) => `"${key}":"TASK"`),
    '"__proto__":{"poll_type":"TASK"}',
    '"metadata":{"__proto__":{"action_class":"financial"}}',
    '"metadata":{"actİon_class":"financial"}',
    '"metadata":{"action_claſs":"financial"}',
    '"metadata":{"action_class":"financial"},"metadata":{}',
    String.raw`"metadata":"{\"action_class\":\"financial\"}"`,
    '"a":1/*,"poll_type":"TASK"*/',
  ])
    expectRefused(rig, await push(rig, members), 'bad_request');
  for (const key of ['poll.type', 'poll+type', '[poll_type]', 'poll[type', 'metadata[action_class]', 'metadata.a'])
    expectRefused(rig, await push(rig, '"a":1', `?${key}=TASK`), 'bad_request');
});

test('a message is parsed as JSON under any Content-Type, and is forwarded as application/json', async () => {
  const rig = await Rig.start();
  const types = ['Application/JSON', 'application/x-www-form-urlencoded', ['application/json', 'text/xml']];
  for (const type of types) {
    expect((await push(rig, '"poll_type":"TASK"', '', { 'content-type': type })).status).toBe(202);
    await push(rig, '"a":"&poll_type=TASK&"', '', { 'content-type': type, content_type: 'text/xml' });
  }
  const seen = rig.agent.received.map(({ headers }) => [headers['content-type'].toLowerCase(), headers.content_type]);
  expect(seen).toEqual(types.map(() => ['application/json', undefined]));
});

test('an MCP call cannot use a lookalike tool name, or hide a call in the prototype', async () => {
  const rig = await Rig.start(mcpPolicy);
  for (const body of [
    ...['refund\ud800', 'ｒefund', 'wİpe', 'refund\0a'].map((name) => toolCall(name)),
    '{"jsonrpc":"2.0","id":1,"result":{},"__proto__":{"method":"tools/call","params":{"name":"refund"}}}',
  ])
    expect((await post(rig, body)).json.error?.data.code, body).toBe('bad_request');
  expect(rig.agent.received).toEqual([]);
});

test('a run of combining marks is truncated before normalisation, which takes quadratic time', async () => {
  const marks = '\u0301'.repeat(200_000) + '\u0316'.repeat(200_000);
  expect(normalized(`x${marks}y`)).toBe(`x${marks.slice(0, 30)}y`);
  const rig = await Rig.start(mcpPolicy);
  const response = await post(rig, JSON.stringify({ jsonrpc: '2.0', id: 1, method: marks }));
  expect([response.json.error.data.code, rig.agent.received]).toEqual(['no_route', []]);
});

const manyKeys = (count) => Array.from({ length: count }, (_, index) => `"k${index}":0`).join();

test("the gateway's own endpoints refuse a large body, whatever limits.body allows", async () => {
  const rig = await Rig.start();
  for (const path of ['/api/mux/route/challenge', '/api/snaft/propose', '/api/cortex/evidence'])
    expectRefused(rig, await rig.send('POST', path, planner.jis(), `{${manyKeys(80_000)}}`), 'too_large');
});

test('the last key of a message with very many keys is still checked', async () => {
  const rig = await Rig.start();
  expectRefused(rig, await push(rig, `${manyKeys(80_000)},"Poll_Type":"TASK"`), 'bad_request');
  expect((await push(rig, manyKeys(80_000))).status).toBe(200);
});

test('an MCP call that subscribes to over 1,000 resources is refused', async () => {
  const rig = await Rig.start(mcpPolicy);
  const params = { notifications: { resourceSubscriptions: Array.from({ length: 1001 }, () => 'a:b') } };
  const response = await post(rig, JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'subscriptions/listen', params }));
  expect(response.json.error.data.code).toBe('bad_request');
  expect(rig.agent.received).toEqual([]);
});

test('an unsigned A2A call is refused before it is parsed, although the agent card is public', async () => {
  const rig = await Rig.start(({ policy }) => {
    policy.intents.talk = {};
    policy.routes = [{ path: '/a2a', protocol: 'a2a', action: 'talk', calls: { SendMessage: 'talk' } }];
  });
  for (const path of ['/a2a', '/a2a/message:send']) expect((await rig.send('POST', path, {}, '{')).status).toBe(401);
  expect(rig.agent.received).toEqual([]);
  expect((await rig.send('GET', '/a2a/.well-known/agent-card.json')).status).toBe(200);
});
