import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { decisionOn, FRAMES, listed, rpc, startGuarded, tool } from './server-support.js';
import { post } from './support.js';

const FILTER = { filter_lists: true };
const TOOLS = { tools: ['look', 'wipe', 'refund', 'Refund'].map((name) => tool(name)) };
const LIST = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}';
const answer = (result, id = 1) => JSON.stringify({ jsonrpc: '2.0', id, result });
const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

describe.each(Object.entries(FRAMES))('in %s', (_name, frame) => {
  test('a list keeps what would be admitted or held, for each caller, and follows the policy', async () => {
    const edit = (config) => (config.actors[stranger.name].relation.intents = ['mcp_use', 'pay']);
    const { rig, server } = await startGuarded(FILTER, {
      frame,
      edit: (config) => (edit(config), (config.policy.intents.use_tools.on_shortfall = 'reject')),
    });
    server.result = () => TOOLS;
    expect(await listed(rig)).toEqual(['look', 'refund']);
    expect(await listed(rig, undefined, stranger)).toEqual(['refund']);
    expect(rig.receipts().filter(({ event }) => event === 'decision')).toHaveLength(2);
    await rig.reconfigure((config) => delete config.policy.routes[0].calls['tools/call:*']);
    expect(await listed(rig)).toEqual(['refund']);
  });

  test('prompts and resources are filtered too', async () => {
    const { rig, server } = await startGuarded(FILTER, { frame });
    server.result = () => ({ prompts: [{ name: 'größe' }, { name: 'other' }, {}] });
    expect((await rpc(rig, 'prompts/list')).result.prompts).toEqual([{ name: 'größe' }]);
    server.result = () => ({ resources: [{ uri: 'file:///etc/secret' }, { uri: 'file:///a' }] });
    expect((await rpc(rig, 'resources/list')).result.resources).toEqual([{ uri: 'file:///a' }]);
  });

  test('all else stays as it was written, but the list is no longer for a shared cache', async () => {
    const { rig, server } = await startGuarded(FILTER, { frame });
    const kept = '{"name":"look", "max":9223372036854775807,"step":1.0,"é":"\\u00e9"}';
    server.result = () => `{"tools":[{"name":"wipe"},${kept}],"nextCursor":"n","cacheScope":"public"}`;
    const result = `{"tools":[${kept}],"nextCursor":"n","cacheScope":"private"}`;
    expect((await post(rig, LIST)).text).toContain(`{"jsonrpc":"2.0","id":1,"result":${result}}`);
  });

  test("a tool's own result is not taken for a list", async () => {
    const { rig, server } = await startGuarded(FILTER, { frame });
    server.result = () => TOOLS;
    expect((await rpc(rig, 'tools/call', { name: 'look' })).result).toEqual(TOOLS);
  });

  test.each([
    ['a repeated key', '{"tools":[{"name":"wipe"}],"tools":[]}'],
    ['a respelled key', '{"Tools":[{"name":"wipe"}]}'],
    ['what only a lenient parser reads', '{"tools":[{"name":"wipe","max":NaN}]}'],
    ['a message over the limit', JSON.stringify({ tools: [tool('wipe', 'x'.repeat(17 << 20))] })],
  ])('the caller gets an error and none of a list with %s', async (_what, result) => {
    const { rig, server } = await startGuarded(FILTER, { frame });
    server.result = () => result;
    const { text, id, error } = await rpc(rig, 'tools/list');
    expect([id, error.code, error.message]).toEqual([1, -32603, expect.stringContaining('The gateway must read')]);
    expect(text).not.toContain('wipe');
  });
});

test('a list of bare names is filtered and pinned like any other', async () => {
  const { rig, server } = await startGuarded({ ...FILTER, pin_tools: true });
  server.result = () => ({ tools: ['look', 'wipe', 7, null] });
  expect((await rpc(rig, 'tools/list')).result.tools).toEqual(['look']);
  server.result = () => ({ tools: ['look', 'added'] });
  expect((await rpc(rig, 'tools/list')).result.tools).toEqual(['look']);
  expect((await rig.admin('GET', '/tools')).json.tools).toMatchObject([{ name: 'added', status: 'new' }]);
});

test('a list is filtered on a resumed stream and on the stream of another call', async () => {
  const { rig, server } = await startGuarded(FILTER);
  server.respond = (response) => stream(response).end(`data: ${answer(TOOLS, 99)}\n\n`);
  const resumed = await rig.send('GET', '/mcp', { ...planner.rfc9421('GET', '/mcp', ''), 'last-event-id': '1' });
  for (const { text } of [resumed, await rpc(rig, 'ping')]) {
    expect(text).toContain('look');
    expect(text).not.toContain('wipe');
  }
});

test('a tool stays if some arguments, or a later time, would pass its rules', async () => {
  const calls = {
    'tools/call:read_*': 'allow',
    'tools/call:*_secret': 'deny',
    'tools/call:write': { rules: [{ unless: "args.path == '/out'", then: 'deny' }] },
    'tools/call:admin': { rules: [{ when: `actor == '${planner.name}'`, then: 'deny' }] },
    'tools/call:once': { budget: { limit: 1, per: '1d', then: 'deny' } },
  };
  const { rig, server } = await startGuarded({ ...FILTER, calls });
  server.result = () => ({ tools: ['read_file', 'read_secret', 'write', 'admin', 'once'].map((name) => tool(name)) });
  expect([await decisionOn(rig, 'once'), await decisionOn(rig, 'once')]).toEqual(['admit', 'reject']);
  expect(await listed(rig)).toEqual(['read_file', 'write', 'once']);
  expect(await listed(rig, undefined, stranger)).toContain('admin');
});

test('a stream keeps its ids, comments and order, however it is cut into chunks', async () => {
  const { rig, server } = await startGuarded(FILTER);
  const before =
    'id: 1\ndata: \n\nretry: 50\n\n: ping\n\nevent: message\ndata: {"jsonrpc":"2.0",\ndata: "method":"ü"}\n\n';
  server.respond = (response) => {
    stream(response);
    for (const byte of Buffer.from(`${before}id: 2\r\ndata:${answer(TOOLS)}\r\n\r\n: bye\n\n`))
      response.write(Buffer.of(byte));
    response.end();
  };
  const filtered = answer({ tools: [tool('look'), tool('refund')] });
  expect((await post(rig, LIST)).text).toBe(`${before}id: 2\ndata: ${filtered}\n\n: bye\n\n`);
});

test('a long stream arrives whole', async () => {
  const { rig, server } = await startGuarded(FILTER);
  const events =
    `data: ${JSON.stringify({ jsonrpc: '2.0', method: 'note', params: { text: 'x'.repeat(4000) } })}\n\n`.repeat(2000);
  server.respond = (response) => stream(response).end(events);
  expect((await post(rig, LIST)).text === events).toBe(true);
});

test('a stream that the server breaks off does not look complete', async () => {
  const { rig, server } = await startGuarded(FILTER);
  server.respond = (response) => stream(response).write(': ping\n\n', () => response.destroy());
  await expect(post(rig, LIST)).rejects.toThrow();
});

test('a compressed list is filtered, and responses without a message pass', async () => {
  const { rig, server } = await startGuarded(FILTER);
  server.respond = (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(answer(TOOLS)));
  expect(await listed(rig)).toEqual(['look', 'refund']);
  for (const status of [202, 400]) {
    server.respond = (response) => response.writeHead(status).end('plain words');
    expect(await post(rig, LIST)).toMatchObject({ status, text: 'plain words' });
  }
});

test.each([
  ['without the key', {}, undefined],
  ['in shadow mode', FILTER, (config) => (config.mode = 'shadow')],
])('%s a tool that the policy refuses stays', async (_name, keys, edit) => {
  const { rig, server } = await startGuarded(keys, { edit });
  server.result = () => TOOLS;
  expect(await listed(rig)).toContain('wipe');
});

test.each([
  [{ filter_lists: true, protocol: 'a2a' }, /filter_lists.*needs protocol: mcp/],
  [{ pin_tools: true }, /pin_tools.*needs protocol: mcp/],
  [{ own_tasks: true }, /own_tasks.*needs protocol/],
])('%j is an error in the config', async (keys, cause) => {
  const edit = (config) => (config.policy.routes = [{ path: '/x', action: 'ipoll_push', ...keys }]);
  await expect(Rig.start(edit)).rejects.toThrow(cause);
});
