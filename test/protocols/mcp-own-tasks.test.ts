import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { expect, onTestFinished, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { Rig } from '../support/rig.js';
import { FRAMES, guardedPolicy, rpc, startGuarded } from './server-support.js';
import { post, serve, throughOutbound } from './support.js';

const OWN = { own_tasks: true };
const INFO = { name: 'test', version: '1' };

/** A server of the 2025-11-25 revision, whose tool makes the task that its arguments name, and which lists every task. */
async function start(options?) {
  const { rig, server } = await startGuarded(OWN, options);
  const tasks: object[] = [];
  server.result = ({ method, params }) => {
    if (method !== 'tools/call' || !params.arguments) return method === 'tasks/list' ? { tasks } : {};
    tasks.push(params.arguments);
    return { task: params.arguments };
  };
  const make = (taskId, actor = planner) =>
    rpc(rig, 'tools/call', { name: 'work', arguments: { taskId }, task: {} }, actor);
  const sees = async (taskId, actor = planner) => !(await rpc(rig, 'tasks/get', { taskId }, actor)).error;
  return { rig, server, make, sees };
}

test("the SDK's client reaches its own task, and another's is as unknown as one that never was", async () => {
  const store = new InMemoryTaskStore();
  onTestFinished(() => store.close());
  const tasks = new TasksExtension(store);
  const handler = createMcpHandler(() => {
    const server = new McpServer(INFO, { extensions: [tasks] });
    server.registerTool('report', {}, (context) => tasks.create(context));
    return server;
  });
  const rig = await Rig.start(guardedPolicy(await serve(toNodeHandler(handler)), OWN));
  async function connect(actor) {
    const extension = new TasksClientExtension();
    const client = new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } }, extensions: [extension] });
    await client.connect(new StreamableHTTPClientTransport(new URL(`${await throughOutbound(rig, actor)}/mcp`)));
    onTestFinished(() => client.close());
    return extension;
  }
  const [mine, theirs] = [await connect(planner), await connect(stranger)];
  const { task }: any = await mine.callTool({ name: 'report', arguments: {} });
  for (const attempt of [() => theirs.get(task.taskId), () => theirs.cancel(task.taskId), () => mine.get('never')])
    await expect(attempt()).rejects.toMatchObject({ code: -32602, message: expect.stringContaining('Task not found') });
  expect((await mine.get(task.taskId)).status).toBe('working');
});

test.each(Object.entries(FRAMES))(
  'a task is its maker’s, in lists too, and after a restart (%s)',
  async (_name, frame) => {
    const { rig, make, sees } = await start({ frame });
    await make('mine');
    await make('theirs', stranger);
    await rig.stop();
    await rig.start();
    expect([await sees('mine'), await sees('theirs'), await sees('theirs', stranger)]).toEqual([true, false, true]);
    expect((await rpc(rig, 'tasks/list')).result.tasks).toEqual([{ taskId: 'mine' }]);
    expect((await make('mine', stranger)).error.message).toContain("another caller's task");
    expect([await sees('mine'), await sees('mine', stranger)]).toEqual([true, false]);
  },
);

test('every place that names a task is checked', async () => {
  const { rig, server, make } = await start();
  await make('mine');
  await make('theirs', stranger);
  const forms = (taskId): [string, object][] => [
    ...['get', 'result', 'update', 'cancel', 'extension'].map((verb): [string, object] => [
      `tasks/${verb}`,
      { taskId },
    ]),
    ['tools/call', { name: 'look', _meta: { 'io.modelcontextprotocol/related-task': { taskId } } }],
    ['subscriptions/listen', { notifications: { taskIds: ['mine', taskId] } }],
  ];
  const decisions = async (taskId) => {
    const responses = await Promise.all(forms(taskId).map(([method, params]) => rpc(rig, method, params)));
    return [...new Set(responses.map(({ headers }) => headers['cortex-decision']))];
  };
  expect(await decisions('mine')).toEqual(['admit']);
  server.calls.length = 0;
  for (const taskId of ['theirs', ['theirs'], { id: 'theirs' }, 7]) expect(await decisions(taskId)).toEqual(['reject']);
  for (const params of ['{}', '{"taskId":"theirs","taskId":"mine"}', '{"taskId":"mine","task_id":"theirs"}'])
    expect((await post(rig, `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":${params}}`)).status).toBe(400);
  expect(server.calls).toEqual([]);
});

test("at the cap an actor loses its own oldest task, and never another's", async () => {
  const { make, sees } = await start({ edit: (config) => (config.limits.tasks_per_actor = 2) });
  await make('theirs', stranger);
  for (const id of ['a', 'b', 'c']) await make(id);
  expect([await sees('a'), await sees('b'), await sees('c'), await sees('theirs', stranger)]).toEqual([
    false,
    true,
    true,
    true,
  ]);
});

test('a task in use is remembered, and an unused one is not', async () => {
  const { make, sees } = await start({ edit: (config) => (config.limits.task_ttl = '1h') });
  await make('used');
  await make('unused');
  stepClock(2400);
  await sees('used');
  stepClock(2400);
  expect([await sees('used'), await sees('unused')]).toEqual([true, false]);
});

test('shadow mode forwards a call on an unknown task, and records the refusal', async () => {
  const { rig, sees } = await start({ edit: (config) => (config.mode = 'shadow') });
  expect(await sees('older')).toBe(true);
  expect(rig.receipts().at(-1)).toMatchObject({ decision: 'reject', code: 'not_yours', mode: 'shadow' });
});
