import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { planner } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { PUSH, Rig } from '../support/rig.js';

const start = () =>
  Rig.start((config) => {
    config.mode = 'shadow';
    config.limits.body = 1024;
    config.policy.intents = { pay: { class: 'financial' }, note: {} };
    config.policy.routes = [
      { path: '/pay/**', action: 'pay' },
      { path: '/notes', action: 'note' },
    ];
  });

const LARGE = 'x'.repeat(300_000);
const seenBy = async (rig: Rig) => (await rig.admin('GET', '/traffic')).json;

test.each([
  ['/upload', {}],
  ['/notes', {}],
  ['/upload', { 'transfer-encoding': 'chunked' }],
])('a large body to %s %j reaches the agent whole', async (target, headers) => {
  const rig = await start();
  const response = await rig.send('POST', target, headers, LARGE);
  expect([response.status, response.headers['cortex-mode']]).toEqual([200, 'shadow']);
  expect(rig.agent.received).toMatchObject([{ url: target, body: LARGE }]);
});

test('paths with %2F or ; reach the agent as they were sent', async () => {
  const rig = await start();
  const targets = ['/projects/a%2Fb/issues', '/cart;jsessionid=1', '/notes;v=2'];
  for (const target of targets) expect((await rig.send('GET', target)).status).toBe(200);
  expect(rig.agent.received.map(({ url }) => url)).toEqual(targets);
});

test('a WebSocket on an unlisted route carries messages both ways', async () => {
  const rig = await start();
  new WebSocketServer({ server: rig.agent.server }).on('connection', (socket) =>
    socket.on('message', (data) => socket.send(`heard ${data as Buffer}`)),
  );
  const client = new WebSocket(`${rig.url}/chat`);
  onTestFinished(() => client.terminate());
  await once(client, 'open');
  client.send('hello');
  expect(String((await once(client, 'message'))[0])).toBe('heard hello');
  client.close();
  await expect.poll(async () => (await seenBy(rig)).shapes).toMatchObject([{ path: ['chat'], stream: true }]);
});

test('what cannot be read is still refused wherever it might be enforced', async () => {
  const rig = await start();
  for (const target of ['/pay/1', '/PAY', PUSH])
    expectRefused(rig, await rig.send('POST', target, {}, LARGE.slice(0, 2000)), 'too_large');
  for (const target of ['/pay%2F1', '/pay;x/1', '/api/ipoll/push;x', '/a/..%2Fpay', '/%2Fpay'])
    expectRefused(rig, await rig.send('POST', target, {}, '{}'), 'bad_request');
});

test('the record has names and counts, no value, and survives a restart', async () => {
  const rig = await start();
  const json = { 'content-type': 'application/json', 'user-agent': 'curl/8', authorization: 'Basic c2VjcmV0' };
  for (const id of ['12345', 'ann@secret.example'])
    await rig.send(
      'POST',
      `/users/${id}/mail?token=secret&secret&c2VjcmV0cw==`,
      json,
      '{"to":"secret","cc":{"secret":1}}',
    );
  await rig.bound(planner, 'GET', '/users');
  await rig.stop();
  const seen = await seenBy(await rig.start());
  expect(seen).toEqual({
    shapes: [
      { method: 'POST', path: ['users', '{}', 'mail'], names: ['to', 'cc', 'token'], count: 2 },
      { method: 'GET', path: ['users'], names: [], count: 1 },
    ],
    callers: [
      { address: '127.0.0.1', program: 'curl', sends: 'authorization', count: 2 },
      { name: planner.name, count: 1 },
    ],
    left_out: 0,
  });
});

test('the record is capped, and keeps the frequent kinds', async () => {
  const rig = await start();
  const word = (number: number) => number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[+digit]!);
  for (const target of ['/often', '/often']) await rig.send('GET', target);
  for (let batch = 0; batch < 1050; batch += 50)
    await Promise.all(Array.from({ length: 50 }, (_, index) => rig.send('GET', `/${word(batch + index)}`)));
  const { shapes, left_out } = await seenBy(rig);
  expect([shapes.length, shapes[0].path, left_out]).toEqual([1000, ['often'], 51]);
});

test('nothing is recorded in enforce mode, or for a path that the agent does not have', async () => {
  const rig = await start();
  rig.agent.respond = (_request, response) => response.writeHead(404).end();
  await rig.send('GET', '/wp-admin');
  await rig.reconfigure((config) => (config.mode = 'enforce'));
  await rig.bound(planner, 'GET', '/notes');
  expect((await seenBy(rig)).shapes).toEqual([]);
});

test('an unlisted call that a server might read as a financial one is not forwarded', async () => {
  const rig = await start();
  await rig.reconfigure((config) => {
    const calls = { 'tools/call:refund_*': 'pay', 'resources/read:bank://x/*': { class: 'financial' } };
    config.policy.routes = [{ path: '/mcp', protocol: 'mcp', action: 'note', calls }];
  });
  const send = (method, params) =>
    rig.send(
      'POST',
      '/mcp',
      { 'content-type': 'application/json' },
      JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
    );
  await send('tools/call', { name: 'Refund_order' });
  await send('resources/read', { uri: 'bank://X/1' });
  expect(rig.agent.received).toEqual([]);
  await send('tools/call', { name: 'other' });
  expect(rig.agent.received).toHaveLength(1);
});
