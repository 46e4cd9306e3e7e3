import { randomUUID } from 'node:crypto';
import {
  AgentCard,
  ListTasksRequest,
  SendMessageRequest,
  Task,
  TaskPushNotificationConfig,
  TaskStatusUpdateEvent,
} from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { post, serve, throughOutbound } from './support.js';

const legacyCompat = { enabled: true };
const WORKING = [
  'SendMessage',
  'SendStreamingMessage',
  'CancelTask',
  'CreateTaskPushNotificationConfig',
  'DeleteTaskPushNotificationConfig',
];

const policy =
  (...paths) =>
  (config) => {
    config.actors[stranger.name].relation = { intents: ['*'] };
    config.policy.intents = { use: {} };
    const calls = Object.fromEntries(WORKING.map((method) => [method, 'use']));
    config.policy.routes = paths.map((path) => ({ path, protocol: 'a2a', action: 'use', calls, own_tasks: true }));
    config.limits.drain_timeout = 0.2;
  };

const message = (more = {}) =>
  SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text: 'hi' }], ...more },
  });

/** Each message leaves its task waiting for another. */
const executor = {
  cancelTask(taskId, bus) {
    bus.publish(
      AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, status: { state: 'TASK_STATE_CANCELED' } })),
    );
    return Promise.resolve(bus.finished());
  },
  execute({ taskId: id, contextId }, bus) {
    bus.publish(AgentEvent.task(Task.fromJSON({ id, contextId, status: { state: 'TASK_STATE_INPUT_REQUIRED' } })));
    bus.finished();
    return Promise.resolve();
  },
};

test.each([
  ['JSONRPC', '1.0', ''],
  ['JSONRPC', '0.3', ''],
  ['HTTP+JSON', '1.0', ''],
  ['HTTP+JSON', '1.0', 'acme'],
  ['HTTP+JSON', '0.3', ''],
])("over %s %s %s the SDK's client reaches only its own tasks", async (protocolBinding, protocolVersion, tenant) => {
  const app = express();
  const upstream = await serve(app);
  const rig = await Rig.start((config) => (policy('/a2a')(config), (config.upstream = upstream)));
  const card = AgentCard.fromJSON({
    name: 'agent',
    version: '1',
    supportedInterfaces: [{ url: `${rig.url}/a2a`, protocolBinding, protocolVersion, tenant }],
    capabilities: { streaming: true, pushNotifications: true },
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/a2a', protocolBinding === 'JSONRPC' ? jsonRpcHandler(options) : restHandler(options));
  const transports = [JsonRpcTransportFactory, RestTransportFactory].map(
    (Factory: any) => new Factory({ legacyCompat }),
  );
  const connect = async (actor) =>
    new ClientFactory({ transports }).createFromUrl(`${await throughOutbound(rig, actor)}/`);
  const [mine, theirs] = [await connect(planner), await connect(stranger)];

  const { id }: any = await mine.sendMessage(message());
  const streamed: any = await theirs.sendMessageStream(message()).next();
  const theirId = streamed.value.payload.value.id;
  const config = { taskId: id, id: 'c', tenant };
  const uses = (client) => [
    () => client.getTask({ id, tenant }),
    () => client.sendMessage(message({ taskId: id })),
    () => client.resubscribeTask({ id, tenant }).next(),
    () =>
      client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ ...config, url: rig.agent.url })),
    () => client.getTaskPushNotificationConfig(config),
    () => client.listTaskPushNotificationConfig({ taskId: id, tenant, pageSize: 0, pageToken: '' }),
    () => client.deleteTaskPushNotificationConfig(config),
    () => client.cancelTask({ id, tenant, metadata: {} }),
  ];
  for (const use of uses(theirs)) await expect(use(), String(use)).rejects.toThrow('you have no task with this id');
  await expect(theirs.getTask({ id, tenant })).rejects.toMatchObject({ name: 'TaskNotFoundError' });
  for (const use of uses(mine)) await use();
  expect((await theirs.getTask({ id: theirId, tenant })).id).toBe(theirId);
  if (protocolVersion === '1.0')
    expect(await mine.listTasks(ListTasksRequest.fromJSON({ tenant }))).toMatchObject({
      tasks: [{ id }],
      totalSize: 1,
    });
});

test('a task made on one route is its maker’s on the other, and no second place can name another’s', async () => {
  const rig = await Rig.start(policy('/rpc', '/rest'));
  const call = (method, params, actor = planner) =>
    post(rig, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }), {}, actor, '/rpc');
  for (const [id, actor] of [
    ['mine', planner],
    ['theirs', stranger],
  ] as const) {
    rig.agent.respond = (_request, response) =>
      response.end(JSON.stringify({ jsonrpc: '2.0', id: 1, result: { statusUpdate: { taskId: id } } }));
    await call('SendMessage', {}, actor);
  }
  rig.agent.respond = (_request, response) => response.end('{}');
  const rest = (method, path, data?) => rig.bound(planner, method, `/rest${path}`, data);
  const attempts = (id) => [
    call('SendMessage', { message: { task_id: id } }),
    call('message/send', { message: { referenceTaskIds: ['mine', id] } }),
    call('SendMessage', { configuration: { taskPushNotificationConfig: { taskId: id } } }),
    call('GetTask', { id: 'mine', name: `tasks/${id}` }),
    call('tasks/pushNotificationConfig/get', { id, taskId: 'mine' }),
    call('GetTaskPushNotificationConfig', { id: 'mine', taskId: id }),
    rest('GET', `/tasks/${id}`),
    rest('GET', `/tasks/mine?id=${id}`),
    rest('GET', `/tasks/mine/pushNotificationConfigs?task_id=${id}`),
    rest('POST', '/tasks/mine:cancel', { id }),
    rest('POST', '/v1/message:send', { request: { taskId: id } }),
    rest('POST', '/v1/tasks/mine/pushNotificationConfigs', { parent: `tasks/${id}` }),
    rest('POST', '/v1/tasks/mine/pushNotificationConfigs', { name: `tasks/${id}/pushNotificationConfigs/c` }),
    rest('POST', '/v1/tasks/mine/pushNotificationConfigs', {
      config: { name: `tasks/${id}/pushNotificationConfigs/c` },
    }),
  ];
  for (const [id, decision] of [
    ['mine', 'admit'],
    ['theirs', 'reject'],
  ]) {
    const decisions = (await Promise.all(attempts(id))).map(({ headers }) => headers['cortex-decision']);
    expect(decisions).toEqual(decisions.map(() => decision));
  }
  expect((await call('GetTask', {})).json.error.code).toBe(-32001);
  expect((await call('GetTask', { id: 'mine', ID: 'theirs' })).status).toBe(400);
});
