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
import { approve, mcpPolicy, serve, theHold, throughOutbound, waitLong } from './support.js';

const INFO = { name: 'test', version: '1' };
const said = (text) => ({ content: [{ type: 'text', text }] });

/** `slow` reports progress, and finishes only when the test lets it. */
class Shop {
  readonly ran: string[] = [];
  finish = (): unknown => undefined;

  stock(server) {
    const inputSchema = z.object({ amount: z.number().optional() });
    for (const name of ['look', 'refund', 'wipe'])
      server.registerTool(name, { inputSchema }, ({ amount }) => (this.ran.push(name), said(`${name} ${amount}`)));
    server.registerTool('slow', { inputSchema }, async (_arguments, context) => {
      const finished = new Promise((resolve) => (this.finish = () => resolve(undefined)));
      const { progressToken } = context.mcpReq?._meta ?? context._meta;
      const notify = context.mcpReq?.notify ?? context.sendNotification;
      await notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
      await finished;
      return said('done');
    });
    server.registerPrompt('größe', {}, () => ({ description: 'sized', messages: [] }));
    return server;
  }
}

async function sessionServer(shop: Shop) {
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await shop.stock(new McpServer(INFO)).connect(transport);
  return serve((request, response) => void transport.handleRequest(request, response));
}

const statelessServer = (shop: Shop) =>
  serve(toNodeHandler(server2.createMcpHandler(() => shop.stock(new server2.McpServer(INFO)))));

async function firstClient(url) {
  const client = new Client(INFO);
  await client.connect(new StreamableHTTPClientTransport(url));
  return { client, call: (params, options?): Promise<any> => client.callTool(params, undefined, options) };
}

const secondClient = (mode) => async (url) => {
  const client = new client2.Client(INFO, { versionNegotiation: { mode } });
  await client.connect(new client2.StreamableHTTPClientTransport(url));
  return { client, call: (params, options?): Promise<any> => client.callTool(params, options) };
};

describe.each([
  ['SDK 1 with sessions', firstClient, sessionServer],
  ['client 2 with sessions', secondClient('legacy'), sessionServer],
  ['client 2, stateless', secondClient({ pin: '2026-07-28' }), statelessServer],
])('%s', (_name, connect, startServer) => {
  async function world(edit?) {
    const shop = new Shop();
    const upstream = await startServer(shop);
    const rig = await Rig.start((config) => (mcpPolicy(config), (config.upstream = upstream), edit?.(config)));
    const { client, call } = await connect(new URL(`${await throughOutbound(rig)}/mcp`));
    onTestFinished(() => client.close());
    return { shop, rig, client, call };
  }
  const refund = { name: 'refund', arguments: { amount: 5 } };

  test('admits, refuses and streams', async () => {
    const { shop, client, call } = await world();
    expect((await client.listTools()).tools).toHaveLength(4);
    expect(await call({ name: 'look', arguments: { amount: 1 } })).toMatchObject(said('look 1'));
    expect((await client.getPrompt({ name: 'größe' })).description).toBe('sized');
    expect(await call({ name: 'wipe', arguments: {} })).toMatchObject({
      isError: true,
      ...said(expect.stringContaining('below_floor')),
    });
    expect(shop.ran).toEqual(['look']);
    expect(await call({ name: 'slow', arguments: {} }, { onprogress: () => shop.finish() })).toMatchObject(
      said('done'),
    );
  });

  test('passes a call that is approved while it waits', async () => {
    const { shop, rig, call } = await world(waitLong);
    const answer = call(refund);
    const id = await theHold(rig);
    expect(shop.ran).toEqual([]);
    await approve(rig, id);
    expect(await answer).toMatchObject(said('refund 5'));
  });

  test('passes a call that is approved later and made again, once', async () => {
    const { shop, rig, call } = await world();
    const held = await call(refund);
    const id = await theHold(rig);
    expect(held).toMatchObject({ isError: true, ...said(expect.stringContaining(id)) });
    await approve(rig, id);
    expect(await call(refund, { onprogress: () => undefined })).toMatchObject(said('refund 5'));
    expect((await call(refund)).isError).toBe(true);
    expect(shop.ran).toEqual(['refund']);
  });

  test('keeps the pass for the next try when the client gives up', async () => {
    const { shop, rig, call } = await world(waitLong);
    const patience = new AbortController();
    const abandoned = call(refund, { signal: patience.signal });
    const id = await theHold(rig);
    patience.abort();
    await expect(abandoned).rejects.toThrow();
    await expect.poll(() => rig.metric('cortexgate_decisions_total', { decision: 'hold' })).toBe(1);
    await approve(rig, id);
    expect(await call(refund)).toMatchObject(said('refund 5'));
    expect(shop.ran).toEqual(['refund']);
  });
});
