import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type Actor, planner, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';

export async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

export function signAs(actor: Actor, config, rig: Rig, peers = {}) {
  writeFileSync(join(rig.folder, 'outbound.json'), JSON.stringify(actor.keyFile), { mode: 0o600 });
  config.outbound = { listen: '127.0.0.1:0', key: 'outbound.json', peers };
}

/** Starts an actor's own gateway, and returns the URL at which its outbound listener reaches the worker. */
export async function throughOutbound(workerRig: Rig, actor = planner) {
  const home = await Rig.start((config, rig) => {
    config.name = actor.name;
    config.limits.drain_timeout = 0.1;
    signAs(actor, config, rig, { [worker.name]: workerRig.url });
  });
  return `${home.gateway!.outboundUrl}/peers/${worker.name}`;
}

export function mcpPolicy(config) {
  config.policy.intents = { mcp_use: {}, use_tools: {}, pay: { class: 'financial' }, wipe: { families: ['saint'] } };
  const calls = {
    'tools/call:refund': 'pay',
    'tools/call:wipe': 'wipe',
    'tools/call:*': 'use_tools',
    'resources/read:file:///etc/secret': 'wipe',
    'prompts/get:größe': 'use_tools',
    'resources/read:*': 'use_tools',
  };
  config.policy.routes = [{ path: '/mcp', protocol: 'mcp', action: 'mcp_use', calls }];
  Object.assign(config.limits, { hold_wait: 0.05, drain_timeout: 0.2 });
}

export const withLongHoldWait = (config) => (config.limits.hold_wait = 50);

export const toolCall = (name, args: object = {}, id: unknown = 1) =>
  JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: { name, arguments: args } });

export const post = (rig: Rig, body: string, headers = {}, actor = planner, path = '/mcp') =>
  rig.send('POST', path, { ...actor.rfc9421('POST', path, body), ...headers }, body);

export const holdsOf = async (rig: Rig, status = 'held') =>
  (await rig.admin('GET', `/holds?status=${status}`)).json.holds;

/** Waits until exactly one call is held, and returns its hold's id. */
export async function waitForOneHold(rig: Rig) {
  await expect.poll(() => holdsOf(rig)).toHaveLength(1);
  return (await holdsOf(rig))[0].id;
}

export async function approve(rig: Rig, id) {
  expect((await rig.admin('POST', `/holds/${id}/approve`)).status).toBe(200);
}
