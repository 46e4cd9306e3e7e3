import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { fetch, Agent as Dispatcher } from 'undici';
import { start } from '../cli/support.js';
import { agentPod, environmentOf, sidecarOf } from '../kubernetes/pods.js';
import { runSidecar } from '../kubernetes/processes.js';
import { ALERT_QUERIES } from '../kubernetes/queries.js';
import { operator, stranger } from '../support/actors.js';
import { Agent } from '../support/agent.js';
import { exampleIn } from '../support/examples.js';
import { scratchFolder } from '../support/files.js';
import { call } from '../support/http.js';
import { startMockProxy } from '../support/mock-proxy.js';
import { PUSH } from '../support/rig.js';
import { CHART, installChart, runInjector, SLOW_POLL } from './support/chart.js';

const AUDIENCE = 'cortexgate-injector';
const MESSAGE = JSON.stringify({ to_agent: 'worker.agents.aint', content: 'Hello' });

/** The documented config, with the injector's keys. There is no DNS here, so every peer is at `peerUrl`. */
function meshConfig({ ready }, peerUrl = 'http://127.0.0.1:1') {
  const [config] = exampleIn('kubernetes.md', 'attesters:');
  Object.assign(config.attesters['cluster.saint'], ready.attesters['cluster.saint']);
  config.outbound = { listen: 0, peers: { '*.agents.aint': peerUrl } };
  return JSON.stringify({ ...config, operators: { [operator.name]: { public_key: operator.publicKey } } });
}

/** A worker, and a planner that only calls it. Each sidecar is a process, with a token that the API server has issued. */
async function startMesh(...settings: string[]) {
  const cluster = await installChart(...settings);
  const tokenOf = (account, audience = AUDIENCE) =>
    cluster.kubectl(`-n agents create token ${account} --audience=${audience}`);
  async function startPod(account, port, config) {
    const given = agentPod({ identity: 'service-account', port }, (spec) => (spec.serviceAccountName = account));
    const pod = await cluster.tryPod(given);
    const objects = { 'worker-config': { 'cortexgate.yaml': config }, [AUDIENCE]: { token: await tokenOf(account) } };
    // Without a port to guard, the proxy port is a fixed one.
    sidecarOf(pod).env.find(({ name }) => name === 'CORTEXGATE_LISTEN').value = '127.0.0.1:0';
    return { pod, ...(await runSidecar(pod, objects, [])) };
  }
  for (const account of ['worker', 'planner']) await cluster.kubectl(`-n agents create serviceaccount ${account}`);
  const agent = await Agent.start();
  const startWorker = () => startPod('worker', String(agent.port), meshConfig(cluster.injector));
  const worker = await startWorker();
  const planner = await startPod('planner', 'none', meshConfig(cluster.injector, worker.ready.url));
  const push = async () => (await call(planner.ready.outboundUrl, 'POST', PUSH, {}, MESSAGE)).status;
  return { cluster, agent, worker, planner, push, tokenOf, startWorker };
}

const warningsOf = async ({ ready }) => (await call(ready.adminUrl, 'GET', '/readyz')).json.warnings;

test('pods know each other with no keys, only a token for the injector counts, and one command revokes', async () => {
  const { cluster, agent, worker, planner, push, tokenOf, startWorker } = await startMesh('identity.lifetime=20s');
  expect(await push()).toBe(200);
  expect(agent.received).toMatchObject([{ headers: { 'cortex-actor': 'planner.agents.aint' } }]);

  const { CORTEXGATE_INJECTOR_URL: url, CORTEXGATE_INJECTOR_CA: ca } = environmentOf(sidecarOf(worker.pod));
  const attest = async (token, public_key = stranger.publicKey) => {
    const headers = { authorization: `Bearer ${token.trim()}` };
    const dispatcher = new Dispatcher({ connect: { ca } });
    const response = await fetch(`${url}/identity`, {
      method: 'POST',
      headers,
      body: JSON.stringify({ public_key }),
      dispatcher,
    });
    const { code, document } = (await response.json()) as any;
    await dispatcher.close();
    return code ?? document?.subject;
  };
  const token = await tokenOf('planner');
  expect(await attest(token)).toBe('planner.agents.aint');
  expect(await attest(token, 'no key')).toBe('bad_request');
  expect(await attest('')).toBe('unsigned');
  expect(await attest(token.slice(0, -8))).toBe('bad_proof');
  expect(await attest(await cluster.kubectl('-n agents create token planner'))).toBe('bad_proof');
  expect(await attest(await tokenOf('default'))).toBe('denied');

  const revoke = (words, namespace = 'gate') =>
    start(scratchFolder(), ['revoke', ...words.split(' '), '--mesh', '--namespace', namespace], cluster.env).ended;
  expect((await revoke('planner.agents', 'agents')).stderr).toContain('has no injector');
  expect((await revoke('planner')).stderr).toContain('planner.NAMESPACE.aint');
  expect((await revoke('planner.agents --reason leaked')).code).toBe(0);
  const listedAt = async ({ ready }) => {
    const proof = operator.rfc9421('GET', '/admin/revocations', '', { tag: 'worker.agents.aint' });
    return (await call(ready.adminUrl, 'GET', '/admin/revocations', proof)).json.revocations;
  };
  const revocation = { agent: 'planner.agents.aint', by: 'cluster.saint', reason: 'leaked' };
  await expect.poll(() => listedAt(worker)).toMatchObject([revocation]);
  expect([await push(), await attest(token)]).toEqual([401, undefined]);
  await expect.poll(() => warningsOf(planner)).toEqual([expect.stringContaining('is revoked in the mesh')]);

  await cluster.helm(`upgrade cortexgate ${CHART} -n gate --reuse-values`);
  expect(await listedAt(await startWorker())).toMatchObject([revocation]);
  expect((await revoke('list')).stdout).toMatch(/planner.agents.aint +leaked/);
  expect((await revoke('undo planner.agents')).code).toBe(0);
  await expect.poll(push, SLOW_POLL).toBe(200);
});

test('the key rotates with no refused request, and without the injector pods work until their documents end', async () => {
  const { cluster, worker, planner, push } = await startMesh('identity.lifetime=30s');
  const statuses = new Set<number>();
  const calling = new AbortController();
  const calls = (async () => {
    for (; !calling.signal.aborted; await sleep(50)) statuses.add(await push());
  })();

  await cluster.helm(`upgrade cortexgate ${CHART} -n gate --reuse-values --set identity.generation=2`);
  await cluster.injector.stop();
  await expect.poll(() => warningsOf(planner)).toEqual([expect.stringContaining('Its calls will be refused from')]);
  const { text } = await call(planner.ready.adminUrl, 'GET', '/metrics');
  expect(text).toContain('cortexgate_identity_renewal_failing 1');
  expect(ALERT_QUERIES).toContain('cortexgate_identity_renewal_failing == 1');
  const next = await runInjector(cluster);
  const [before, after] = [cluster.injector, next].map(({ ready }) => ready.attesters['cluster.saint']);
  expect(after.public_key).toBe(before.other_keys[0]);
  await expect.poll(() => warningsOf(planner)).toBeUndefined();
  writeFileSync(join(worker.root, 'etc/cortexgate/cortexgate.yaml'), meshConfig(next));
  await expect.poll(() => worker.logged('config reloaded')).toHaveLength(1);
  calling.abort();
  await calls;
  expect([...statuses, await push()]).toEqual([200, 200]);

  await next.stop();
  await expect.poll(push, SLOW_POLL).toBe(401);
  await expect.poll(() => warningsOf(planner)).toEqual([expect.stringContaining('have been refused since')]);
  await runInjector(cluster);
  await expect.poll(push, SLOW_POLL).toBe(200);
  expect(await planner.stop()).toBe(0);
});

test('ten agents with one config call each other, and each gateway follows a revocation', async () => {
  const cluster = await installChart();
  // The proxy stands in for the cluster's DNS and Services.
  const [proxy, agent] = await Promise.all([startMockProxy(), Agent.start()]);
  const config = meshConfig(cluster.injector, 'http://*.agents.svc');
  const names = Array.from({ length: 10 }, (_, index) => `agent-${index}`);
  const pods = new Map();
  for (const name of names) {
    await cluster.kubectl(`-n agents create serviceaccount ${name}`);
    const annotations = { identity: 'service-account', port: String(agent.port), 'env-secret': 'proxy' };
    const pod = await cluster.tryPod(agentPod(annotations, (spec) => (spec.serviceAccountName = name)));
    const token = await cluster.kubectl(`-n agents create token ${name} --audience=${AUDIENCE}`);
    const objects = {
      'worker-config': { 'cortexgate.yaml': config },
      [AUDIENCE]: { token },
      proxy: { HTTP_PROXY: proxy.url },
    };
    pods.set(name, await runSidecar(pod, objects, []));
    proxy.ports[`${name}.agents.svc:80`] = new URL(pods.get(name).ready.url).port;
  }
  const push = async (from, to) => {
    const message = JSON.stringify({ to_agent: `${to}.agents.aint`, content: 'Hello' });
    return (await call(pods.get(from).ready.outboundUrl, 'POST', PUSH, {}, message)).status;
  };
  const callOthers = (from) => Promise.all(names.filter((to) => to !== from).map((to) => push(from, to)));
  for (const from of names) expect(await callOthers(from)).toEqual(Array(9).fill(200));
  const callers = names.flatMap((name) => Array(9).fill(`${name}.agents.aint`));
  expect(agent.received.map(({ headers }) => headers['cortex-actor'])).toEqual(callers);

  await start(scratchFolder(), 'revoke agent-0.agents.aint --mesh --namespace gate'.split(' '), cluster.env).ended;
  for (const pod of pods.values())
    await expect.poll(() => pod.logged('revoked in the mesh'), SLOW_POLL).not.toEqual([]);
  expect(await callOthers('agent-0')).toEqual(Array(9).fill(401));
  expect(await callOthers('agent-1')).toEqual(Array(9).fill(200));
});
