import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { planner, worker } from '../support/actors.js';
import { BIN, type Rig } from '../support/rig.js';
import { post } from './support.js';

const file = (path) => fileURLToPath(new URL(path, import.meta.url));
const official = (name) => [process.execPath, file(`../../node_modules/@modelcontextprotocol/${name}/dist/index.js`)];

export const FAILING_SERVER = [process.execPath, file('stdio-server.cjs')];
export const STATELESS_SERVER = [process.execPath, file('stateless-server.mjs')];
export const EVERYTHING = official('server-everything');
export const FILESYSTEM = official('server-filesystem');
export const CONFORMANCE = official('conformance');

/** An edit for the rig: one route that admits everything, to the server that `fields` name. */
export const openRoute =
  (fields, limits = {}) =>
  (config) => {
    const work = ['tools/call:*', 'prompts/get:*', 'resources/read:*', 'resources/subscribe:*', 'tasks/*'];
    const calls = Object.fromEntries(work.map((entry) => [entry, 'mcp_use']));
    config.policy.intents = { mcp_use: {} };
    config.policy.routes = [{ path: '/mcp', protocol: 'mcp', action: 'mcp_use', calls, ...fields }];
    config.actors['stranger.aint'].relation = { intents: ['*'] };
    Object.assign(config.limits, { drain_timeout: 0.2 }, limits);
  };

export const INITIALIZE = {
  method: 'initialize',
  params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
};

/** Posts one message, and adds the messages of the response and the last of them. */
export async function rpc(rig: Rig, message: object | string, session?: string, actor = planner) {
  const body = typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', id: 1, ...message });
  const headers = { accept: 'application/json, text/event-stream', ...(session && { 'mcp-session-id': session }) };
  const response = await post(rig, body, headers, actor);
  const events = [...response.text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data!));
  return { ...response, events, answer: events.at(-1) ?? response.json };
}

export async function openSession(rig: Rig, actor = planner) {
  const id = (await rpc(rig, INITIALIZE, undefined, actor)).headers['mcp-session-id'] as string;
  const send = (message) => rpc(rig, message, id, actor);
  const call = (name, params = {}, callId = 1) =>
    send({ id: callId, method: 'tools/call', params: { name, ...params } });
  const value = async (name) => JSON.parse((await call(name, {}, 99)).answer.result.content[0].text);
  return { id, send, call, value, pid: (await value('about')).pid as number };
}

/** A process that has ended, and that its parent has yet to wait for, does not count. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !readFileSync(`/proc/${pid}/stat`, 'utf8').includes(') Z ');
  } catch {
    return false;
  }
}

export function connectArguments(rig: Rig, url = `${rig.url}/mcp`) {
  const key = join(rig.folder, 'caller.json');
  writeFileSync(key, JSON.stringify(planner.keyFile), { mode: 0o600 });
  return ['connect', url, '--key', key, '--gateway', worker.name];
}

/** Connects the official client to what `command` starts. */
export async function stdioClient({ command, args }, client = new Client({ name: 'test', version: '1' })) {
  await client.connect(new StdioClientTransport({ command, args, cwd: '/', stderr: 'ignore' }));
  onTestFinished(() => client.close());
  return client;
}

export const throughConnect = (rig: Rig, client?: Client) =>
  stdioClient({ command: process.execPath, args: [BIN, ...connectArguments(rig)] }, client);
