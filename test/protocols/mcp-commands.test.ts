import { realpathSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { loadSnapshot } from '../../src/config/snapshot.js';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { FAILING_SERVER, INITIALIZE, isRunning, openRoute, openSession, rpc } from './stdio-support.js';

const route = (limits = {}, fields = {}) => openRoute({ command: FAILING_SERVER, ...fields }, limits);
const failures = (rig: Rig) => rig.logs.filter(({ msg }) => msg === 'an MCP server failed');
const expectEnded = (...pids: number[]) => expect.poll(() => pids.filter(isRunning)).toEqual([]);

test("a server runs in the config's folder, with env and without the gateway's environment", async () => {
  vi.stubEnv('GATEWAY_ONLY', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const rig = await Rig.start(route({}, { env: { GIVEN: '${GATEWAY_ONLY}!', PORT: 80 } }));
  const { env, cwd } = await (await openSession(rig)).value('about');
  expect(env).toMatchObject({ GIVEN: 'secret!', PORT: '80', PATH: process.env.PATH });
  expect(env.GATEWAY_ONLY).toBeUndefined();
  expect(cwd).toBe(realpathSync(rig.folder));
});

test.each(['enforce', 'shadow'])("in %s mode, an actor cannot reach another's process", async (mode) => {
  const rig = await Rig.start((config) => (route()(config), (config.mode = mode)));
  const [own, other] = [await openSession(rig), await openSession(rig, stranger)];
  expect(own.pid).not.toBe(other.pid);
  expect((await rpc(rig, { method: 'ping' }, own.id, stranger)).status).toBe(404);
});

test('only a valid initialize leaves a process', async () => {
  const rig = await Rig.start(route());
  expect((await rpc(rig, { method: 'tools/list' })).status).toBe(400);
  expect(rig.logs.filter(({ msg }) => msg === 'started an MCP server')).toEqual([]);
  expect((await rig.bound(planner, 'POST', '/mcp', { jsonrpc: '2.0', id: 1, ...INITIALIZE })).status).toBe(406);
  await expectEnded(rig.logs.find(({ msg }) => msg === 'started an MCP server').pid);
});

test('large numbers and large answers pass unchanged', async () => {
  const session = await openSession(await Rig.start(route()));
  const args = '{"n":12345678901234567891,"x":[-0.12345678901234567891,1e999],"s":"\\"12345678901234567891"}';
  const { text } = await session.send(
    `{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call",\n"params":{"name":"echoLine","arguments":${args}}}`,
  );
  expect(text).toContain(args);
  expect(text).toContain('"id":9007199254740993');
  expect(await session.value('large')).toBe('é'.repeat(3_000_000));
  expect(await session.value('chatter')).toBe('done');
});

test('a cancellation reaches the server, and an id that is in use is refused', async () => {
  const session = await openSession(await Rig.start(route()));
  const waiting = session.call('wait', {}, 7);
  const received = async (isWanted) => (await session.value('about')).received.find(isWanted);
  await expect.poll(() => received(({ params }) => params?.name === 'wait')).toBeDefined();
  expect((await session.call('about', {}, 7)).status).toBe(400);
  await session.send({ id: undefined, method: 'notifications/cancelled', params: { requestId: 7 } });
  expect((await waiting).events).toEqual([]);
  const { params } = await received(({ method }) => method === 'notifications/cancelled');
  expect(params.requestId).toBe((await received(({ params }) => params?.name === 'wait')).id);
});

describe('a server that fails', () => {
  test.each([
    [['no-such-program'], 502, /could not be started \(no-such-program: no such file/, ''],
    [['/'], 502, /could not be started/, ''],
    [[`${FAILING_SERVER[1]}/below-a-file`], 502, /could not be started/, ''],
    [[...FAILING_SERVER, 'exit'], 502, /exited with code 2/, 'no database'],
    [[...FAILING_SERVER, 'mute'], 504, /did not answer within 3 s/, 'starting'],
  ])('at the start, as %j, opens no session', async (command, status, message, output) => {
    const rig = await Rig.start(route({ upstream_timeout: 3 }, { command }));
    const response = await rpc(rig, INITIALIZE);
    expect(response).toMatchObject({ status, answer: { id: 1, error: { message: expect.stringMatching(message) } } });
    expect(response.headers['mcp-session-id']).toBeUndefined();
    expect(failures(rig)).toMatchObject([{ route: '/mcp', actor: planner.name, output }]);
  });

  test.each([
    ['crash', 502, /exited with code 3/, 'out of cheese, with ${TOKEN}'],
    ['hang', 504, /did not answer within 4 s/, 'waiting for a lock'],
    ['garbage', 504, /printed text that is not JSON-RPC/, 'Segmentation fault'],
    ['broken', 502, /not valid JSON-RPC/, '"content":'],
    ['closeOutput', 502, /closed its output/, ''],
    ['floodText', 502, /flooded/, 'y\ny'],
    ['floodErrors', 502, /flooded/, 'y\ny'],
    ['floodMessages', 502, /flooded/, ''],
    ['floodLine', 502, /line of over 10 MiB/, ''],
  ])('by %s costs only its own session', async (tool, status, message, output) => {
    const rig = await Rig.start(route({}, { env: { TOKEN: 'very-secret' } }));
    const [failing, healthy] = [await openSession(rig), await openSession(rig)];
    if (status === 504) await rig.reconfigure((config) => (config.limits.upstream_timeout = 4));
    const response = await failing.call(tool);
    expect(response).toMatchObject({ status, answer: { id: 1, error: { message: expect.stringMatching(message) } } });
    expect(failures(rig)).toMatchObject([{ pid: failing.pid, output: expect.stringContaining(output) }]);
    expect((await failing.call('about')).status).toBe(404);
    expect((await healthy.value('about')).pid).toBe(healthy.pid);
    await expectEnded(failing.pid);
  });

  test('after its stream has begun ends the stream with an error', async () => {
    const session = await openSession(await Rig.start(route()));
    const { events } = await session.call('crashLater', { _meta: { progressToken: 't' } });
    expect(events).toMatchObject([
      { params: { progressToken: 't' } },
      { id: 1, error: { message: expect.stringContaining('exited with code 4') } },
    ]);
  });

  test('by asking its client without end is ended', async () => {
    const session = await openSession(await Rig.start(route()));
    expect((await session.call('floodRequests')).answer.error.message).toContain('flooded');
  });

  test('by not reading its input is ended before that fills the memory', async () => {
    const rig = await Rig.start(route());
    const session = await openSession(rig);
    const hanging = session.call('hang');
    await expect.poll(() => rig.metric('cortexgate_requests_in_flight')).toBe(1);
    const notification = { id: undefined, method: 'notifications/large', params: { text: 'x'.repeat(1_000_000) } };
    for (let sent = 0; sent < 40; sent++) await session.send(notification);
    expect((await hanging).answer.error.message).toContain('does not read its input');
  });

  test('by hanging is ended even if its client has cancelled the call', async () => {
    const rig = await Rig.start(route());
    const session = await openSession(rig);
    const hanging = session.call('hang');
    await expect.poll(() => rig.metric('cortexgate_requests_in_flight')).toBe(1);
    await rig.reconfigure((config) => (config.limits.upstream_timeout = 0.2));
    await session.send({ id: undefined, method: 'notifications/cancelled', params: { requestId: 1 } });
    await hanging;
    await expectEnded(session.pid);
  });

  test.each(['chatter', 'answerAndExit'])('with %s still gets its answer through', async (tool) => {
    expect(await (await openSession(await Rig.start(route()))).value(tool)).toBe('done');
  });
});

describe('a process ends', () => {
  test('with its session', async () => {
    const rig = await Rig.start(route());
    const session = await openSession(rig);
    const pids = await session.value('stubborn');
    await rig.send('DELETE', '/mcp', { ...planner.rfc9421('DELETE', '/mcp', ''), 'mcp-session-id': session.id });
    await expectEnded(...pids);
  });

  test('when it is idle', async () => {
    const rig = await Rig.start(route());
    const session = await openSession(rig);
    await rig.reconfigure((config) => (config.limits.mcp_process_idle = 0.05));
    expect((await session.value('about')).pid).toBe(session.pid);
    await expectEnded(session.pid);
    expect((await session.call('about')).status).toBe(404);
  });

  test('when its command changes', async () => {
    const rig = await Rig.start(route());
    const { pid } = await openSession(rig);
    await rig.reconfigure(route({}, { env: { NEW: 'yes' } }));
    await expectEnded(pid);
    expect((await (await openSession(rig)).value('about')).env.NEW).toBe('yes');
  });

  test("at a cap, for the same actor's next session and never for another's", async () => {
    const rig = await Rig.start(route({ mcp_processes: 2 }));
    const [first, second] = [await openSession(rig), await openSession(rig)];
    expect((await rpc(rig, INITIALIZE, undefined, stranger)).status).toBe(503);
    await openSession(rig);
    expect([first.pid, second.pid].map(isRunning)).toEqual([false, true]);
  });

  test('but not at a cap while it has a call under way', async () => {
    const rig = await Rig.start(route({ mcp_processes_per_actor: 1 }));
    (await openSession(rig)).call('wait').catch(() => undefined);
    await expect.poll(() => rig.metric('cortexgate_requests_in_flight')).toBe(1);
    expect((await rpc(rig, INITIALIZE)).status).toBe(503);
    expect((await rpc(rig, INITIALIZE, undefined, stranger)).status).toBe(200);
  });

  test.each(['SIGTERM', 'SIGKILL'] as const)('with all that it started, after %s of the gateway', async (signal) => {
    const rig = await Rig.spawn(route());
    const pids = await (await openSession(rig)).value('stubborn');
    expect(pids.map(isRunning)).toEqual([true, true]);
    expect(await rig.stop(signal)).toBe(signal === 'SIGTERM' ? 0 : null);
    await expectEnded(...pids);
  });
});

test.each([
  [{ command: 'node server.js' }, /command: must be a list/],
  [{ command: [] }, /command: must start with a program/],
  [{ command: ['node'], upstream: 'http://127.0.0.1:1' }, /command: cannot be set with upstream/],
  [{ command: ['node'], protocol: undefined, calls: undefined }, /command: needs protocol: mcp/],
  [{ env: { A: 'b' } }, /env: needs a command/],
])('a route with %j is refused', async (fields, cause) => {
  const { configFile } = await Rig.prepare(openRoute(fields));
  expect(() => loadSnapshot(configFile)).toThrow(cause);
});
