import { randomUUID } from 'node:crypto';
import * as client2 from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import * as server2 from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Rig } from '../support/rig.js';
import { approve, mcpPolicy, serve, toolCall, waitForOneHold, throughOutbound, withLongHoldWait } from './support.js';

const INFO = { name: 'test', version: '1' };
const textResult = (text) => ({ content: [{ type: 'text', text }] });

/** The tools of the test server. `slow` reports progress, and runs until the test calls `finish`. */
class Tools {
  readonly ran: string[] = [];
  finish = (): unknown => undefined;

  registerOn(server) {
    const inputSchema = z.object({ amount: z.number().optional() });
    for (const name of ['look', 'refund', 'wipe'])
      server.registerTool(
        name,
        { inputSchema },
        ({ amount }) => (this.ran.push(name), textResult(`${name} ${amount}`)),
      );
    server.registerTool('slow', { inputSchema }, async (_arguments, context) => {
      const finished = new Promise((resolve) => (this.finish = () => resolve(undefined)));
      const { progressToken } = context.mcpReq?._meta ?? context._meta;
      const notify = context.mcpReq?.notify ?? context.sendNotification;
      await notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
      await finished;
      return textResult('done');
    });
    server.registerPrompt('größe', {}, () => ({ description: 'sized', messages: [] }));
    return server;
  }
}

async function sessionServer(tools: Tools) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await tools.registerOn(new McpServer(INFO)).connect(transport);
  return serve((request, response) => void transport.handleRequest(request, response));
}

const statelessServer = (tools: Tools) =>
  serve(toNodeHandler(server2.createMcpHandler(() => tools.registerOn(new server2.McpServer(INFO)))));

async function connectV1(url) {
  const client = new Client(INFO);
  await client.connect(new StreamableHTTPClientTransport(url));
  return { client, call: (params, options?): Promise<any> => client.callTool(params, undefined, options) };
}

const connectV2 = (mode) => async (url) => {
  const client = new client2.Client(INFO, { versionNegotiation: { mode } });
  await client.connect(new client2.StreamableHTTPClientTransport(url));
  return { client, call: (params, options?): Promise<any> => client.callTool(params, options) };
};

test("an unknown session gets the official server's response", async () => {
  const upstream = await sessionServer(new Tools());
  const rig = await Rig.start((config) => (mcpPolicy(config), (config.upstream = upstream)));
  const url = `${await throughOutbound(rig)}/mcp`;
  const { client } = await connectV1(new URL(url));
  onTestFinished(() => client.close());
  const headers = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'mcp-session-id': 'lost',
  };
  for (const request of [{ method: 'POST', body: toolCall('refund') }, { method: 'GET' }, { method: 'DELETE' }]) {
    const [direct, guarded] = [
      await fetch(upstream, { ...request, headers }),
      await fetch(url, { ...request, headers }),
    ];
    expect([direct.status, guarded.status, guarded.headers.get('cortex-decision')]).toEqual([404, 404, 'reject']);
    expect(await guarded.json()).toMatchObject((await direct.json()) as object);
  }
  const resumed = new Client(INFO);
  await resumed.connect(new StreamableHTTPClientTransport(new URL(url), { sessionId: 'lost' }));
  await expect(resumed.listTools()).rejects.toMatchObject({
    code: 404,
    message: expect.stringContaining('Session not found'),
  });
});

describe.each([
  ['SDK 1 with sessions', connectV1, sessionServer],
  ['client 2 with sessions', connectV2('legacy'), sessionServer],
  ['client 2, stateless', connectV2({ pin: '2026-07-28' }), statelessServer],
])('%s', (_name, connect, startServer) => {
  async function start(edit?) {
    const tools = new Tools();
    const upstream = await startServer(tools);
    const rig = await Rig.start((config) => (mcpPolicy(config), (config.upstream = upstream), edit?.(config)));
    const { client, call } = await connect(new URL(`${await throughOutbound(rig)}/mcp`));
    onTestFinished(() => client.close());
    return { tools, rig, client, call };
  }
  const refund = { name: 'refund', arguments: { amount: 5 } };

  test('admits, refuses and streams', async () => {
    const { tools, client, call } = await start();
    expect((await client.listTools()).tools).toHaveLength(4);
    expect(await call({ name: 'look', arguments: { amount: 1 } })).toMatchObject(textResult('look 1'));
    expect((await client.getPrompt({ name: 'größe' })).description).toBe('sized');
    expect(await call({ name: 'wipe', arguments: {} })).toMatchObject({
      isError: true,
      ...textResult(expect.stringContaining('below_floor')),
    });
    expect(tools.ran).toEqual(['look']);
    expect(await call({ name: 'slow', arguments: {} }, { onprogress: () => tools.finish() })).toMatchObject(
      textResult('done'),
    );
  });

  test('forwards a call that is approved while it waits', async () => {
    const { tools, rig, call } = await start(withLongHoldWait);
    const result = call(refund);
    const id = await waitForOneHold(rig);
    expect(tools.ran).toEqual([]);
    await approve(rig, id);
    expect(await result).toMatchObject(textResult('refund 5'));
  });

  test('forwards one retry of a call that is approved later', async () => {
    const { tools, rig, call } = await start();
    const held = await call(refund);
    const id = await waitForOneHold(rig);
    expect(held).toMatchObject({ isError: true, ...textResult(expect.stringContaining(id)) });
    await approve(rig, id);
    expect(await call(refund, { onprogress: () => undefined })).toMatchObject(textResult('refund 5'));
    expect((await call(refund)).isError).toBe(true);
    expect(tools.ran).toEqual(['refund']);
  });

  test('keeps the pass for a retry when the client aborts', async () => {
    const { tools, rig, call } = await start(withLongHoldWait);
    const controller = new AbortController();
    const abandoned = call(refund, { signal: controller.signal });
    const id = await waitForOneHold(rig);
    controller.abort();
    await expect(abandoned).rejects.toThrow();
    await expect.poll(() => rig.metric('cortexgate_decisions_total', { decision: 'hold' })).toBe(1);
    await approve(rig, id);
    expect(await call(refund)).toMatchObject(textResult('refund 5'));
    expect(tools.ran).toEqual(['refund']);
  });
});
