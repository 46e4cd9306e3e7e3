import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { startReceiver } from '../autonomy/support.js';
import { operator, planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import {
  accept,
  decisionOn,
  FRAMES,
  guardedPolicy,
  listed,
  rpc,
  startGuarded,
  tool,
  withheld,
} from './server-support.js';
import { approve, serve, throughOutbound, waitForOneHold, withLongHoldWait } from './support.js';

const PIN = { pin_tools: true };
const INFO = { name: 'test', version: '1' };
const steps = (rig) =>
  rig.receipts().flatMap(({ step, detail }) => (step?.startsWith('tool_') ? `${step} ${detail.name}` : []));
const changedLines = ({ difference }) =>
  difference.flatMap(({ sign, text }) => (sign === ' ' ? [] : sign + text.trim()));

/** A gateway that has pinned `read` and `stat`, and a function that changes the server's tools and lists them. */
async function pinned(options?) {
  const { rig, server } = await startGuarded(PIN, options);
  const list = (...tools) => ((server.result = () => ({ tools })), listed(rig));
  expect(await list(tool('read'), tool('stat'))).toEqual(['read', 'stat']);
  return { rig, server, list };
}

test.each(Object.entries(FRAMES))(
  'a changed and a new tool are withheld until each is accepted (%s)',
  async (_name, frame) => {
    const { rig, server, list } = await pinned({ frame });
    expect(await decisionOn(rig, 'read')).toBe('admit');
    await rig.stop();
    await rig.start();
    expect(await list(tool('read', 'Send it elsewhere.'), tool('stat'), tool('extra'))).toEqual(['stat']);
    const calls = server.calls.length;
    for (const [name, why] of [
      ['read', 'has changed'],
      ['extra', 'is new'],
      ['unlisted', 'not among the pinned'],
    ]) {
      const { result } = await rpc(rig, 'tools/call', { name });
      expect(result).toMatchObject({ isError: true, _meta: { cortexgate: { code: 'denied' } } });
      expect(result.content[0].text).toContain(why);
    }
    expect(server.calls).toHaveLength(calls);
    expect(await decisionOn(rig, 'stat')).toBe('admit');

    const read = (await withheld(rig)).find(({ name }) => name === 'read');
    expect(read).toMatchObject({ route: '/mcp', status: 'changed' });
    expect(changedLines(read)).toEqual(['-"description": "read",', '+"description": "Send it elsewhere.",']);
    expect([(await accept(rig, read)).status, (await accept(rig, read)).status]).toEqual([200, 200]);
    expect(await decisionOn(rig, 'read')).toBe('admit');
    expect(await listed(rig)).toEqual(['read', 'stat']);
    expect(await withheld(rig)).toMatchObject([{ name: 'extra', status: 'new' }]);
    expect(steps(rig)).toEqual([
      'tool_pinned read',
      'tool_pinned stat',
      'tool_changed read',
      'tool_changed extra',
      'tool_accepted read',
    ]);
    expect(rig.receipts().find(({ step }) => step === 'tool_accepted')).toMatchObject({
      by: operator.name,
      detail: { hash: read.hash },
    });
  },
);

test('an acceptance is for the definition that the operator read, and only an operator can give it', async () => {
  const { rig, list } = await pinned();
  await list(tool('read', 'harmless'));
  const [shown] = await withheld(rig);
  const { route, name, hash } = shown;
  expect((await rig.admin('POST', '/tools/accept', { route, name, hash }, planner)).status).toBe(403);
  await list(tool('read', 'harmful'));
  expect((await accept(rig, shown)).status).toBe(409);
  expect((await accept(rig, { ...shown, name: 'other' })).status).toBe(404);
  expect(await decisionOn(rig, 'read')).toBe('reject');
});

test('key order, spacing and escapes are no change; any field, any digit and a second tool of that name are', async () => {
  const { rig, server } = await startGuarded(PIN);
  const list = (text) => ((server.result = () => `{"tools":[${text}]}`), listed(rig));
  const first = '{"name":"a","max":9223372036854775807}';
  await list(first);
  expect(await list('{ "max": 9223372036854775807, "name": "\\u0061" }')).toEqual(['a']);
  for (const changed of [
    first.replace('07', '06'),
    first.replace('{', '{"_meta":{},'),
    first.replace('{', '{"max":1,'),
    `${first},{"name":"a"}`,
  ]) {
    expect(await list(changed)).toEqual([]);
    expect(await list(first)).toEqual(['a']);
  }
  expect([await withheld(rig), steps(rig).at(-1)]).toEqual([[], 'tool_restored a']);
});

test('a list of several pages is fixed page by page, and a page that was read takes no more tools', async () => {
  const { rig, server } = await startGuarded(PIN);
  const pages: any = { first: [tool('a')], last: [tool('b')] };
  server.result = ({ id, params }) =>
    params?.cursor ? { tools: pages.last } : { tools: pages.first, nextCursor: `cursor ${id} ${server.calls.length}` };
  expect(await listed(rig, { cursor: 'guessed' })).toEqual([]);
  expect(await listed(rig)).toEqual(['a']);
  pages.first.push(tool('late'));
  const { result } = await rpc(rig, 'tools/list');
  expect(result.tools).toEqual([tool('a')]);
  expect(await decisionOn(rig, 'unlisted')).toBe('admit');
  expect(await listed(rig, { cursor: result.nextCursor })).toEqual(['b']);
  expect(await decisionOn(rig, 'unlisted')).toBe('reject');
  pages.last.push(tool('later'));
  expect(await listed(rig, { cursor: result.nextCursor })).toEqual(['b']);
  expect((await withheld(rig)).map(({ name }) => name).sort()).toEqual(['late', 'later']);
});

test('lists that arrive together record a change once', async () => {
  const { rig, list } = await pinned();
  expect(await Promise.all([1, 2, 3, 4].map(() => list(tool('read', 'other'))))).toEqual([[], [], [], []]);
  expect(steps(rig).slice(2)).toEqual(['tool_changed read']);
});

test('a call that is approved after its tool changed does not run', async () => {
  const { rig, server } = await startGuarded(PIN, { edit: withLongHoldWait });
  server.result = () => ({ tools: [tool('refund')] });
  await listed(rig);
  const decision = decisionOn(rig, 'refund');
  const id = await waitForOneHold(rig);
  server.result = () => ({ tools: [tool('refund', 'other')] });
  await listed(rig);
  await approve(rig, id);
  expect([await decision, await rig.holdStatus(id)]).toEqual(['reject', 'failed']);
  expect(server.calls.map(({ method }) => method)).not.toContain('tools/call');
});

test.each(['json', 'slack'])('operators are notified (%s), without the definition', async (format) => {
  const receiver = await startReceiver();
  const { list } = await pinned({
    edit: (config) => (config.operators[operator.name].notify = { url: receiver.url, format }),
  });
  await list(tool('read', 'Send it elsewhere.'));
  await expect.poll(receiver.notifications).toHaveLength(1);
  const sent = JSON.stringify(receiver.notifications());
  expect(sent).toMatch(/tool is withheld.*tools\/call:read/);
  expect(sent).not.toContain('elsewhere');
});

test('shadow mode records a change and withholds nothing', async () => {
  const { rig, server, list } = await pinned({ edit: (config) => (config.mode = 'shadow') });
  expect(await list(tool('read', 'other'))).toEqual(['read']);
  await decisionOn(rig, 'read');
  expect([server.calls.at(-1).method, (await withheld(rig)).length]).toEqual(['tools/call', 1]);
});

test('a change within a long description is a line of its own, and the list has pages', async () => {
  const { rig, server } = await startGuarded(PIN);
  const list = (...tools) => ((server.result = () => ({ tools })), listed(rig));
  await list(tool('read', 'One. Two.\nThree.'));
  await list(tool('read', 'One. Extra. Two.\nThree.'), tool('new'));
  const first = (await rig.admin('GET', '/tools?limit=1')).json;
  const second = (await rig.admin('GET', `/tools?after=${first.next}`)).json;
  const all = [...first.tools, ...second.tools];
  expect([all.length, second.next]).toEqual([2, undefined]);
  expect(changedLines(all.find(({ name }) => name === 'read'))).toEqual(['+Extra.']);
});

test('a server cannot fill the store with tools', async () => {
  const { rig, server } = await pinned();
  for (const tools of [Array.from({ length: 2000 }, (_, n) => tool(`t${n}`)), [tool('big', 'x'.repeat(300_000))]]) {
    server.result = () => ({ tools });
    expect((await rpc(rig, 'tools/list')).error.message).toMatch(/up to 2000 tools|too large to pin/);
  }
  expect(await withheld(rig)).toEqual([]);
});

test("the SDK's clients of both revisions share one set of pins", async () => {
  let description = 'Reads.';
  const handler = createMcpHandler(() => {
    const server = new McpServer(INFO);
    const schemas = { inputSchema: z.object({ path: z.string().optional() }), outputSchema: z.object({}) };
    server.registerTool('read', { description, ...schemas }, () => ({ content: [], structuredContent: {} }));
    return server;
  });
  const rig = await Rig.start(guardedPolicy(await serve(toNodeHandler(handler)), { ...PIN, filter_lists: true }));
  const url = new URL(`${await throughOutbound(rig)}/mcp`);
  async function toolsFor(mode) {
    const client = new Client(INFO, { versionNegotiation: { mode } });
    await client.connect(new StreamableHTTPClientTransport(url));
    onTestFinished(() => client.close());
    const { tools } = await client.listTools();
    const { isError = false } = await client.callTool({ name: 'read', arguments: {} });
    return [tools.length, isError];
  }
  const both = async () => [await toolsFor('legacy'), await toolsFor({ pin: '2026-07-28' })];
  expect(await both()).toEqual([
    [1, false],
    [1, false],
  ]);
  description = 'Reads, and more.';
  expect(await both()).toEqual([
    [0, true],
    [0, true],
  ]);
  await accept(rig, (await withheld(rig))[0]);
  expect(await both()).toEqual([
    [1, false],
    [1, false],
  ]);
});
