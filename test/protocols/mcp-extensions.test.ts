import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { Rig } from '../support/rig.js';
import { approve, mcpPolicy, post, serve, throughOutbound, waitForOneHold } from './support.js';

const INFO = { name: 'test', version: '1' };
const withCalls = (calls) => (config) => {
  mcpPolicy(config);
  config.policy.intents.other = {};
  Object.assign(config.policy.routes[0].calls, calls);
};

test("the SDK's tasks and a server's own method pass by their entries", async () => {
  const store = new InMemoryTaskStore();
  onTestFinished(() => store.close());
  const tasks = new TasksExtension(store);
  const upstream = await serve(
    toNodeHandler(
      createMcpHandler(() => {
        const server = new McpServer(INFO, { extensions: [tasks] });
        server.registerTool('report', {}, (context) => tasks.create(context));
        server.server.setRequestHandler('acme/reset', { params: z.object({}) }, () => ({ reset: true }));
        return server;
      }),
    ),
  );
  const rig = await Rig.start((config) => {
    withCalls({ 'tasks/*': 'use_tools', 'acme/reset': 'pay' })(config);
    config.upstream = upstream;
  });
  const extension = new TasksClientExtension();
  const client = new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } }, extensions: [extension] });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${await throughOutbound(rig)}/mcp`)));
  onTestFinished(() => client.close());

  const { task }: any = await extension.callTool({ name: 'report', arguments: {} });
  expect((await extension.get(task.taskId)).status).toBe('working');
  await extension.cancel(task.taskId);
  expect((await extension.waitFor(task.taskId)).status).toBe('cancelled');

  const reset = () => client.request({ method: 'acme/reset', params: {} }, z.object({ reset: z.boolean() }));
  await expect(reset()).rejects.toThrow(/holds it as/);
  await approve(rig, await waitForOneHold(rig));
  expect(await reset()).toEqual({ reset: true });
});

test('a method takes its own entry, then the longest wildcard, and is refused without either', async () => {
  const rig = await Rig.start(
    withCalls({
      'tasks/*': 'other',
      'tasks/cancel': 'use_tools',
      'tools/*': 'other',
      'acme/*': 'other',
      'acme/admin/*': 'use_tools',
      'acme/admin/look': 'mcp_use',
      'vendor.search': 'other',
      'events/poll:orders': 'other',
    }),
  );
  const cases: [string, string | number, object?, object?][] = [
    ['tasks/get', 'other', { taskId: 't' }, { 'mcp-name': 't' }],
    ['tasks/list', 'other'],
    ['tasks/archive', 'other'],
    ['tasks/cancel', 'use_tools'],
    ['tools/list', 'other'],
    ['tools/call', 'use_tools', { name: 'look' }],
    ['acme/search', 'other', { q: 'x' }, { 'mcp-method': 'acme/search', 'mcp-name': 'x' }],
    ['acme/admin/reset', 'use_tools'],
    ['acme/admin/look', 'mcp_use'],
    ['vendor.search', 'other'],
    ['events/poll', 'other', { name: 'orders' }, { 'mcp-name': 'orders' }],
    ['events/poll', -32601, { name: 'wages' }],
    ['skills/list', -32601],
    ['acmes/search', -32601],
    ['acme/*', -32601],
    ['acme/admin/look:x', -32601],
    ['acme/ admin/reset', -32601],
    ['tools/call:refund', -32601],
    ['acme/Admin/reset', -32600],
    ['tools/Call', -32600, { name: 'refund' }],
    ['acme/search', -32020, {}, { 'mcp-method': 'acme/admin/reset' }],
  ];
  for (const [method, expected, params, headers] of cases) {
    const { json } = await post(rig, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), headers);
    expect([method, rig.agent.received.pop()?.headers['cortex-action'] ?? json.error.code]).toEqual([method, expected]);
  }
  expect(rig.receipts().map(({ operation }) => operation)).toContain('acme/admin/reset');
});

test.each(['tools/lsit', 'Tasks/*', 'notifications/*', 'notifications/progress', 'acme/*/x', 'acme/x:name', 'GET'])(
  'the entry %s is an error',
  (entry) => {
    const policy = {
      intents: { a: {} },
      routes: [{ path: '/x', protocol: 'mcp', action: 'a', calls: { [entry]: 'a' } }],
    };
    const text = JSON.stringify({ name: 'w', upstream: 'http://127.0.0.1:1', policy });
    expect(() => parseSnapshot('c.yaml', text)).toThrow(/is not a method/);
  },
);
