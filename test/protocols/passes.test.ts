import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { approve, holdsOf, mcpPolicy, post, waitForOneHold, toolCall, withLongHoldWait } from './support.js';

const start = (edit?) => Rig.start((config) => (mcpPolicy(config), edit?.(config)));
const REFUND = toolCall('refund', { amount: 5 });
const withArguments = (text) => toolCall('refund').replace('{}', text);
const detailOf = ({ json }: any) => json.result._meta.cortexgate;
const holdFor = async (rig, body) => detailOf(await post(rig, body)).id;

test('retries of one call share a hold, and a call that a server could parse differently gets its own', async () => {
  const rig = await start();
  const first = await holdFor(rig, withArguments('{"a":1,"b":{"c":"x","d":[1,2]}}'));
  const retry =
    '{"params":{"_meta":{"progressToken":7},"arguments":{"b":{"d":[1, 2],"c":"\\u0078"},"a":1},"name":"refund"},' +
    '"method":"tools/call","id":"z","jsonrpc":"2.0"}';
  expect(await holdFor(rig, retry)).toBe(first);
  const others = [
    '{"a":1,"b":{"c":"x","d":[2,1]}}',
    '{"a":1,"b":{"c":"y","c":"x","d":[1,2]}}',
    '{"a":1,"b":{"c":"x","c":"y","d":[1,2]}}',
    '{"a":1,"b":{"c":"x","d":[1,2]},"_meta":1}',
    '{"a":1.00000000000000000001,"b":{"c":"x","d":[1,2]}}',
    '{"n":9007199254740992}',
    '{"n":9007199254740993}',
    '{"n":1,"N":2}',
    '{"N":2,"n":1}',
  ];
  for (const text of others) await post(rig, withArguments(text));
  expect(await holdsOf(rig)).toHaveLength(1 + others.length);
});

test('a pass is never delivered, survives a restart, works only for its caller, and admits one of several concurrent calls', async () => {
  const rig = await start();
  const id = await holdFor(rig, REFUND);
  await approve(rig, id);
  await rig.stop();
  await rig.start();
  await rig.gateway!.services.deliveryLoop.task.idle();
  expect((await post(rig, REFUND, {}, stranger)).headers['cortex-decision']).toBe('hold');
  expect(await rig.holdStatus(id)).toBe('released');
  expect(rig.agent.received).toEqual([]);

  const tries = Array.from({ length: 8 }, (_, index) => toolCall('refund', { amount: 5 }, index));
  const responses = await Promise.all(tries.map((body) => post(rig, body)));
  const winner = responses.findIndex(({ headers }) => headers['cortex-decision'] === 'admit');
  expect(rig.agent.received).toMatchObject([{ body: tries[winner], headers: { 'cortex-action': 'pay' } }]);
  expect(await rig.holdStatus(id)).toBe('delivered');
  expect(rig.receipts().filter(({ step }) => step === 'pass_used')).toMatchObject([{ hold: id, decision: 'admit' }]);
});

const RESULT = '{"jsonrpc":"2.0","id":1,"result":{"api_key":"SECRET"}}';
const KEPT_RESULT = RESULT.replace('SECRET', '[hidden]');
const eventOf = (data) => `event: message\r\ndata: ${data}\r\n\r\n`;

test.each([
  ['JSON', 200, {}, RESULT, { body: KEPT_RESULT }],
  ['an error', 500, {}, 'out of paper', { body: 'out of paper' }],
  ['compressed', 200, { 'content-encoding': 'gzip' }, gzipSync(RESULT), { body: KEPT_RESULT }],
  ['an event stream', 200, { 'content-type': 'text/event-stream' }, eventOf(RESULT), { body: eventOf(KEPT_RESULT) }],
  ['long', 200, {}, 'x'.repeat(200_000), { body: 'x'.repeat(65_536), truncated: true }],
])("a pass's hold keeps an answer that is %s, without its credentials", async (_kind, status, headers, body, kept) => {
  const rig = await start();
  rig.agent.respond = (_request, response) => response.writeHead(status, headers).end(body);
  const id = await holdFor(rig, REFUND);
  await approve(rig, id);
  expect(await post(rig, REFUND)).toMatchObject({ status, text: body.toString() });
  const stored = async () => (await rig.gateway!.services.store.hold(id))!.response;
  await expect.poll(stored).toEqual({ status, ...kept });
  expect((await rig.admin('GET', `/holds/${id}`)).json.response).toEqual({ status, ...kept });
  await expect.poll(() => rig.holdStatus(id)).toBe(status === 200 ? 'delivered' : 'failed');
});

test("a pass's hold marks an answer that broke off", async () => {
  const rig = await start();
  rig.agent.respond = (_request, response) => response.writeHead(202).write('half', () => response.destroy());
  const id = await holdFor(rig, REFUND);
  await approve(rig, id);
  await post(rig, REFUND).catch(() => undefined);
  const shown = async () => (await rig.admin('GET', `/holds/${id}`)).json.response;
  await expect.poll(shown).toEqual({ status: 202, body: 'half', truncated: true });
});

test('a hold names its call, however large the arguments are', async () => {
  const rig = await start();
  await post(rig, toolCall('refund', { text: '\n'.repeat(500_000) }));
  expect(await holdsOf(rig)).toMatchObject([{ call: 'tools/call:refund' }]);
});

test("a list of holds shows a call's arguments as they were written, without credentials", async () => {
  const rig = await start();
  await post(rig, withArguments('{"amount":9007199254740993,"token":"SECRET"}'));
  const { holds } = (await rig.admin('GET', '/holds?preview=true')).json;
  expect(holds).toMatchObject([{ preview: '{"amount":9007199254740993,"token":"[hidden]"}' }]);
});

test('a pass expires soon after its approval', async () => {
  const rig = await start((config) => (config.limits.pass_ttl = 0.1));
  const id = await holdFor(rig, REFUND);
  await approve(rig, id);
  await expect.poll(() => rig.holdStatus(id)).toBe('expired');
  expect(await holdFor(rig, REFUND)).not.toBe(id);
  expect(rig.agent.received).toEqual([]);
});

test('a pass ends when its approver is removed', async () => {
  const rig = await start();
  await approve(rig, await holdFor(rig, REFUND));
  await rig.reconfigure((config) => (config.operators = {}));
  expect((await post(rig, REFUND)).headers['cortex-decision']).toBe('hold');
  expect(rig.agent.received).toEqual([]);
});

test.each([0, 20_000])(
  'a call with %i characters of arguments that is admitted on new evidence marks its hold as delivered',
  async (length) => {
    const rig = await start();
    const call = toolCall('look', { at: 'x'.repeat(length) });
    const id = detailOf(await post(rig, call, {}, stranger)).id;
    await rig.admin('PUT', `/relations/${stranger.name}`, { intents: ['*'] });
    expect((await post(rig, call, {}, stranger)).headers['cortex-decision']).toBe('admit');
    expect(await rig.holdStatus(id)).toBe('delivered');
  },
);

test('a rejection ends a waiting call, with its note', async () => {
  const rig = await start(withLongHoldWait);
  const response = post(rig, REFUND);
  await rig.admin('POST', `/holds/${await waitForOneHold(rig)}/reject`, { note: 'Too much' });
  expect(detailOf(await response)).toMatchObject({ code: 'denied', reason: expect.stringContaining('Too much') });
});

test('a later rejection is reported to the next retry', async () => {
  const rig = await start();
  await rig.admin('POST', `/holds/${await holdFor(rig, REFUND)}/reject`);
  expect(detailOf(await post(rig, REFUND)).code).toBe('denied');
  expect(detailOf(await post(rig, REFUND)).decision).toBe('hold');
});

test('a waiting call finds an approval in the store without being notified', async () => {
  const rig = await start(withLongHoldWait);
  const response = post(rig, REFUND);
  const id = await waitForOneHold(rig);
  const steps = rig.gateway!.services.holdSteps;
  steps.announce = () => undefined;
  await approve(rig, id);
  expect((await response).headers['cortex-decision']).toBe('admit');
});

test('a waiting call gets its hold response when the gateway drains', async () => {
  const rig = await start((config) => (withLongHoldWait(config), (config.limits.drain_timeout = 50)));
  const response = post(rig, REFUND);
  const id = await waitForOneHold(rig);
  await rig.stop();
  expect(detailOf(await response).id).toBe(id);
});

test('a message without an id is never held', async () => {
  const rig = await start();
  const { status, json } = await post(rig, REFUND.replace('"id":1,', ''));
  expect([status, json.error.data.code]).toEqual([403, 'below_floor']);
  expect(await holdsOf(rig)).toEqual([]);
});

test('shadow mode forwards every call except financial and ambiguous ones', async () => {
  const rig = await start((config) => (config.mode = 'shadow'));
  expect((await post(rig, toolCall('wipe'))).headers['cortex-mode']).toBe('shadow');
  expect((await rig.send('POST', '/mcp', { 'mcp-session-id': 'old' }, toolCall('look'))).status).toBe(200);
  expect((await post(rig, toolCall('look'), { 'mcp-session-id': 'old' })).status).toBe(200);
  expect(rig.agent.received).toHaveLength(3);
  expect((await post(rig, REFUND, {}, planner)).headers['cortex-decision']).toBe('hold');
  expect((await rig.send('POST', '/mcp', {}, REFUND)).status).toBe(401);
  expect((await post(rig, toolCall('Refund'))).status).toBe(400);
  expect(rig.agent.received).toHaveLength(3);
});
