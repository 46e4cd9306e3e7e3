import type { ServerResponse } from 'node:http';
import { expect, test } from 'vitest';
import { approve, mcpPolicy, post, toolCall, waitForOneHold } from '../protocols/support.js';
import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';

const text = 'é'.repeat(100_000);

async function openStream(rig: Rig, body: string) {
  const headers = planner.rfc9421('POST', '/mcp', body);
  const sending = new Promise<ServerResponse>((resolve) => {
    rig.agent.respond = (_request, response) => {
      response.setHeader('content-type', 'text/event-stream').flushHeaders();
      resolve(response);
    };
  });
  const response = await fetch(`${rig.url}/mcp`, { method: 'POST', headers, body });
  return { sending: await sending, received: response.text() };
}

async function checkOpenResponses(rig: Rig) {
  const { task } = rig.gateway!.services.openResponses;
  task.request();
  await task.idle();
}

test('a large body reaches the agent whole, and stops counting before the response', async () => {
  const rig = await Rig.start(mcpPolicy);
  let respond;
  rig.agent.respond = (_request, response) => (respond = () => response.end());
  const body = toolCall('look', { text });
  const call = post(rig, body);
  await expect
    .poll(() => rig.agent.received)
    .toMatchObject([{ body, headers: { 'content-length': String(Buffer.byteLength(body)) } }]);
  await expect.poll(() => rig.metric('cortexgate_bytes_in_flight')).toBe(0);
  respond();
  expect((await call).status).toBe(200);
  expect(await rig.metric('cortexgate_bytes_in_flight')).toBe(0);
});

test.each(['"seven"', '12345678901234567890'])('a large call that fails gets its id %s back', async (id) => {
  const rig = await Rig.start(mcpPolicy);
  rig.agent.respond = (_request, response) => response.destroy();
  const response = await post(rig, toolCall('look', { text }).replace('"id":1', `"id":${id}`));
  expect([response.status, response.text]).toEqual([502, expect.stringContaining(`"id":${id},"error"`)]);
});

test('the stream of a large, approved call outlives a reload that leaves it allowed', async () => {
  const rig = await Rig.start(mcpPolicy);
  const body = toolCall('refund', { text });
  await rig.reconfigure(({ limits }) => (limits.hold_wait = 50));
  const opening = openStream(rig, body);
  await approve(rig, await waitForOneHold(rig));
  const { sending, received } = await opening;
  await rig.reconfigure(({ limits }) => (limits.holds = 7));
  await checkOpenResponses(rig);
  sending.end('data: 1\n\n');
  expect(await received).toBe('data: 1\n\n');
});

test.each([
  ['gives its tool another action', ([route]) => (route.calls['tools/call:look'] = 'wipe')],
  ['gives its route another protocol', (routes) => (routes[0] = { path: '/mcp', protocol: 'a2a', action: 'mcp_use' })],
  ['removes its route', (routes) => routes.pop()],
])('the stream of a large call is cut by a reload that %s', async (_title, edit) => {
  const rig = await Rig.start(mcpPolicy);
  const { received } = await openStream(rig, toolCall('look', { text }));
  const cut = expect(received).rejects.toThrow('terminated');
  await rig.reconfigure(({ policy }) => edit(policy.routes));
  await cut;
});
