import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { readManifest } from '../../src/kubernetes/manifest-text/parts.js';
import { injectManifest as injectWithNotes } from '../../src/kubernetes/manifest.js';
import { expectOneLine, start } from '../cli/support.js';
import { scratchFolder } from '../support/files.js';
import { agentPod, DEFAULTS, IMAGE, injected, sidecarOf } from './pods.js';
import { podWith, YAML_CASES } from './yaml-cases.js';

const injectManifest = (text, defaults) => injectWithNotes(text, defaults).text;
const asKubernetesReads = (text) => parse(text, { version: '1.1' });
const workload = (kind, template, more = {}) => ({ kind, metadata: { name: 'worker' }, spec: { template, ...more } });

const KINDS = {
  Pod: (pod) => ({ kind: 'Pod', ...pod }),
  PodTemplate: (template) => ({ kind: 'PodTemplate', template }),
  CronJob: (template) => ({ kind: 'CronJob', spec: { jobTemplate: { spec: { template } } } }),
  List: (template) => ({ kind: 'List', items: [{ kind: 'Service' }, workload('Job', template)] }),
  LeaderWorkerSet: (leaderTemplate) => ({
    kind: 'LeaderWorkerSet',
    spec: { leaderWorkerTemplate: { leaderTemplate } },
  }),
  RayCluster: (template) => ({ kind: 'RayCluster', spec: { workerGroupSpecs: [{}, { template }] } }),
  ...Object.fromEntries(
    ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job'].map((kind) => [
      kind,
      (template) => workload(kind, template),
    ]),
  ),
};

test.each(Object.entries(KINDS))('a %s is injected, in YAML and in JSON, once', (_kind, wrap) => {
  const expected = wrap(injected(agentPod()));
  const yaml = injectManifest(stringify(wrap(agentPod())), DEFAULTS);
  expect(asKubernetesReads(yaml)).toEqual(expected);
  expect(injectManifest(yaml, DEFAULTS)).toBe(yaml);
  expect(JSON.parse(injectManifest(JSON.stringify(wrap(agentPod())), DEFAULTS))).toEqual(expected);
});

const TRICKY_YAML = `# The worker.
kind: Pod
metadata:
  labels: {cortexgate/inject: "true"}
  annotations:
    cortexgate/config: "on"
    cortexgate/port: '8000' # quoted
spec:
  activeDeadlineSeconds: 9007199254740993
  enableServiceLinks: no
  securityContext:
  volumes:
  - name: ssh
    secret: {secretName: ssh, defaultMode: 0440}
  containers:
  - &base
    name: agent
    args:
    - |
      one
      ---
      two
    ports: &ports
    - {name: http, containerPort: 8000}
    livenessProbe: &probe
      tcpSocket: {port: http}
    readinessProbe: *probe
  - <<: *base
    name: helper
    ports: []
extra: *ports
`;

test('injection preserves comments, number formats and values shared through anchors', () => {
  const output = injectManifest(TRICKY_YAML, DEFAULTS);
  for (const kept of ['# The worker.', "'8000' # quoted", '9007199254740993', 'defaultMode: 0440', 'Links: no'])
    expect(output).toContain(kept);
  const unshared = JSON.parse(JSON.stringify(asKubernetesReads(TRICKY_YAML)));
  expect(asKubernetesReads(output)).toEqual(injected(unshared));
});

test("a StatefulSet's claim template can hold the state", () => {
  const claims = { volumeClaimTemplates: [{ metadata: { name: 'gate' } }] };
  const output = injectManifest(
    stringify(workload('StatefulSet', agentPod({ 'state-volume': 'gate' }), claims)),
    DEFAULTS,
  );
  expect(sidecarOf(parse(output).spec.template).volumeMounts).toContainEqual({
    name: 'gate',
    mountPath: '/var/lib/cortexgate',
  });
});

const dataOf = (text) => readManifest(text).flatMap(({ data }) => data ?? []);

test.each(YAML_CASES)('YAML means what it does to kubectl, before and after injection: %j', (extra, meaning) => {
  const text = podWith(extra);
  const output = injectManifest(`# kept\n${text}`, DEFAULTS);
  expect(dataOf(text)).toMatchObject([{ extra: meaning }]);
  expect(dataOf(output)).toEqual(dataOf(text).map((pod) => injected(pod)));
  expect(output).toContain('# kept');
});

test('an edit that a repeated key or a merge would override still takes effect', () => {
  for (const more of ['spec: {containers: [{name: later}]}', '<<: {spec: {containers: [{name: later}]}}']) {
    const [{ spec }]: any[] = dataOf(injectManifest(podWith(more), DEFAULTS));
    expect([spec.containers, spec.initContainers]).toMatchObject([[{ name: 'later' }], [{ name: 'cortexgate' }]]);
  }
});

test('JSON objects may follow one another, and keep their long numbers', () => {
  const pod = JSON.stringify({ kind: 'Pod', ...agentPod(), id: 0 }).replace('"id":0', '"id":9007199254740993');
  const output = injectManifest(`${pod}\n${pod}{"kind":"Service"}\n`, DEFAULTS);
  expect(dataOf(output).map((object: any) => object.spec && sidecarOf(object).name)).toEqual([
    'cortexgate',
    'cortexgate',
    undefined,
  ]);
  expect(output.match(/9007199254740993/g)).toHaveLength(2);
});

const closed = (annotations = {}, edit?) => agentPod({ 'require-closed': 'true', ...annotations }, edit);
const service = (port, more = {}, metadata = {}) => ({
  kind: 'Service',
  metadata: { name: 'front', ...metadata },
  spec: { selector: { app: 'worker' }, ports: [port], ...more },
});
function injectAll(...objects) {
  const { text, notes } = injectWithNotes(objects.map((object) => stringify(object)).join('---\n'), DEFAULTS);
  return { objects: dataOf(text) as any[], notes };
}

test.each([
  [{ port: 80, targetPort: 8000 }, closed(), 'http'],
  [{ port: 8000 }, closed(), 'http'],
  [{ port: 8000 }, closed({}, (_, agent) => Object.assign(agent, { ports: [], readinessProbe: null })), 'cortexgate'],
  [
    { port: 80, targetPort: 'http' },
    closed({}, (spec) => spec.containers.push({ name: 'other', ports: [{ name: 'http', containerPort: 9 }] })),
    15080,
  ],
])('a Service with the port %j is pointed at the gateway (%#)', (port, pod, target) => {
  const { objects, notes } = injectAll(service(port), workload('Deployment', pod));
  expect(objects[0].spec.ports).toEqual([{ ...port, targetPort: target }]);
  expect(notes).toEqual([expect.stringContaining(`Service front: It now targets ${target}`)]);
  expect(injectAll(...objects)).toEqual({ objects, notes: [] });
});

test.each([
  [service({ port: 8000, protocol: 'UDP' }), closed()],
  [service({ port: 8000, targetPort: 9 }), closed()],
  [service({ port: 8000 }, { selector: { app: 'other' } }), closed()],
  [service({ port: 8000 }, { selector: null }), closed()],
  [service({ port: 8000 }, {}, { namespace: 'other' }), closed()],
  [service({ port: 8000 }), agentPod({ capture: 'redirect' })],
])('a Service that does not go round the gateway is left alone (%#)', (given, pod) => {
  const { objects, notes } = injectAll(given, { ...workload('Deployment', pod), metadata: { namespace: 'agents' } });
  expect([objects[0], notes]).toEqual([given, []]);
});

test('a Service that also selects a pod without a gateway is refused', () => {
  const plain = { ...closed(), metadata: { labels: { app: 'worker' } } };
  expect(() => injectAll(service({ port: 8000 }), workload('Deployment', closed()), workload('Job', plain))).toThrow(
    /Service front: .*Deployment worker, Job worker/,
  );
});

test.each([
  [/Deployment worker: .* call port 8000 directly/, [workload('Deployment', agentPod())]],
  [/Service front: It is headless/, [workload('Deployment', closed()), service({ port: 1 }, { clusterIP: 'None' })]],
  [
    /only signs/,
    [
      workload(
        'Job',
        agentPod({ port: undefined }, (_, agent) => delete agent.ports),
      ),
    ],
  ],
  [/Recreate/, [workload('Deployment', closed({ 'state-claim': 'kept' }))]],
  [/Flow: .* at spec.podLabels/, [{ kind: 'Flow', spec: { podLabels: agentPod().metadata.labels } }]],
  [/Flow: .* at metadata.labels/, [{ apiVersion: 'flows.test/v1', kind: 'Flow', metadata: agentPod().metadata }]],
])('inject warns: %s', (warning, objects) => {
  expect(injectAll(...objects).notes).toEqual([expect.stringMatching(warning)]);
});

test('the label in a selector, or on a Service, gets no warning', () => {
  const { labels } = agentPod().metadata;
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    metadata: { labels },
    spec: { podSelector: { matchLabels: labels } },
  };
  expect(
    injectAll(policy, { apiVersion: 'v1', ...service({ port: 1 }, { selector: labels }, { labels }) }).notes,
  ).toEqual([]);
});

function inject(input, ...flags) {
  const { child, ended } = start(scratchFolder(), ['inject', '-f', '-', ...flags]);
  child.stdin.end(input);
  return ended;
}

test('documents without a pod are printed unchanged', async () => {
  const [before, after] = [
    '---\r\n# first\r\nkind:    Service\r\n--- # next\n',
    '---\n---\nkind: ConfigMap\ndata: {a:   1}',
  ];
  const { code, stdout } = await inject(before + TRICKY_YAML + after, '--image', IMAGE);
  expect([code, stdout]).toEqual([0, before + injectManifest(TRICKY_YAML, DEFAULTS) + after]);
});

test('UTF-16 is read, and warnings go to standard error', async () => {
  const { stdout, stderr } = await inject(Buffer.from(`\ufeff${TRICKY_YAML}`, 'utf16le'), '--image', IMAGE);
  expect(stdout).toBe(injectManifest(TRICKY_YAML, DEFAULTS));
  expect(stderr).toContain('cortexgate/require-closed');
});

test.each([
  [/Job worker: .*cortexgate\/config/, stringify(workload('Job', agentPod({ config: undefined })))],
  [/belongs on the pod template/, stringify({ ...workload('Deployment', {}), metadata: agentPod().metadata })],
  [/name the image/, TRICKY_YAML],
  [/line 4: /, 'a: 1\nb: c: d\ne: 2\n'],
  [/line \d: Missing closing/, 'a: "b\nc: 2\n'],
  [/has no anchor/, 'a: &a [*a]\n'],
  [
    /stand for too much/,
    Array.from({ length: 9 }, (_, n) => `a${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : 1)}]\n`).join(''),
  ],
  [
    /Deployment worker: 2 pods cannot share the state claim kept/,
    stringify(workload('Deployment', agentPod({ 'state-claim': 'kept', image: 'a' }), { replicas: 2 })),
  ],
])('a manifest that cannot be injected prints nothing but %s', async (reason, manifest) => {
  const result = await inject(`kind: Service\n---\n${manifest}`);
  expectOneLine(result, reason);
  expect(result.stdout).toBe('');
});
