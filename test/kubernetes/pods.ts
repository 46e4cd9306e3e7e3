import { applyEdits } from '../../src/kubernetes/pod.js';
import { SIDECAR_RESOURCES } from '../../src/kubernetes/resources.js';
import { templatesIn } from '../../src/kubernetes/workload.js';
import { planner, worker } from '../support/actors.js';

export const IMAGE = 'localhost/cortexgate:test';
export const DEFAULTS = { ...SIDECAR_RESOURCES, image: IMAGE };

/** A config written for local use: none of its addresses or folders suits a pod. */
export const localConfig = (more = {}) =>
  JSON.stringify({
    name: worker.name,
    upstream: 'http://127.0.0.1:1',
    listen: '127.0.0.1:2',
    admin: '127.0.0.1:3',
    state: './state',
    actors: { [planner.name]: { public_key: planner.publicKey, relation: { intents: ['*'] } } },
    policy: { waive_timing: true },
    ...more,
  });

/** A pod that opts in, and that Pod Security `restricted` admits. Annotations are given without their prefix. */
export function agentPod(annotations = {}, edit?: (spec: any, agent: any) => unknown): any {
  const agent = {
    name: 'agent',
    image: 'localhost/agent:test',
    ports: [{ name: 'http', containerPort: 8000 }],
    readinessProbe: { httpGet: { path: '/health', port: 'http' } },
    securityContext: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  const all = Object.entries({ config: 'worker-config', port: '8000', ...annotations });
  const pod = {
    metadata: {
      labels: { app: 'worker', 'cortexgate/inject': 'true' },
      annotations: Object.fromEntries(all.map(([name, value]) => [`cortexgate/${name}`, value])),
    },
    spec: { containers: [agent] },
  };
  edit?.(pod.spec, agent);
  return pod;
}

export const podPatch = (pod, defaults) =>
  templatesIn({ kind: 'Pod', ...pod }, defaults, 'agents')[0]!.injection?.edits ?? [];
export const injected = (pod, defaults = {}) => applyEdits(pod, podPatch(pod, { ...DEFAULTS, ...defaults }));
export const sidecarOf = (pod) => pod.spec.initContainers.find(({ name }) => name === 'cortexgate');
export const environmentOf = (container) => Object.fromEntries(container.env.map(({ name, value }) => [name, value]));
