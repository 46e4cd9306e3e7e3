import { InputError } from '../core/input-error.js';
import { findAgentPort } from './agent-port.js';
import { rerouteProbes } from './agent-probes.js';
import { type Defaults, optsIn, readAnnotations, resourcesOf } from './annotations.js';
import { captureContainer, GATEWAY_USER, sidecarContainer } from './containers.js';
import { requireIsolation } from './isolation.js';
import { CAPTURE, type Edit, parseWith, type Pod, podSchema, SIDECAR, valueAt } from './pod.js';
import { requirementsOf } from './resources.js';
import { storageFor } from './volumes.js';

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

/**
 * Returns the edits that add a gateway to a pod or a pod template: none if it has not opted in or is already injected.
 * Throws an `InputError` if it opts in but cannot be injected.
 */
export function podPatch(given: unknown, defaults: Defaults, claimTemplates: readonly unknown[] = []): Edit[] {
  if (!optsIn(given)) return [];
  const pod = parseWith(podSchema, given);
  const { containers, initContainers, volumes } = pod.spec;
  const annotations = readAnnotations(pod);
  const storage = storageFor(pod, annotations, claimTemplates);
  requireIsolation(pod, annotations, storage);

  const existing = initContainers?.find(({ name }) => name === SIDECAR);
  const agent = findAgentPort(pod, annotations, existing);
  const probes = rerouteProbes(pod, annotations, agent);
  const agentEdits = [...agent.edits, ...probes.edits];
  const added = [
    ...(annotations['cortexgate/capture'] === 'redirect' ? [captureContainer(annotations, agent, storage)] : []),
    sidecarContainer(annotations, agent, storage, probes.relayed),
  ];

  if (existing) {
    const isComplete = includes(pod.spec, { initContainers: added, volumes: storage.volumes });
    if (isComplete && !existing.command && agentEdits.length === 0) return [];
    throw new InputError(
      `the container ${SIDECAR} is not the one that the annotations describe: inject the original manifest again`,
    );
  }
  const clash =
    [...containers, ...(initContainers ?? [])].find(({ name }) => name === SIDECAR || name === CAPTURE) ??
    volumes?.find(({ name }) => storage.volumes.some((volume) => volume.name === name));
  if (clash) throw new InputError(`the gateway needs the name ${clash.name}, which the pod uses already`);
  const image = annotations['cortexgate/image'] ?? defaults.image;
  if (!image) throw new InputError('name the image of the gateway, with --image or the annotation cortexgate/image');

  const resources = requirementsOf(resourcesOf(annotations, defaults));
  const complete = added.map((container) => ({ name: SIDECAR, image, ...container, resources }));
  // The agent's edits come first, because an insertion moves the init containers that they point at.
  return [
    ...agentEdits,
    ...insert(pod, 'initContainers', 0, complete),
    ...insert(pod, 'volumes', volumes?.length ?? 0, storage.volumes),
    ...(storage.durable ? fsGroupEdits(pod) : []),
  ];
}
