import { randomUUID } from 'node:crypto';
import { AgentCard, Message, SendMessageRequest, Task, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { describe, expect, test } from 'vitest';
import { planner } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { approve, serve, waitForOneHold, throughOutbound, withLongHoldWait } from './support.js';

const legacyCompat = { enabled: true };
const request = (text, more = {}) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] }, ...more });

/** The text that a client's caller sees, whether the client returns the response or throws it as an error. */
const resultText = (result: Promise<unknown>) =>
  result.then(JSON.stringify, (error: unknown) => (error as Error).message);

/** Echoes each message. For "slow" it starts a task, which runs until the test calls `finish`. */
class EchoExecutor {
  readonly ran: string[] = [];
  finish = (): unknown => undefined;
  cancelTask = () => Promise.resolve();

  execute = async ({ userMessage, taskId, contextId }: any, bus) => {
    const text = userMessage.parts[0].content.value;
    this.ran.push(text);
    if (text === 'slow') {
      const finished = new Promise((resolve) => (this.finish = () => resolve(undefined)));
      bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })));
      await finished;
      const status = { state: 'TASK_STATE_COMPLETED' };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
    } else {
      const reply = { messageId: randomUUID(), contextId, role: 'ROLE_AGENT', parts: [{ text: `echo ${text}` }] };
      bus.publish(AgentEvent.message(Message.fromJSON(reply)));
    }
    bus.finished();
  };
}

describe.each([
  ['JSONRPC', '1.0', ''],
  ['JSONRPC', '0.3', ''],
  ['HTTP+JSON', '1.0', ''],
  ['HTTP+JSON', '1.0', 'acme'],
  ['HTTP+JSON', '0.3', ''],
])('%s %s %s', (protocolBinding, protocolVersion, tenant) => {
  async function start(edit?) {
    const [app, echo] = [express(), new EchoExecutor()];
    const upstream = await serve(app);
    const rig = await Rig.start((config) => {
      config.upstream = upstream;
      config.policy.intents = { use: {}, send: { require_snaft: true }, push: { families: ['saint'] } };
      const calls = { SendMessage: 'send', SendStreamingMessage: 'send', CreateTaskPushNotificationConfig: 'push' };
      config.policy.routes = [{ path: '/a2a', protocol: 'a2a', action: 'use', calls }];
      Object.assign(config.limits, { hold_wait: 0.05, drain_timeout: 0.2 });
      edit?.(config);
    });
    const card = AgentCard.fromJSON({
      name: 'echo',
      description: 'Echoes',
      version: '1',
      supportedInterfaces: [{ url: `${rig.url}/a2a`, protocolBinding, protocolVersion, tenant }],
      capabilities: { streaming: true, pushNotifications: true },
    });
    const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), echo);
    const options = { requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat };
    app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
    app.use('/a2a', protocolBinding === 'JSONRPC' ? jsonRpcHandler(options) : restHandler(options));
    const transports = [JsonRpcTransportFactory, RestTransportFactory].map(
      (Factory: any) => new Factory({ legacyCompat }),
    );
    const client = await new ClientFactory({ transports }).createFromUrl(`${await throughOutbound(rig)}/`);
    return { rig, echo, client };
  }

  test('admits, refuses and streams', async () => {
    const { rig, echo, client } = await start();
    await rig.openChannel(planner, { scope: ['execute:task'] });
    expect(await resultText(client.sendMessage(request('hi')))).toContain('echo hi');
    const configuration = { taskPushNotificationConfig: { url: rig.agent.url } };
    await expect(client.sendMessage(request('call me', { configuration }))).rejects.toThrow(/below_floor.*also does/);
    await expect(client.cancelTask({ id: 't', tenant, metadata: {} })).rejects.toThrow(/no_route/);
    expect(echo.ran).toEqual(['hi']);
    const kinds: unknown[] = [];
    for await (const { payload } of client.sendMessageStream(request('slow'))) {
      kinds.push(payload?.$case);
      echo.finish();
    }
    expect(kinds).toEqual(['task', 'statusUpdate']);
  });

  test('forwards a send that is approved while it waits', async () => {
    const { rig, client } = await start(withLongHoldWait);
    const result = resultText(client.sendMessage(request('hi')));
    await approve(rig, await waitForOneHold(rig));
    expect(await result).toContain('echo hi');
  });

  test('forwards one retry of a send that is approved later', async () => {
    const { rig, echo, client } = await start();
    const held = await resultText(client.sendMessage(request('hi')));
    const id = await waitForOneHold(rig);
    expect(held).toContain(`holds it as ${id}`);
    await approve(rig, id);
    expect(await resultText(client.sendMessageStream(request('other')).next())).toContain('holds it as');
    expect(await resultText(client.sendMessage(request('hi')))).toContain('echo hi');
    expect(await resultText(client.sendMessage(request('hi')))).toContain('holds it as');
    expect(echo.ran).toEqual(['hi']);
  });
});
