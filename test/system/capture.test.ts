import { expect, test } from 'vitest';
import { agentPod, injected, localConfig } from '../kubernetes/pods.js';
import { runSidecar } from '../kubernetes/processes.js';
import { planner } from '../support/actors.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { makePodNetwork, POD_ADDRESSES, POD_HOSTS } from './support/namespaces.js';
import { output } from './support/programs.js';

const SLOW_POLL = { timeout: 60_000, interval: 500 };

test('the redirect puts the gateway in front of an agent that listens on every address, in IPv4 and IPv6', async () => {
  const { pod: network, caller } = await makePodNetwork();
  const pod = injected(agentPod({ capture: 'redirect' }));
  const agent = await network.startAgent('::');
  const objects = { 'worker-config': { 'cortexgate.yaml': localConfig() } };
  const sidecar = await runSidecar(pod, objects, POD_ADDRESSES, network.enter);
  const metrics = async () => (await caller.fetch(`http://${POD_HOSTS[1]}:15901/metrics`)).text;
  const push = (from, host, headers = {}) =>
    from.fetch(`http://${host}:8000${PUSH}`, { method: 'POST', headers, body: messageFrom(planner) });

  for (const host of POD_HOSTS) expect(await push(caller, host)).toEqual({ status: 200, text: 'agent' });
  await expect.poll(metrics, SLOW_POLL).toContain('cortexgate_agent_reachable_directly 1');
  await expect
    .poll(() => sidecar.logged('can be reached directly').at(-1).addresses, SLOW_POLL)
    .toEqual(POD_HOSTS.map((host) => `${host}:8000`));

  // The command gets only the capabilities that its container asks for. It runs twice, as after a restart of the pod.
  const [{ command, securityContext }] = pod.spec.initContainers;
  const capabilities = securityContext.capabilities.add.map((name) => `+${name.toLowerCase()}`);
  const capture = () => output([...network.enter, 'setpriv', `--bounding-set=-all,${capabilities}`, ...command]);
  const rules = () => output([...network.enter, 'nft', 'list', 'ruleset']);
  await capture();
  const once = await rules();
  await capture();
  expect(await rules()).toBe(once);

  for (const host of POD_HOSTS) {
    expect((await push(caller, host)).status).toBe(401);
    expect((await push(network, host)).status).toBe(401);
    expect(await push(caller, host, planner.jis())).toEqual({ status: 200, text: 'agent' });
  }
  const { port, path } = pod.spec.containers[0].readinessProbe.httpGet;
  expect((await caller.fetch(`http://${POD_HOSTS[0]}:${port}${path}`)).status).toBe(200);
  await expect.poll(() => agent.logged('received').map(({ url }) => url)).toEqual([PUSH, PUSH, PUSH, PUSH, '/health']);
  await expect.poll(metrics, SLOW_POLL).toContain('cortexgate_agent_reachable_directly 0');

  // The pod's own calls to the same port elsewhere are not captured.
  await caller.startAgent('::');
  for (const host of ['192.0.2.2', '[2001:db8::2]']) expect((await push(network, host)).text).toBe('agent');

  await sidecar.stop();
  for (const host of POD_HOSTS) expect(await push(caller, host)).toEqual({ error: 'ECONNREFUSED' });
});
