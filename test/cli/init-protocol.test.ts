import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../src/app/start-gateway.js';
import { Agent } from '../support/agent.js';
import { scratchFolder } from '../support/files.js';
import { cliIn, expectOneLine } from './support.js';

const example = (name) => fileURLToPath(new URL(`../../examples/mcp/${name}`, import.meta.url));

/** Serves what `init` wrote, on free ports, which then go into the config. */
async function initAndServe(protocol, upstream) {
  const cli = cliIn(scratchFolder());
  const made = await cli.run(`init --protocol ${protocol} --name shop --upstream ${upstream} --outbound 127.0.0.1:0`);
  expect(made.code, made.stderr).toBe(0);
  const overrides = { listen: '127.0.0.1:0', admin: '127.0.0.1:0' };
  const gateway = await startGateway(cli.config, { overrides, log: pino({ level: 'silent' }) });
  onTestFinished(() => gateway.stop());
  const text = readFileSync(cli.config, 'utf8')
    .replaceAll('127.0.0.1:8080', new URL(gateway.url).host)
    .replace('127.0.0.1:9901', new URL(gateway.adminUrl).host);
  writeFileSync(cli.config, text);
  await gateway.services.config.reload();
  return { cli, gateway, peer: `${gateway.outboundUrl}/peers/shop` };
}

test('the MCP recipe: a read runs freely, and a refund waits for a person', async () => {
  const server = spawn(process.execPath, [example('server.mjs'), '0']);
  onTestFinished(() => void server.kill());
  const upstream = /http:[^m]+(?=\/mcp)/.exec(String(await once(server.stdout, 'data')))![0];
  const { cli, gateway, peer } = await initAndServe('mcp', upstream);
  const callTool = (name, args) =>
    new Promise((resolve) =>
      execFile(process.execPath, [example('call.mjs'), `${peer}/mcp`, name, JSON.stringify(args)], (_error, out, err) =>
        resolve(out + err),
      ),
    );

  expect(await callTool('get_order', { order: 'A-17' })).toContain('"refunded":0');
  const refund = () => callTool('refund', { order: 'A-17', amount: 40 });
  const first = refund();
  const holds = () => gateway.services.store.holds({});
  await expect.poll(holds).toHaveLength(1);
  expect((await cli.run(`holds approve ${(await holds())[0]!.id}`)).code).toBe(0);
  // On a busy machine the first call may time out while it is held, and must then be repeated.
  const output = String(await first);
  expect(output.includes('holds it as') ? await refund() : output).toContain('"refunded":40');
});

test("the A2A config opens the card, admits a read, hides others' tasks, and treats a send like a TASK", async () => {
  const agent = await Agent.start();
  const { gateway, peer } = await initAndServe('a2a', agent.url);
  expect((await fetch(`${gateway.url}/.well-known/agent-card.json`)).status).toBe(200);
  expect((await fetch(`${peer}/extendedAgentCard`)).status).toBe(200);
  expect((await fetch(`${peer}/tasks/1`)).status).toBe(404);
  const send = await fetch(peer, { method: 'POST', body: '{"jsonrpc":"2.0","method":"SendMessage","params":{}}' });
  expect(await send.json()).toMatchObject({ error: { data: { needs: ['snaft'] } } });
  expect(agent.received).toHaveLength(2);
});

test('an outbound listener off loopback is refused', async () => {
  expectOneLine(await cliIn(scratchFolder()).run('init --outbound 0.0.0.0:8081'), /loopback/);
});

test.each([
  ['mcp', '/mcp', 'tools/list'],
  ['mcp', '/api/tools/', 'tools/list'],
  ['a2a', '/a2a', 'GetExtendedAgentCard'],
])('an %s upstream that is given as its endpoint, %s, is reached at that path', async (protocol, path, method) => {
  const agent = await Agent.start();
  const { gateway, peer } = await initAndServe(protocol, agent.url + path);
  await fetch(peer + path, { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 1, method }) });
  expect(agent.received).toMatchObject([{ url: path }]);
  expect(gateway.services.config.current.warnings).toEqual([]);
});
