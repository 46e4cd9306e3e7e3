import { existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { startGateway } from '../../src/app/start-gateway.js';
import { statelessServer } from '../protocols/stateless-server.mjs';
import {
  EVERYTHING,
  FAILING_SERVER,
  FILESYSTEM,
  openRoute,
  STATELESS_SERVER,
  stdioClient,
} from '../protocols/stdio-support.js';
import { serve, signAs } from '../protocols/support.js';
import { worker } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { Rig } from '../support/rig.js';
import { cliIn, expectOneLine, start } from './support.js';

const routeIn = (cli) => parse(readFileSync(cli.config, 'utf8')).policy.routes[0];
const readOnly = (name) => ({ name, annotations: { readOnlyHint: true } });

/** Runs `init` and a gateway, and connects the official client with the block that `init` printed. */
async function guard(command: string[]) {
  const cli = cliIn(scratchFolder());
  const { code, stdout, stderr } = await cli.run('init --', ...command);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain("the server's own word");
  const overrides = { listen: '127.0.0.1:0', admin: '127.0.0.1:0' };
  const gateway = await startGateway(cli.config, { overrides, log: pino({ level: 'silent' }) });
  onTestFinished(() => gateway.stop());
  expect(gateway.services.config.current.warnings).toEqual([]);
  const block = JSON.parse(/^\{.*^\}/ms.exec(stdout)![0].replace('http://127.0.0.1:8080', gateway.url));
  const client = await stdioClient(Object.values<any>(block.mcpServers)[0]);

  /** Makes the call, checks with `whileHeld` that it has not run, and approves it. */
  async function callWithApproval(name, args, whileHeld = () => undefined as unknown) {
    const call = async () => JSON.stringify(await client.callTool({ name, arguments: args }));
    const first = call();
    const holds = () => gateway.services.store.holds({});
    await expect.poll(holds).toHaveLength(1);
    whileHeld();
    expect((await cli.run(`holds approve ${(await holds())[0]!.id} --url ${gateway.adminUrl}`)).code).toBe(0);
    // On a busy machine the first call may have stopped waiting, and must then be repeated.
    return (await first).includes('holds it as') ? call() : first;
  }
  return { cli, client, callWithApproval };
}

test('server-filesystem: a read runs at once, and a write only after approval', async () => {
  const data = realpathSync(scratchFolder());
  const [existing, created] = [join(data, 'a.txt'), join(data, 'b.txt')];
  writeFileSync(existing, 'hello');
  const { cli, client, callWithApproval } = await guard([...FILESYSTEM, data]);
  expect(routeIn(cli)).toMatchObject({ filter_lists: true, pin_tools: true, own_tasks: true });
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('write_file');
  const read = await client.callTool({ name: 'read_text_file', arguments: { path: existing } });
  expect(read.content).toEqual([{ type: 'text', text: 'hello' }]);
  await callWithApproval('write_file', { path: created, content: 'new' }, () =>
    expect(existsSync(created)).toBe(false),
  );
  expect(readFileSync(created, 'utf8')).toBe('new');
});

test('server-everything works the same way', async () => {
  const { client, callWithApproval } = await guard(EVERYTHING);
  expect(JSON.stringify(await client.callTool({ name: 'get-sum', arguments: { a: 2, b: 3 } }))).toContain('is 5');
  expect(await callWithApproval('toggle-simulated-logging', {})).toContain('Started');
});

test('every page of tools is listed, and no name or mark that is in doubt is allowed', async () => {
  const pages = [
    [readOnly('read'), { name: 'write' }, readOnly('twice'), readOnly('*'), readOnly("x': allow\n\u001b[2J")],
    [{ name: 'twice' }, { name: 'both', annotations: { readOnlyHint: true, destructiveHint: true } }, readOnly('last')],
  ];
  const cli = cliIn(scratchFolder());
  const made = await cli.run('init --env', `TOOLS=${JSON.stringify(pages)}`, '--', ...FAILING_SERVER, '${NOT_SET}');
  expect(made.code, made.stderr).toBe(0);
  expect(made.stdout).not.toContain('\u001b');
  const tools = Object.entries(routeIn(cli).calls).filter(([entry]) => entry.startsWith('tools/call:'));
  expect(Object.fromEntries(tools.map(([entry, effect]) => [entry.slice(11), effect]))).toEqual({
    ...{ read: 'allow', last: 'allow' },
    ...{ write: 'ask', twice: 'ask', both: 'ask', '*': 'ask' },
  });
});

test('a server at a URL is asked with its header, whose secret stays out of the config', async () => {
  const handle = toNodeHandler(createMcpHandler(statelessServer, { legacy: 'reject' }));
  const origin = await serve((request, response) =>
    request.headers.authorization === 'Bearer very-secret' ? handle(request, response) : response.writeHead(401).end(),
  );
  const cli = cliIn(scratchFolder());
  expectOneLine(await cli.run(`init ${origin}/v1/tools`), /\/v1\/tools answered 401/);
  const args = ['init', `${origin}/v1/tools`, '--header', 'Authorization: Bearer ${TOKEN}'];
  expect(await start(cli.folder, args, { TOKEN: 'very-secret' }).ended).toMatchObject({ code: 0, stderr: '' });
  expect(routeIn(cli)).toMatchObject({ upstream: `${origin}/v1/tools`, calls: { 'tools/call:pid': 'allow' } });
  expect(readFileSync(cli.config, 'utf8')).not.toContain('very-secret');
});

test("a server that is given the folder of the operator's key gets a warning", async () => {
  const { code, stderr } = await cliIn(scratchFolder()).run('init --', ...STATELESS_SERVER, '.');
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("holds the operator's key") });
});

test.each([
  [['--', ...FAILING_SERVER, 'exit'], /exited with code 2\n.*no database/],
  [['--', 'node server.js'], /could not be started \(node server.js: .*separate words/],
  [['--upstream', 'http://127.0.0.1:1', '--', 'node'], /cannot be given with --upstream/],
  [['--env', 'NOT_SET_ANYWHERE', '--', 'node'], /NOT_SET_ANYWHERE is not set/],
])('init %j fails and writes nothing', async (args, cause) => {
  const cli = cliIn(scratchFolder());
  expect(await cli.run('init', ...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
  expect(readdirSync(cli.folder)).toEqual([]);
});

describe('policy validate --live', () => {
  const env = { TOOLS: JSON.stringify([[{ name: 'read_file' }, { name: 'write_file' }]]) };
  const validate = async (fields) =>
    cliIn((await Rig.prepare(openRoute(fields))).folder).json('policy validate --live');

  test('finds each name and pattern that the server lacks', async () => {
    const entries = ['tools/call:wirte_file', 'tools/call:read_*', 'tools/call:drop_*', 'prompts/get:hello'];
    const calls = Object.fromEntries(entries.map((entry) => [entry, 'ask']));
    expect(await validate({ command: FAILING_SERVER, env, calls })).toMatchObject({
      exit: 1,
      problems: [
        expect.stringMatching(/yaml:\d+: .*wirte_file.*no such tool; those without an entry are write_file$/),
        expect.stringMatching(/drop_\*.*no such tool/),
        expect.stringMatching(/hello.*no such prompt$/),
      ],
    });
  });

  test('names the tools that are left to *, at the top-level upstream too', async () => {
    const upstream = await serve(toNodeHandler(createMcpHandler(statelessServer)));
    const calls = { 'tools/call:pid': 'allow', 'tools/call:*ed': 'allow', 'tools/call:*': 'ask' };
    const rig = await Rig.prepare((config) => (openRoute({ calls })(config), (config.upstream = upstream)));
    expect(await cliIn(rig.folder).json('policy validate --live')).toMatchObject({
      exit: 0,
      servers: [{ route: '/mcp', tools: 5, unnamed: ['region', 'add_tool', 'work'] }],
    });
  });

  test('asks a service too', async () => {
    const url = await serve(toNodeHandler(createMcpHandler(statelessServer)));
    const routes = [{ path: '/', protocol: 'mcp', action: 'allow', calls: { 'tools/call:pdi': 'deny' } }];
    const rig = await Rig.prepare((config, own) => {
      signAs(worker, config, own);
      config.outbound.services = { tools: { url, routes } };
    });
    expect((await cliIn(rig.folder).json('policy validate --live')).problems).toEqual([
      expect.stringMatching(/outbound\.services\.tools\..*pdi.*no such tool/),
    ]);
  });

  test('fails on a server that cannot be asked', async () => {
    const { exit, problems } = await validate({ command: [...FAILING_SERVER, 'exit'] });
    expect({ exit, text: problems.join() }).toEqual({ exit: 1, text: expect.stringMatching(/code 2.*no database/) });
  });
});
