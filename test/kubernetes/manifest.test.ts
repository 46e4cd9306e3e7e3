import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { injectManifest } from '../../src/kubernetes/manifest.js';
import { expectOneLine, start } from '../cli/support.js';
import { scratchFolder } from '../support/files.js';
import { agentPod, DEFAULTS, IMAGE, injected, sidecarOf } from './pods.js';

const asKubernetesReads = (text) => parse(text, { version: '1.1' });
const workload = (kind, template, more = {}) => ({ kind, metadata: { name: 'worker' }, spec: { template, ...more } });

const KINDS = {
  Pod: (pod) => ({ kind: 'Pod', ...pod }),
  PodTemplate: (template) => ({ kind: 'PodTemplate', template }),
  CronJob: (template) => ({ kind: 'CronJob', spec: { jobTemplate: { spec: { template } } } }),
  List: (template) => ({ kind: 'List', items: [{ kind: 'Service' }, workload('Job', template)] }),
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

test.each([
  [/Job worker: .*cortexgate\/config/, stringify(workload('Job', agentPod({ config: undefined })))],
  [/belongs on the pod template/, stringify({ ...workload('Deployment', {}), metadata: agentPod().metadata })],
  [/name the image/, TRICKY_YAML],
  [/line 4: /, 'a: 1\na: 2\n'],
])('a manifest that cannot be injected prints nothing but %s', async (reason, manifest) => {
  const result = await inject(`kind: Service\n---\n${manifest}`);
  expectOneLine(result, reason);
  expect(result.stdout).toBe('');
});
