import { gzipSync } from 'node:zlib';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { Rig } from '../support/rig.js';
import { approve, holdsOf, mcpPolicy, post, serve, throughOutbound, waitForOneHold } from './support.js';

const INFO = { name: 'test', version: '1' };
const start = (upstream, edit?) =>
  Rig.start((config) => (mcpPolicy(config), (config.upstream = upstream), edit?.(config)));

test.each([
  ['json', 'order-17'],
  ['sse', 'order-17'],
  ['json', undefined],
] as const)('one approval covers an SDK call that asks for input (%s, state %s)', async (responseMode, state) => {
  const sure = z.object({ sure: z.boolean() });
  let refunds = 0;
  const newServer = () => {
    const server = new McpServer(INFO);
    server.registerTool('refund', { inputSchema: z.object({}) }, (_arguments, { mcpReq }) => {
      if (acceptedContent(mcpReq.inputResponses, 'confirm', sure))
        return { content: [{ type: 'text', text: `refund ${++refunds}` }] };
      const confirm = inputRequired.elicit({ message: 'Sure?', requestedSchema: sure });
      return inputRequired({ inputRequests: { confirm }, requestState: state });
    });
    return server;
  };
  const rig = await start(await serve(toNodeHandler(createMcpHandler(newServer, { responseMode }))));
  const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode: { pin: '2026-07-28' } } };
  const client = new Client(INFO, options);
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { sure: true } }));
  await client.connect(new StreamableHTTPClientTransport(new URL(`${await throughOutbound(rig)}/mcp`)));
  onTestFinished(() => client.close());
  const refund = () => client.callTool({ name: 'refund', arguments: {} });

  expect((await refund()).isError).toBe(true);
  await approve(rig, await waitForOneHold(rig));
  expect((await refund()).content).toEqual([{ type: 'text', text: 'refund 1' }]);
  expect([await holdsOf(rig), await holdsOf(rig, 'released')]).toEqual([[], []]);
  expect((await refund()).isError).toBe(true);
  expect(refunds).toBe(1);
});

const call = (more = {}) =>
  JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'refund', arguments: { amount: 5 }, ...more },
  });
const asking = (requestState) =>
  JSON.stringify({ jsonrpc: '2.0', id: 1, result: { resultType: 'input_required', requestState } });
const decisionOn = async (rig, more?) => (await post(rig, call(more))).headers['cortex-decision'];

/** A gateway whose server has answered an approved call with `respond`. */
async function afterApprovedCall(respond, edit?) {
  let calls = 0;
  const rig = await start(await serve((request, response) => (request.resume(), respond(response, ++calls))), edit);
  await post(rig, call());
  const id = await waitForOneHold(rig);
  await approve(rig, id);
  return { rig, id, first: await post(rig, call()) };
}
const alwaysAsk = (response, round) => response.end(asking(`s${round}`));

test("only the same call with the server's own state passes, once, and after a restart too", async () => {
  const { rig, id } = await afterApprovedCall(alwaysAsk);
  const [pass] = await holdsOf(rig, 'released');
  expect(pass.reason).toContain(id);
  await rig.stop();
  await rig.start();
  const inputResponses = { confirm: { action: 'accept' } };
  for (const other of [
    {},
    { inputResponses },
    { requestState: 'forged' },
    { requestState: 's1', arguments: { amount: 500 } },
  ])
    expect(await decisionOn(rig, other)).toBe('hold');
  expect(await decisionOn(rig, { requestState: 's1', RequestState: 'forged' })).toBe('reject');
  const twice = await Promise.all([1, 2].map(() => decisionOn(rig, { requestState: 's1', inputResponses })));
  expect(twice.filter((decision) => decision === 'admit')).toHaveLength(1);
  expect(await decisionOn(rig, { requestState: 's1', inputResponses })).toBe('hold');
});

test('one approval covers ten follow-ups', async () => {
  const { rig } = await afterApprovedCall(alwaysAsk);
  for (let round = 1; round <= 11; round++)
    expect(await decisionOn(rig, { requestState: `s${round}` })).toBe(round <= 10 ? 'admit' : 'hold');
});

test('a large call keeps its follow-up, though the gateway drops a large body once it is sent', async () => {
  const large = { arguments: { note: 'x'.repeat(20_000) } };
  const rig = await start(await serve((request, response) => request.resume().on('end', () => alwaysAsk(response, 1))));
  await post(rig, call(large));
  await approve(rig, await waitForOneHold(rig));
  expect(await decisionOn(rig, large)).toBe('admit');
  expect(await decisionOn(rig, { ...large, requestState: 's1' })).toBe('admit');
});

test('an operator can reject the pass for a follow-up', async () => {
  const { rig } = await afterApprovedCall(alwaysAsk);
  const [pass] = await holdsOf(rig, 'released');
  await rig.admin('POST', `/holds/${pass.id}/reject`);
  expect(await decisionOn(rig, { requestState: 's1' })).toBe('reject');
});

const EVENTS = `: ping\r\n\r\ndata: {"method":"notifications/progress"}\r\n\r\ndata: ${asking('ü')}\r\n\r\n`;
const LONG = asking('x'.repeat(3000));

test.each([
  ['events that come byte by byte', { 'content-type': 'text/event-stream' }, EVENTS, 1],
  ['compressed JSON', { 'content-encoding': 'gzip' }, gzipSync(asking('ü')), 1],
  ['a complete result', {}, '{"result":{"resultType":"complete","requestState":"ü"}}', 0],
  ['JSON over the limit', {}, LONG, 0],
  ['an event over the limit', { 'content-type': 'text/event-stream' }, `data: ${LONG}\n\n`, 0],
])('a response passes unchanged: %s', async (_name, headers, body, passes) => {
  const respond = (response) => {
    response.writeHead(200, headers);
    for (const byte of Buffer.from(body)) response.write(Buffer.of(byte));
    response.end();
  };
  const { rig, first } = await afterApprovedCall(respond, (config) => (config.limits.body = 2000));
  expect(first.text).toBe(body.toString());
  expect(await holdsOf(rig, 'released')).toHaveLength(passes);
  expect(await decisionOn(rig, { requestState: 'ü' })).toBe(passes ? 'admit' : 'hold');
});
