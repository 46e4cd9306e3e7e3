import { Client } from '@modelcontextprotocol/client';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, test } from 'vitest';
import { expectOneLine, start } from '../cli/support.js';
import { Rig } from '../support/rig.js';
import { statelessServer } from './stateless-server.mjs';
import {
  connectArguments,
  EVERYTHING,
  FAILING_SERVER,
  INITIALIZE,
  isRunning,
  openRoute,
  STATELESS_SERVER,
  throughConnect,
} from './stdio-support.js';
import { serve } from './support.js';

const newClient = (options = {}) => new Client({ name: 'test', version: '1' }, options);
const textOf = async (client: Client, name, args = {}, options = {}) =>
  ((await client.callTool({ name, arguments: args }, options)).content[0] as any).text;
const line = (message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;

/** Pipes `input` to `connect`, and returns what it printed once it has exited. */
async function piped(rig: Rig, input: string, args = connectArguments(rig)) {
  const { child, ended } = start(rig.folder, args);
  child.stdin.end(input);
  const result = await ended;
  const answers = result.stdout.split('\n').flatMap((text) => (text ? JSON.parse(text) : []));
  return { ...result, answers };
}

test("progress, logs, updates and the server's own requests all pass", async () => {
  const client = newClient({ capabilities: { sampling: {}, elicitation: {}, roots: {} } });
  const notified = new Set<string>();
  client.fallbackNotificationHandler = ({ method }) => Promise.resolve(void notified.add(method));
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///my-root' }] }));
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: 'Ada' } }));
  client.setRequestHandler('sampling/createMessage', () => ({
    model: 'test',
    role: 'assistant',
    content: { type: 'text', text: 'sampled' },
  }));
  await throughConnect(await Rig.start(openRoute({ command: EVERYTHING })), client);

  const steps: number[] = [];
  const onprogress = ({ progress }) => steps.push(progress);
  await textOf(client, 'trigger-long-running-operation', { duration: 1, steps: 3 }, { onprogress });
  expect(steps[0]).toBe(1);
  expect(await textOf(client, 'trigger-sampling-request', { prompt: 'hello' })).toContain('sampled');
  expect(JSON.stringify(await client.callTool({ name: 'trigger-elicitation-request', arguments: {} }))).toContain(
    'Ada',
  );
  expect(await textOf(client, 'get-roots-list')).toContain('my-root');
  await client.subscribeResource({ uri: (await client.listResources()).resources[0]!.uri });
  await textOf(client, 'toggle-subscriber-updates');
  await expect.poll(() => notified).toContain('notifications/resources/updated');
  expect(notified).toContain('notifications/message');
});

test('a crash costs one call, a cancellation arrives, and closing the client ends the server', async () => {
  const client = await throughConnect(await Rig.start(openRoute({ command: FAILING_SERVER })));
  const about = async () => JSON.parse(await textOf(client, 'about'));
  await expect(textOf(client, 'crash')).rejects.toThrow(/exited with code 3/);
  const [{ pid, received }, second] = await Promise.all([about(), about()]);
  expect(second.pid).toBe(pid);
  expect(received.slice(0, 2)).toMatchObject([{ method: 'initialize' }, { method: 'notifications/initialized' }]);

  const cancel = new AbortController();
  const waiting = textOf(client, 'wait', {}, { signal: cancel.signal }).catch(() => undefined);
  const seen = async () => JSON.stringify((await about()).received);
  await expect.poll(seen).toContain('"wait"');
  cancel.abort();
  await waiting;
  await expect.poll(seen).toContain('notifications/cancelled');
  await client.close();
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test('a client outlasts a restart of the gateway', async () => {
  const rig = await Rig.start(openRoute({ command: FAILING_SERVER }));
  const client = await throughConnect(rig);
  await rig.stop();
  await expect(client.ping()).rejects.toThrow(/no answer from http:/i);
  rig.write((config) => (config.listen = new URL(rig.url).host));
  await rig.start();
  expect(await textOf(client, 'chatter')).toBe('"done"');
});

test('piped lines are answered in turn, as editors save them, and numbers stay exact', async () => {
  const rig = await Rig.start(openRoute({ command: FAILING_SERVER }));
  const call =
    '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echoLine","arguments":{"n":12345678901234567891}}}';
  const input = `\ufeff${line({ id: 1, ...INITIALIZE }).trim()}\r\n\r\nhello\n{"id":5}\n${call}`;
  const { code, stdout, answers } = await piped(rig, input);
  expect(answers).toMatchObject([{ error: { code: -32700 } }, { error: { code: -32600 } }, { id: 1 }, { id: 2 }]);
  expect(stdout).toContain('{"n":12345678901234567891}');
  expect(code).toBe(0);
});

test("the gateway's refusals reach the client as errors with their reasons", async () => {
  const rig = await Rig.start(openRoute({ command: FAILING_SERVER }));
  const messageWith = async (args) => (await piped(rig, line({ id: 1, ...INITIALIZE }), args)).answers[0].error.message;
  expect(await messageWith([...connectArguments(rig), '--gateway', 'other.aint'])).toMatch(/bad_proof/);
  expect(await messageWith(connectArguments(rig, `${rig.url}/typo`))).toMatch(/\/typo answered 403/);
  expectOneLine(await piped(rig, '', connectArguments(rig, 'localhost:8080')), /URL of a gateway's MCP route/);
});

describe('in the stateless revision', () => {
  const negotiating = () => newClient({ versionNegotiation: { mode: 'auto' } });

  test("an actor's clients share a process, and each gets its own progress and cancellation", async () => {
    const rig = await Rig.start(openRoute({ command: STATELESS_SERVER }));
    const clients = [await throughConnect(rig, negotiating()), await throughConnect(rig, negotiating())] as const;
    expect(await textOf(clients[0], 'pid')).toBe(await textOf(clients[1], 'pid'));
    const works = clients.map((client, step) => {
      const [cancel, steps] = [new AbortController(), [] as number[]];
      const options = { signal: cancel.signal, onprogress: ({ progress }) => steps.push(progress) };
      textOf(client, 'work', { step }, options).catch(() => undefined);
      return { cancel, steps };
    });
    await expect.poll(() => works.map(({ steps }) => steps)).toEqual([[0], [1]]);
    works[0]!.cancel.abort();
    await expect.poll(() => textOf(clients[1], 'cancelled')).toBe('1');
  });

  test('a subscription gets its notifications', async () => {
    const client = await throughConnect(await Rig.start(openRoute({ command: STATELESS_SERVER })), negotiating());
    const changed = new Promise((resolve) =>
      client.setNotificationHandler('notifications/tools/list_changed', resolve),
    );
    await client.listen({ toolsListChanged: true });
    await textOf(client, 'add_tool');
    expect(await changed).toMatchObject({ method: 'notifications/tools/list_changed' });
  });

  test('a client falls back to a session with an older server', async () => {
    const client = await throughConnect(await Rig.start(openRoute({ command: EVERYTHING })), negotiating());
    expect(await textOf(client, 'echo', { message: 'hello' })).toContain('hello');
  });

  test('an HTTP server gets the arguments that it wants as headers', async () => {
    const upstream = await serve(toNodeHandler(createMcpHandler(statelessServer)));
    const client = await throughConnect(await Rig.start(openRoute({ upstream })), negotiating());
    await client.listTools();
    for (const region of ['eu-west', ' Zürich']) expect(await textOf(client, 'region', { region })).toBe(region);
  });
});
