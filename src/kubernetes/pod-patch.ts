import { InputError } from '../core/input-error.js';
import { type AgentPort, findAgentPort } from './agent-port.js';
import { rerouteProbes } from './agent-probes.js';
import { type Annotations, type Defaults, readAnnotations, resourcesOf } from './annotations.js';
import { captureContainer, GATEWAY_USER, type PodIdentity, sidecarContainer } from './containers.js';
import { requireIsolation } from './isolation.js';
import { nameOfAccount } from './mesh/protocol.js';
import { CAPTURE, type Edit, parseWith, type Pod, podSchema, SIDECAR, valueAt } from './pod.js';
import { requirementsOf } from './resources.js';
import { gatewayPosition, hasIstio } from './service-mesh.js';
import { SIDECAR_LIFECYCLE, sidecarProbes } from './sidecar-probes.js';
import { storageFor } from './volumes.js';

/** What is known of a pod from the object that holds it. */
export interface Surroundings {
  namespace?: string;
  /** The volumes that a StatefulSet will add to each of its pods. */
  claimTemplates?: readonly unknown[];
}

export interface Injection {
  /** None if the pod has its gateway already. */
  edits: Edit[];
  pod: Pod;
  annotations: Annotations;
  /** Absent in a pod that only calls. */
  agent: AgentPort | undefined;
}

/** The API server and other webhooks add to what was injected, so `found` may hold more than `wanted`. */
function includes(found: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted))
    return Array.isArray(found) && wanted.every((item) => found.some((candidate) => includes(candidate, item)));
  if (typeof wanted !== 'object' || wanted === null) return found === wanted;
  if (typeof found !== 'object' || found === null) return false;
  return Object.entries(wanted).every(([key, value]) => includes(valueAt(found, [key]), value));
}

function insert({ spec }: Pod, list: 'initContainers' | 'volumes', at: number, items: object[]): Edit[] {
  if (!spec[list]) return [{ op: 'add', path: ['spec', list], value: items }];
  return items.map((value, index) => ({ op: 'add', path: ['spec', list, at + index], value }));
}

/** A new volume belongs to root, and only the pod's fsGroup makes it writable for the gateway's user. */
function fsGroupEdits({ spec }: Pod): Edit[] {
  const path = ['spec', 'securityContext'];
  if (!spec.securityContext) return [{ op: 'add', path, value: { fsGroup: GATEWAY_USER } }];
  if (typeof spec.securityContext.fsGroup === 'number') return [];
  return [{ op: 'add', path: [...path, 'fsGroup'], value: GATEWAY_USER }];
}

function identityOf({ spec }: Pod, { injector }: Defaults, { namespace }: Surroundings): PodIdentity {
  if (!injector || namespace === undefined)
    throw new InputError(
      "annotation cortexgate/identity: only the chart's webhook, with identity.enabled, can give one",
    );
  return { name: nameOfAccount(spec.serviceAccountName || spec.serviceAccount || 'default', namespace), injector };
}

/** Checks a pod that has a sidecar, and returns the edits that fit its probes to an Istio proxy which came later. */
function editsForInjected(pod: Pod, wanted: object, probes: Record<string, object>, agentEdits: Edit[]): Edit[] {
  const index = pod.spec.initContainers?.findIndex(({ name }) => name === SIDECAR) ?? -1;
  const sidecar = pod.spec.initContainers?.[index];
  const hasProbes = includes(sidecar, probes);
  if (!includes(pod.spec, wanted) || sidecar?.command || agentEdits.length > 0 || !(hasProbes || hasIstio(pod))) {
    throw new InputError(
      `the container ${SIDECAR} is not the one that the annotations describe: inject the original manifest again`,
    );
  }
  if (hasProbes) return [];
  return Object.entries(probes).map(([name, value]) => ({
    op: 'add',
    path: ['spec', 'initContainers', index, name],
    value,
  }));
}

/** Works out how a pod or a pod template that opts in gets its gateway. Throws an `InputError` if it cannot. */
export function injectPod(given: unknown, defaults: Defaults, surroundings: Surroundings = {}): Injection {
  const pod = parseWith(podSchema, given);
  const { containers, initContainers, volumes } = pod.spec;
  const annotations = readAnnotations(pod);
  const storage = storageFor(pod, annotations, surroundings.claimTemplates ?? []);
  requireIsolation(pod, annotations, storage);

  const existing = initContainers?.find(({ name }) => name === SIDECAR);
  const agent = findAgentPort(pod, annotations, existing, defaults);
  const redirects = annotations['cortexgate/capture'] === 'redirect';
  if (!agent && (redirects || annotations['cortexgate/require-closed']))
    throw new InputError(
      'annotation cortexgate/port: is required with cortexgate/capture or cortexgate/require-closed',
    );
  const rerouted = agent && rerouteProbes(pod, annotations, agent);
  const agentEdits = [...(agent?.edits ?? []), ...(rerouted?.edits ?? [])];
  const declaration = agent?.declaration ?? [];
  const identity = annotations['cortexgate/identity'] && identityOf(pod, defaults, surroundings);
  const capture = agent && redirects ? [captureContainer(annotations, agent, storage)] : [];
  const sidecar = sidecarContainer(annotations, storage, agent && { agent, probes: rerouted?.relayed ?? {} }, identity);
  const probes = sidecarProbes(annotations, hasIstio(pod));

  if (existing) {
    const wanted = { initContainers: [...capture, sidecar], volumes: storage.volumes };
    return { pod, annotations, agent, edits: [...declaration, ...editsForInjected(pod, wanted, probes, agentEdits)] };
  }
  const clash =
    [...containers, ...(initContainers ?? [])].find(({ name }) => name === SIDECAR || name === CAPTURE) ??
    volumes?.find(({ name }) => storage.volumes.some((volume) => volume.name === name));
  if (clash) throw new InputError(`the gateway needs the name ${clash.name}, which the pod uses already`);
  const image = annotations['cortexgate/image'] ?? defaults.image;
  if (!image) throw new InputError('name the image of the gateway, with --image or the annotation cortexgate/image');

  const resources = requirementsOf(resourcesOf(annotations, defaults));
  const added = [...capture, { ...sidecar, ...probes, ...(agent && { lifecycle: SIDECAR_LIFECYCLE }) }];
  const complete = added.map((container) => ({ name: SIDECAR, image, ...container, resources }));
  // The agent's edits come first, because an insertion moves the init containers that they point at.
  const edits = [
    ...agentEdits,
    ...declaration,
    ...insert(pod, 'initContainers', gatewayPosition(pod), complete),
    ...insert(pod, 'volumes', volumes?.length ?? 0, storage.volumes),
    ...(storage.durable ? fsGroupEdits(pod) : []),
  ];
  return { pod, annotations, agent, edits };
}
