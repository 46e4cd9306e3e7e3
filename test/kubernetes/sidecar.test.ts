import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { start } from '../cli/support.js';
import { planner, worker } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { makeCertificate } from '../support/certificates.js';
import { scratchFolder } from '../support/files.js';
import { call } from '../support/http.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { agentPod, injected, localConfig, sidecarOf } from './pods.js';
import { runSidecar } from './processes.js';
import { callTls } from './webhook-client.js';

async function startPod(annotations = {}, objects = {}, address = '127.0.0.1') {
  const agent = await Agent.start();
  const pod = injected(
    agentPod({ port: 'http', ...annotations }, (_, container) => {
      container.ports[0].containerPort = agent.port;
      container.readinessProbe.httpGet.httpHeaders = [{ name: 'X-Probe', value: '$(KEPT)' }];
      container.livenessProbe = { tcpSocket: { port: 'http' } };
      container.livenessProbe.timeoutSeconds = container.readinessProbe.timeoutSeconds = 20;
    }),
  );
  const all = { 'worker-config': { 'cortexgate.yaml': localConfig() }, ...objects };
  return { agent, pod, ...(await runSidecar(pod, all, [address])) };
}

test('the sidecar guards the agent with a config written for local use, and reloads it', async () => {
  const { agent, ready, root, logged, stop } = await startPod();
  const push = async (headers) => (await call(ready.url, 'POST', PUSH, headers, messageFrom(planner))).status;
  expect([await push({}), await push(planner.jis())]).toEqual([401, 200]);
  expect(existsSync(join(root, 'var/lib/cortexgate/state/gateway.key.json'))).toBe(true);
  await expect.poll(() => logged('the state dies with this pod')).toHaveLength(1);

  writeFileSync(join(root, 'etc/cortexgate/cortexgate.yaml'), localConfig({ actors: {} }));
  await expect.poll(() => logged('config reloaded')).toHaveLength(1);
  expect(await push(planner.jis())).toBe(401);
  expect(agent.received).toHaveLength(1);
  expect(await stop()).toBe(0);
});

test("Secrets supply the config's keys, certificate and variables, and a claim silences the warning", async () => {
  const { cert, key } = await makeCertificate();
  const config = localConfig({
    name: '${AGENT}',
    tls: { cert: 'tls.crt', key: 'tls.key' },
    outbound: { listen: '127.0.0.1:0', key: 'keys/worker.aint.key.json' },
  });
  const { ready, logged } = await startPod(
    { secret: 'keys', 'tls-secret': 'tls', 'env-secret': 'variables', 'state-claim': 'kept' },
    {
      'worker-config': { 'cortexgate.yaml': config },
      keys: { 'worker.aint.key.json': JSON.stringify(worker.keyFile) },
      tls: { 'tls.crt': cert, 'tls.key': key },
      variables: { AGENT: worker.name },
    },
  );
  expect(ready.agent).toBe(worker.name);
  expect((await call(ready.outboundUrl, 'GET', '/peers/nobody.aint/')).json.decision).toBe('reject');
  expect((await callTls(ready.url + PUSH, cert, messageFrom(planner))).json.code).toBe('unsigned');
  await expect.poll(() => logged('relaying')).toHaveLength(1);
  expect(logged('the state dies')).toEqual([]);
});

test("the agent's probes are relayed, and nothing of the caller's request reaches the agent", async () => {
  const { agent, pod, logged } = await startPod();
  await expect.poll(() => logged('relaying')).toHaveLength(1);
  const [{ url }] = logged('relaying');
  const probe = (kind) => call(url, 'GET', pod.spec.containers[0][kind].httpGet.path, { 'x-caller': 'mine' });
  const statuses = async () => [(await probe('readinessProbe')).status, (await probe('livenessProbe')).status];

  expect((await probe('readinessProbe')).json).toEqual({ status: 'ok' });
  expect(agent.received).toMatchObject([{ method: 'GET', url: '/health', headers: { 'x-probe': '$(KEPT)' } }]);
  expect(agent.received[0]!.headers['x-caller']).toBeUndefined();
  for (const target of ['/health', '/agent/readinessProbe?a', '/agent/readinessProbe/../../admin'])
    expect((await call(url, 'GET', target)).status).toBe(404);
  expect(agent.received).toHaveLength(1);

  agent.respond = (_, response) => response.writeHead(500).end();
  expect(await statuses()).toEqual([503, 200]);
  agent.close();
  expect(await statuses()).toEqual([503, 503]);
});

test("the sidecar warns and sets a gauge while the agent is reachable on the pod's address", async () => {
  const { agent, ready, logged } = await startPod();
  const metrics = async () => (await call(ready.adminUrl, 'GET', '/metrics')).text;
  await expect.poll(metrics).toContain('cortexgate_agent_reachable_directly 1');
  await expect
    .poll(() => logged('can be reached directly'))
    .toMatchObject([{ addresses: [`127.0.0.1:${agent.port}`] }]);
  expect(await call(ready.adminUrl, 'GET', '/readyz/closed')).toMatchObject({ status: 503 });
  expect(await call(ready.adminUrl, 'GET', '/readyz')).toMatchObject({ status: 200 });

  const folder = scratchFolder();
  const [listen, admin] = [ready.url, ready.adminUrl].map((url) => new URL(url).host);
  writeFileSync(join(folder, 'cortexgate.yaml'), localConfig({ listen, admin }));
  writeFileSync(join(folder, 'key.json'), JSON.stringify(planner.keyFile));
  const { stdout } = await start(folder, ['status', '--key=key.json']).ended;
  expect(stdout).toContain(`Warning: The agent can be reached directly at 127.0.0.1:${agent.port}`);

  agent.close();
  await expect.poll(metrics).toContain('cortexgate_agent_reachable_directly 0');
  expect((await call(ready.adminUrl, 'GET', '/readyz')).json).toEqual({ status: 'ready' });
});

test('a pod that must be closed is ready only while its agent listens, and on loopback alone', async () => {
  const { agent, pod, ready } = await startPod({ 'require-closed': 'true' }, {}, '::1');
  const readiness = async () => (await call(ready.adminUrl, 'GET', sidecarOf(pod).readinessProbe.httpGet.path)).json;
  await expect.poll(readiness).toEqual({ status: 'ready' });
  agent.close();
  await expect.poll(readiness).toMatchObject({ status: 'not_ready', reason: expect.stringContaining('not listen') });
});

test('once the pod begins to end, the gateway still serves but keeps no connection open', async () => {
  const { ready, logged, stop } = await startPod();
  const push = () => fetch(ready.url + PUSH, { method: 'POST', headers: planner.jis(), body: messageFrom(planner) });
  await expect.poll(() => logged('can be reached directly')).toHaveLength(1);
  expect((await push()).headers.get('connection')).toBe('keep-alive');
  void stop('SIGUSR2');
  await expect.poll(() => logged('the pod is ending')).toHaveLength(1);
  const response = await push();
  expect([response.status, response.headers.get('connection')]).toEqual([200, 'close']);
});
