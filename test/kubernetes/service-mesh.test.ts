import { expect, test } from 'vitest';
import { agentPod, environmentOf, injected, sidecarOf } from './pods.js';

const ISTIO_PATHS = { readinessProbe: 'readyz', livenessProbe: 'livez', startupProbe: 'startupz' };

/** What Istio's injector does to a pod: it adds a proxy, and routes every HTTP and TCP probe through it. */
function withIstio(given, list) {
  const pod = structuredClone(given);
  const originals = {};
  for (const container of [...(pod.spec.initContainers ?? []), ...pod.spec.containers]) {
    for (const [kind, ending] of Object.entries(ISTIO_PATHS)) {
      const { httpGet, tcpSocket, ...rest } = container[kind] ?? {};
      const target = httpGet ?? tcpSocket;
      if (!target) continue;
      target.port = container.ports.find(({ name }) => name === target.port)?.containerPort ?? target.port;
      const path = `/app-health/${container.name}/${ending}`;
      originals[path] = { httpGet, tcpSocket, timeoutSeconds: rest.timeoutSeconds };
      container[kind] = { ...rest, httpGet: { path, port: 15020 } };
    }
  }
  const env = [{ name: 'ISTIO_KUBE_APP_PROBERS', value: JSON.stringify(originals) }];
  (pod.spec[list] ??= []).unshift({ name: 'istio-proxy', env, ports: [{ containerPort: 15090 }] });
  return pod;
}

function withLinkerd(given, list) {
  const pod = structuredClone(given);
  const proxy = { name: 'linkerd-proxy', ports: [{ name: 'linkerd-admin', containerPort: 4191 }] };
  (pod.spec[list] ??= []).unshift(proxy);
  (pod.spec.initContainers ??= []).unshift({ name: 'linkerd-init' });
  return pod;
}

const probed = () => agentPod({}, (_, agent) => (agent.livenessProbe = { tcpSocket: { port: 8000 } }));
const named = ({ spec }, name) => [...spec.initContainers, ...spec.containers].find((found) => found.name === name);
const order = ({ spec }) => spec.initContainers.map(({ name }) => name);

test.each([
  ['before', 'containers'],
  ['before', 'initContainers'],
  ['after', 'containers'],
  ['after', 'initContainers'],
])(
  "injected %s Istio, whose proxy is under %s, the agent's probes are relayed and the gateway's need no proxy",
  (when, list) => {
    const pod = injected(withIstio(when === 'before' ? injected(probed()) : probed(), list));
    const originals = JSON.parse(environmentOf(named(pod, 'istio-proxy')).ISTIO_KUBE_APP_PROBERS);
    for (const kind of ['readinessProbe', 'livenessProbe']) {
      const original = originals[named(pod, 'agent')[kind].httpGet.path];
      expect(original).toEqual({ httpGet: { path: `/agent/${kind}`, port: 15902 } });
    }
    expect(JSON.parse(environmentOf(sidecarOf(pod)).CORTEXGATE_PROBES)).toMatchObject({
      '/agent/readinessProbe': { http: { path: '/health' } },
      '/agent/livenessProbe': { seconds: 1 },
    });
    for (const kind of Object.keys(ISTIO_PATHS)) expect(Object.keys(sidecarOf(pod)[kind])[0]).toBe('exec');
    expect(order(pod)).toEqual(list === 'containers' ? ['cortexgate'] : ['istio-proxy', 'cortexgate']);
    expect(injected(pod)).toEqual(pod);
  },
);

test("the gateway starts after Linkerd's native proxy, and before the redirect to an ordinary one", () => {
  expect(order(injected(withLinkerd(probed(), 'initContainers')))).toEqual([
    'linkerd-init',
    'linkerd-proxy',
    'cortexgate',
  ]);
  expect(order(injected(withLinkerd(probed(), 'containers')))).toEqual(['cortexgate', 'linkerd-init']);
  for (const list of ['containers', 'initContainers']) {
    const pod = withLinkerd(injected(probed()), list);
    expect(injected(pod)).toEqual(pod);
  }
});

test("a proxy's ports do not make a pod one that serves", () => {
  const caller = agentPod({ port: undefined }, (spec) => (spec.containers = [{ name: 'job' }]));
  for (const add of [withIstio, withLinkerd])
    expect(sidecarOf(injected(add(caller, 'containers'))).ports).toHaveLength(1);
});
