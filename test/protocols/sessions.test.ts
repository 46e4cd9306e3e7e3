import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { mcpPolicy, post, toolCall } from './support.js';

const INITIALIZE = JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize' });

async function start(limits = {}) {
  const rig = await Rig.start((config) => {
    mcpPolicy(config);
    config.actors[stranger.name].relation = { intents: ['*'] };
    Object.assign(config.limits, limits);
  });
  let count = 0;
  rig.agent.respond = ({ headers }, response) =>
    response.setHeader('mcp-session-id', headers['mcp-session-id'] ?? `s${++count}`).end('x'.repeat(600_000));
  const open = async (actor = planner) => (await post(rig, INITIALIZE, {}, actor)).headers['mcp-session-id'];
  const use = async (id, actor = planner) =>
    (await post(rig, toolCall('look'), { 'mcp-session-id': id }, actor)).status;
  return { rig, open, use };
}

test('a session belongs to the actor that opened it, across a restart, until it is ended', async () => {
  const { rig, open, use } = await start();
  const id = await open();
  await rig.stop();
  await rig.start();
  expect([await use(id, stranger), await use('unknown'), await use(id)]).toEqual([404, 404, 200]);
  expect((await post(rig, toolCall('look'), { mcp_session_id: id }, stranger)).status).toBe(400);
  const end = (actor) => rig.send('DELETE', '/mcp', { ...actor.rfc9421('DELETE', '/mcp'), 'mcp-session-id': id });
  expect([(await end(stranger)).status, (await end(planner)).status, await use(id)]).toEqual([404, 200, 404]);
});

test('a new session evicts only a session of the same actor', async () => {
  const { rig, open, use } = await start({ mcp_sessions_per_actor: 1, mcp_sessions: 1 });
  const [first, second] = [await open(), await open()];
  const refused = await post(rig, INITIALIZE, {}, stranger);
  expect([refused.status, refused.headers['mcp-session-id']]).toEqual([503, undefined]);
  expect([await use(first), await use(second)]).toEqual([404, 200]);
});

test('an unused session ends', async () => {
  const { open, use } = await start({ mcp_session_ttl: 0.001 });
  const id = await open();
  await expect.poll(() => use(id)).toBe(404);
});

test('an event stream survives a policy edit that still admits it, and ends when its actor is revoked', async () => {
  const { rig } = await start();
  let events;
  rig.agent.respond = (_request, response) =>
    (events = response.setHeader('content-type', 'text/event-stream')).write(':\n\n');
  const [stream] = await once(request(`${rig.url}/mcp`, { headers: planner.rfc9421('GET', '/mcp') }).end(), 'response');
  let received = '';
  stream.on('data', (chunk) => (received += chunk)).on('error', () => undefined);
  await rig.reconfigure((config) => (config.policy.intents.other = {}));
  await rig.gateway!.services.openResponses.task.idle();
  events.write('data: still here\n\n');
  await expect.poll(() => received).toContain('still here');
  await rig.admin('POST', '/revoke', { agent: planner.name });
  await expect.poll(() => stream.destroyed && events.destroyed).toBe(true);
});

test('a guess at a session id counts toward the rate limit', async () => {
  const { rig, use } = await start();
  await rig.reconfigure(({ policy }) => (policy.intents.use_tools = { rate_limit: '1/hour' }));
  expect(await use('unknown')).toBe(404);
  const { json } = await post(rig, toolCall('look'), { 'mcp-session-id': 'unknown' });
  expect(json.result._meta.cortexgate.code).toBe('rate_limited');
});
