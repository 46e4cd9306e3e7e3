import { expect, test } from 'vitest';
import {
  accept,
  decisionOn,
  FakeServer,
  guardedPolicy,
  listed,
  rpc,
  tool,
  withheld,
} from '../protocols/server-support.js';
import { approve, holdsOf, mcpPolicy, post, waitForOneHold, toolCall, withLongHoldWait } from '../protocols/support.js';
import { Actor, stranger } from '../support/actors.js';
import { postgresForFile, threeReplicas } from '../support/replicas.js';
import type { Rig } from '../support/rig.js';

const postgres = postgresForFile();
const start = async (edit?) =>
  threeReplicas(await postgres().newDatabase(), (config) => (mcpPolicy(config), edit?.(config)));
const received = (rigs: Rig[]) => rigs.flatMap(({ agent }) => agent.received);
const REFUND = toolCall('refund', { amount: 5 });

test('when the same call waits at two replicas, an approval at the third admits only one', async () => {
  const rigs = await start(withLongHoldWait);
  const responses = Promise.all([post(rigs[0], REFUND), post(rigs[1], REFUND)]);
  const id = await waitForOneHold(rigs[2]);
  for (const rig of rigs.slice(0, 2))
    await expect.poll(() => rig.receipts().some(({ hold }) => hold === id)).toBe(true);
  await approve(rigs[2], id);
  expect((await responses).map(({ headers }) => headers['cortex-decision']).sort()).toEqual(['admit', 'reject']);
  expect(received(rigs)).toHaveLength(1);
});

test('a session opened at one replica belongs to the same actor at the others', async () => {
  const rigs = await start((config) => (config.actors[stranger.name].relation = { intents: ['*'] }));
  rigs[0].agent.respond = (_request, response) => response.setHeader('mcp-session-id', 's').end();
  await post(rigs[0], JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize' }));
  expect((await post(rigs[1], toolCall('look'), { 'mcp-session-id': 's' })).status).toBe(200);
  expect((await post(rigs[2], toolCall('look'), { 'mcp-session-id': 's' }, stranger)).status).toBe(404);
});

test('a replica that does not know a new operator yet leaves their approval in place', async () => {
  const rigs = await start();
  const newcomer = new Actor('new.saint');
  await rigs[0].reconfigure((config) => (config.operators[newcomer.name] = { public_key: newcomer.publicKey }));
  await post(rigs[0], REFUND);
  const id = await waitForOneHold(rigs[0]);
  // Reporting a config to the other replicas takes a moment.
  const lift = () => rigs[1].admin('DELETE', `/revocations/${stranger.name}`);
  await expect.poll(async () => (await lift()).status).toBe(409);
  await rigs[0].admin('POST', `/holds/${id}/approve`, {}, newcomer);
  expect((await post(rigs[1], REFUND)).headers['cortex-decision']).toBe('hold');
  const holds = [...(await holdsOf(rigs[0])), ...(await holdsOf(rigs[0], 'released'))];
  expect(holds).toMatchObject([{ id, approvals: [{ by: newcomer.name }] }]);
});

async function startGuarded() {
  const server = new FakeServer();
  const policy = guardedPolicy(await server.listen(), { pin_tools: true, filter_lists: true, own_tasks: true });
  return { server, rigs: await threeReplicas(await postgres().newDatabase(), policy) };
}

test('a tool that one replica sees change is denied at the others, until a third accepts it', async () => {
  const { server, rigs } = await startGuarded();
  server.result = () => ({ tools: [tool('read')] });
  expect(await Promise.all(rigs.map((rig) => listed(rig)))).toEqual([['read'], ['read'], ['read']]);
  expect(await decisionOn(rigs[1], 'read')).toBe('admit');
  server.result = () => ({ tools: [tool('read', 'other\0'), tool('new\0')] });
  expect(await listed(rigs[0])).toEqual([]);
  await expect.poll(() => decisionOn(rigs[1], 'read')).toBe('reject');
  for (const each of await withheld(rigs[2])) expect((await accept(rigs[2], each)).status).toBe(200);
  await expect.poll(() => decisionOn(rigs[1], 'read')).toBe('admit');
  const steps = rigs.flatMap((rig) => rig.receipts()).flatMap(({ step }) => (step?.startsWith('tool_') ? step : []));
  expect(steps.sort()).toEqual(['tool_accepted', 'tool_accepted', 'tool_changed', 'tool_changed', 'tool_pinned']);
});

test('a task made at one replica belongs to the same actor at the others', async () => {
  const { server, rigs } = await startGuarded();
  const task = { taskId: 't\0' };
  server.result = ({ method }) => (method === 'tools/call' ? { task } : { tasks: [task] });
  await rpc(rigs[0], 'tools/call', { name: 'work' });
  expect((await rpc(rigs[1], 'tasks/get', task)).error).toBeUndefined();
  expect((await rpc(rigs[2], 'tasks/get', task, stranger)).error.code).toBe(-32602);
  expect((await rpc(rigs[1], 'tasks/list')).result.tasks).toEqual([task]);
  expect((await rpc(rigs[2], 'tasks/list', {}, stranger)).result.tasks).toEqual([]);
});
