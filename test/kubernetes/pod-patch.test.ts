import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { InputError } from '../../src/core/input-error.js';
import { ANNOTATION_NAMES } from '../../src/kubernetes/annotations.js';
import { requirementsOf, SIDECAR_RESOURCES } from '../../src/kubernetes/resources.js';
import { agentPod, DEFAULTS, environmentOf, IMAGE, injected, podPatch, sidecarOf } from './pods.js';

const read = (file) => readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');
const labelled = (value) => ({ ...agentPod(), metadata: { labels: { 'cortexgate/inject': value } } });

test('a pod that does not opt in is left alone', () => {
  for (const pod of [{}, { metadata: { labels: null } }, labelled('false')])
    expect(podPatch(pod, DEFAULTS)).toEqual([]);
});

test("the gateway starts before the pod's own init containers, and takes over the named port", () => {
  const pod = injected(agentPod({ port: 'http' }, (spec) => (spec.initContainers = [{ name: 'migrate' }])));
  expect(pod.spec.initContainers.map(({ name }) => name)).toEqual(['cortexgate', 'migrate']);
  expect(sidecarOf(pod)).toMatchObject({
    image: IMAGE,
    restartPolicy: 'Always',
    ports: [{ name: 'http', containerPort: 15080 }, { containerPort: 15901 }],
    startupProbe: { httpGet: { path: '/readyz', port: 15901 } },
    readinessProbe: { httpGet: { path: '/readyz', port: 15901 } },
    livenessProbe: { httpGet: { path: '/healthz', port: 15901 } },
  });
  expect(environmentOf(sidecarOf(pod)).CORTEXGATE_UPSTREAM).toBe('http://127.0.0.1:8000');
  expect(pod.spec.containers[0].ports).toEqual([{ containerPort: 8000 }]);
  expect(pod.spec.containers[0].volumeMounts).toBeUndefined();
});

test('annotations set the image and resources', () => {
  const { image, resources } = sidecarOf(injected(agentPod({ image: 'mine:2', 'cpu-limit': '2', 'memory-limit': '' })));
  expect([image, resources.limits]).toEqual(['mine:2', { cpu: '2' }]);
});

test("a state claim sets fsGroup to the gateway's group, unless the pod sets one", () => {
  const pod = injected(agentPod({ 'state-claim': 'kept' }));
  expect(pod.spec.volumes).toContainEqual({ name: 'cortexgate-state', persistentVolumeClaim: { claimName: 'kept' } });
  expect(pod.spec.securityContext).toEqual({ fsGroup: 65532 });
  const own = agentPod({ 'state-claim': 'kept' }, (spec) => (spec.securityContext = { fsGroup: 0 }));
  expect(injected(own).spec.securityContext).toEqual({ fsGroup: 0 });
  expect(injected(agentPod()).spec.securityContext).toBeUndefined();
});

test('a hook keeps its port and is never relayed, and a probe of another port is left alone', () => {
  const other = {
    name: 'other',
    ports: [{ name: 'http', containerPort: 9 }],
    livenessProbe: { httpGet: { port: 'http' } },
  };
  const pod = injected(
    agentPod({}, (spec, agent) => {
      agent.lifecycle = { preStop: { httpGet: { path: '/quit', port: 'http' } } };
      spec.containers.push(other);
    }),
  );
  expect(pod.spec.containers[0].lifecycle.preStop.httpGet).toEqual({ path: '/quit', port: 8000 });
  expect(Object.keys(JSON.parse(environmentOf(sidecarOf(pod)).CORTEXGATE_PROBES))).toEqual(['/agent/readinessProbe']);
  expect(pod.spec.containers[1]).toEqual(other);
});

test("a probe cannot have the kubelet expand the sidecar's variables", () => {
  const pod = injected(agentPod({}, (_, agent) => (agent.readinessProbe.httpGet.path = '/$(DATABASE_URL)')));
  expect(environmentOf(sidecarOf(pod)).CORTEXGATE_PROBES).not.toContain('$');
});

test.each([
  agentPod(),
  agentPod({
    port: 'http',
    capture: 'redirect',
    secret: 'a',
    'tls-secret': 'b',
    'env-secret': 'c',
    'state-claim': 'd',
  }),
  agentPod({}, (_, agent) => Object.assign(agent, { ports: null, readinessProbe: { tcpSocket: { port: 8000 } } })),
  agentPod({}, (spec, agent) => Object.assign(spec, { initContainers: [agent], containers: [{ name: 'job' }] })),
])('injecting twice changes nothing, whatever the defaults (%#)', (pod) => {
  expect(podPatch(pod, DEFAULTS)).not.toEqual([]);
  expect(podPatch(injected(pod), { ...DEFAULTS, image: 'other:1', cpuLimit: '1' })).toEqual([]);
});

const INJECTOR = { url: 'https://injector.test', ca: 'PEM' };
const withIdentity = (account, edit?) =>
  agentPod({ identity: 'service-account' }, (spec, agent) => {
    spec.serviceAccountName = account;
    edit?.(spec, agent);
  });

test("a pod's identity is named after its service account, and only the sidecar gets the token", () => {
  const pod = injected(withIdentity('planner'), { injector: INJECTOR });
  expect(environmentOf(sidecarOf(pod)).CORTEXGATE_NAME).toBe('planner.agents.aint');
  const { name, projected } = pod.spec.volumes.find((volume) => volume.projected?.sources[0].serviceAccountToken);
  expect(projected.sources[0].serviceAccountToken.audience).toBe('cortexgate-injector');
  expect(sidecarOf(pod).volumeMounts).toContainEqual(expect.objectContaining({ name }));
  expect(pod.spec.containers[0].volumeMounts).toBeUndefined();
  expect(injected(pod, { injector: INJECTOR })).toEqual(pod);

  const ownToken = withIdentity('planner', (spec, agent) => {
    spec.volumes = [{ name: 'mine', projected }];
    agent.volumeMounts = [{ name: 'mine', mountPath: '/token' }];
  });
  expect(() => injected(ownToken, { injector: INJECTOR })).toThrow('mounts the volume "mine"');
  expect(() => injected(withIdentity(undefined), { injector: INJECTOR })).toThrow('a serviceAccountName of its own');
  expect(() => injected(withIdentity('a.saint'), { injector: INJECTOR })).toThrow("cannot be an agent's name");
  expect(() => injected(withIdentity('planner'))).toThrow("only the chart's webhook");
});

test.each([agentPod({ port: undefined }, (_, agent) => delete agent.ports), agentPod({ port: 'none' })])(
  'a pod that only calls gets a sidecar that other pods cannot call (%#)',
  (given) => {
    const pod = injected(given);
    expect(environmentOf(sidecarOf(pod)).CORTEXGATE_LISTEN).toBe('127.0.0.1:15080');
    expect(sidecarOf(pod).ports).toEqual([{ name: 'cortexgate-adm', containerPort: 15901 }]);
    expect(pod.spec.containers).toEqual(given.spec.containers);
    expect(injected(pod)).toEqual(pod);
  },
);

test("before 1.33 the gateway's port is also declared on an ordinary container, where a Service finds its name", () => {
  const ports = [{ containerPort: 8000 }, { name: 'http', containerPort: 15080 }];
  const pod = injected(agentPod({ port: 'http' }), { kubeVersion: 29 });
  expect(pod.spec.containers[0].ports).toEqual(ports);
  for (const kubeVersion of [29, 34]) expect(injected(pod, { kubeVersion })).toEqual(pod);
  expect(injected(injected(agentPod()), { kubeVersion: 32 }).spec.containers[0].ports).toEqual(ports);
});

test('a pod that version 0.1.0 injected, which has no hook, is accepted as it is', () => {
  const pod = injected(agentPod());
  delete sidecarOf(pod).lifecycle;
  expect(podPatch(pod, DEFAULTS)).toEqual([]);
});

const mounting = (annotations, source) =>
  agentPod(annotations, (spec, agent) => {
    spec.volumes = [{ name: 'data', ...source }];
    agent.volumeMounts = [{ name: 'data', mountPath: '/data' }];
  });
const changedAfterwards = (edit) => {
  const pod = injected(agentPod());
  edit(pod);
  return pod;
};

test.each([
  ['must be "true" or "false", not "yes"', labelled('yes')],
  ['in quotes', labelled(true)],
  ['cortexgate/config: is required', agentPod({ config: undefined })],
  ['cortexgate/port: is required', agentPod({ port: undefined })],
  ['is required with cortexgate/capture', agentPod({ port: 'none', 'require-closed': 'true' })],
  ['cortexgate/port: must be in quotes', agentPod({ port: 8000 })],
  ['cortexgate/port: must be', agentPod({ port: '70000' })],
  ['no TCP port is named web', agentPod({ port: 'web' })],
  ['cortexgate/captur: unknown key', agentPod({ captur: 'redirect' })],
  ['cortexgate/capture', agentPod({ capture: 'iptables' })],
  ['must be a quantity', agentPod({ 'memory-limit': 'lots' })],
  ['another with cortexgate/proxy-port', agentPod({ port: '15080' })],
  ['with hostNetwork', agentPod({ capture: 'redirect' }, (spec) => (spec.hostNetwork = true))],
  ['with shareProcessNamespace', agentPod({}, (spec) => (spec.shareProcessNamespace = true))],
  ['only in Linux', agentPod({}, (spec) => (spec.os = { name: 'windows' }))],
  ['hostPort', agentPod({}, (_, agent) => (agent.ports[0].hostPort = 80))],
  ['two names', agentPod({}, (_, agent) => agent.ports.push({ name: 'web', containerPort: 8000 }))],
  [
    'would be redirected',
    agentPod({ capture: 'redirect' }, (_, agent) => (agent.startupProbe = { grpc: { port: 8000 } })),
  ],
  ['needs the name cortexgate', agentPod({}, (spec) => spec.containers.push({ name: 'cortexgate' }))],
  ['not the one that', agentPod({}, (spec) => (spec.initContainers = [{ name: 'cortexgate' }]))],
  ['not the one that', changedAfterwards((pod) => (pod.metadata.annotations['cortexgate/capture'] = 'redirect'))],
  [
    'mounts the volume',
    changedAfterwards((pod) => (pod.spec.containers[0].volumeMounts = [{ name: 'cortexgate-state' }])),
  ],
  ['mounts the volume', mounting({ secret: 'keys' }, { secret: { secretName: 'keys' } })],
  ['mounts the volume', mounting({ secret: 'keys' }, { projected: { sources: [{ secret: { name: 'keys' } }] } })],
  ['mounts the volume', mounting({ 'state-claim': 'kept' }, { persistentVolumeClaim: { claimName: 'kept' } })],
  [
    'reads the Secret db',
    agentPod({ 'env-secret': 'db' }, (_, agent) => (agent.envFrom = [{ secretRef: { name: 'db' } }])),
  ],
  ['no volume claim called data', mounting({ 'state-volume': 'data' }, { emptyDir: {} })],
  ['spec.containers', agentPod({}, (spec) => (spec.containers = []))],
])('refused: %s (%#)', (reason, pod) => {
  expect(() => podPatch(pod, DEFAULTS)).toThrow(InputError);
  expect(() => podPatch(pod, DEFAULTS)).toThrow(reason);
});

test('the chart and the command line give a sidecar the same resources', () => {
  expect(parse(read('deploy/helm/cortexgate/values.yaml')).sidecar.resources).toEqual(
    requirementsOf(SIDECAR_RESOURCES),
  );
});

test('the Kubernetes page names every annotation', () => {
  expect(ANNOTATION_NAMES.filter((name) => !read('docs/kubernetes.md').includes(`\`${name}\``))).toEqual([]);
});
