import { once } from 'node:events';
import { expect, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { unsignedFetch } from '../../src/client/signing-fetch.js';
import { act, owner, startReceiver, startWithOwners } from '../autonomy/support.js';
import { signAs } from '../protocols/support.js';
import { Actor, planner, worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { pullStatus } from '../support/claimants.js';
import { call } from '../support/http.js';
import { startMockProxy } from '../support/mock-proxy.js';
import { Rig } from '../support/rig.js';

const withRoutes = (config) => {
  config.policy.intents.talk = {};
  config.policy.routes = [
    { path: '/live', action: 'talk', stream: true },
    { path: '/plain', action: 'talk' },
  ];
};

async function startWithRemoteAgent() {
  const proxy = await startMockProxy();
  const rig = await Rig.start((config, { agent }) => {
    withRoutes(config);
    config.upstream = 'http://agent.test:8000';
    proxy.ports['agent.test:8000'] = agent.port;
  });
  return { proxy, rig };
}

test.each(['/plain', '/live'])('%s reaches an agent on another host through the proxy', async (path) => {
  const { rig } = await startWithRemoteAgent();
  expect((await rig.send('POST', path, planner.jis(), 'hello')).json).toEqual({ status: 'taken' });
  expect(rig.agent.received).toMatchObject([{ url: path, body: 'hello', headers: { host: 'agent.test:8000' } }]);
});

test.each(['/plain', '/live'])("on %s, the proxy's refusal is not taken for the agent's response", async (path) => {
  const { rig, proxy } = await startWithRemoteAgent();
  delete proxy.ports['agent.test:8000'];
  expect(await rig.send('GET', path, planner.jis())).toMatchObject({
    status: 502,
    json: { code: 'upstream_unreachable' },
  });
  expect(JSON.stringify(rig.logs)).toContain('opened no tunnel to agent.test:8000: it answered 403');
});

test('a WebSocket goes through the proxy', async () => {
  const { rig } = await startWithRemoteAgent();
  new WebSocketServer({ server: rig.agent.server }).on('connection', (peer) => peer.send('hello'));
  const client = new WebSocket(`${rig.url}/live`, { headers: planner.jis() });
  expect(String((await once(client, 'message'))[0])).toBe('hello');
  client.terminate();
});

test.each(['/plain', '/live'])('%s reaches an agent on loopback directly', async (path) => {
  const proxy = await startMockProxy();
  const rig = await Rig.start(withRoutes);
  expect([(await rig.send('GET', path, planner.jis())).status, proxy.tunnels]).toEqual([200, []]);
});

test('the hub is asked through the proxy', async () => {
  const [hub, visitor] = [await Agent.start(), new Actor('visitor.aint')];
  hub.respond = (_request, response) =>
    response.end(JSON.stringify({ status: 'active', public_key: visitor.publicKey }));
  await startMockProxy({ 'hub.test:80': hub.port });
  const rig = await Rig.start((config) => (config.ains = { hub: 'http://hub.test', timeout: 20 }));
  expect(await pullStatus(rig, visitor)).toBe(200);
});

test('a webhook is sent through the proxy', async () => {
  const receiver = await startReceiver();
  await startMockProxy({ 'hooks.test:80': receiver.port });
  const rig = await startWithOwners((config) => (config.owners[owner.name].notify = { url: 'http://hooks.test/in' }));
  await act(rig, 'pay');
  await expect.poll(receiver.notifications).toMatchObject([{ to: owner.name }]);
});

test('a peer is called through the proxy', async () => {
  const peer = await Agent.start();
  await startMockProxy({ 'peer.test:80': peer.port });
  const rig = await Rig.start((config, rig) => signAs(worker, config, rig, { planner: 'http://peer.test' }));
  expect((await call(rig.gateway!.outboundUrl, 'GET', '/peers/planner/x')).status).toBe(200);
  expect(peer.received).toMatchObject([{ url: '/x' }]);
});

test('the library, which the commands use, calls a gateway through the proxy', async () => {
  const gateway = await Agent.start();
  await startMockProxy({ 'gateway.test:80': gateway.port });
  expect(await (await unsignedFetch({})('http://gateway.test/x')).json()).toEqual({ status: 'taken' });
});
