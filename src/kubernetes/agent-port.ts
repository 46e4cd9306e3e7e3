import { InputError } from '../core/input-error.js';
import type { Annotations, Defaults } from './annotations.js';
import { type Container, type Edit, type Pod, SIDECAR, userContainers } from './pod.js';
import { isMeshProxy } from './service-mesh.js';

export const ADMIN_PORT_NAME = 'cortexgate-adm';
/** Before this version of Kubernetes, a Service finds a port's name only among a pod's ordinary containers. */
const SIDECAR_PORT_NAMES_SINCE = 33;

export interface AgentPort {
  number: number;
  /** The name of the sidecar's proxy port. If it was the agent's, Services that target it now reach the gateway. */
  name: string;
  /** Another port of the pod has that name too, so a Service cannot rely on it. */
  isNameShared: boolean;
  /** The edits that remove that name from the agent's port. */
  edits: Edit[];
  /** In an older cluster, the edit that declares the gateway's port where a Service finds its name. */
  declaration: Edit[];
}

const isTcp = ({ protocol }: { protocol?: string | null }): boolean => (protocol ?? 'TCP') === 'TCP';

/** In an injected pod the port's name is on the sidecar, so the agent's port number is read from its upstream. */
function injectedPortNumber(sidecar: Container | undefined, name: string): number | undefined {
  const upstream = sidecar?.env?.find((variable) => variable.name === 'CORTEXGATE_UPSTREAM')?.value;
  if (sidecar?.ports?.[0]?.name !== name || typeof upstream !== 'string') return undefined;
  return Number(/:(\d+)$/.exec(upstream)?.[1]) || undefined;
}

/** The containers of a pod share their ports, so it does not matter which one declares the gateway's. */
function declareOnFirstContainer({ spec }: Pod, port: object): Edit {
  const path = ['spec', 'containers', 0, 'ports'];
  const ports = spec.containers[0]?.ports;
  return ports ? { op: 'add', path: [...path, ports.length], value: port } : { op: 'add', path, value: [port] };
}

/** Returns nothing for a pod that only calls. */
export function findAgentPort(
  pod: Pod,
  annotations: Annotations,
  sidecar: Container | undefined,
  { kubeVersion = Infinity }: Defaults,
): AgentPort | undefined {
  const { 'cortexgate/port': given, 'cortexgate/proxy-port': proxyPort } = annotations;
  const declared = userContainers(pod)
    .filter(({ container }) => !isMeshProxy(container))
    .flatMap(({ container, path }) =>
      (container.ports ?? []).map((port, index) => ({ port, path: [...path, 'ports', index] })),
    );
  const isForGateway = ({ name, containerPort }: { name?: string | null; containerPort: number }): boolean =>
    containerPort === proxyPort && name === sidecar?.ports?.[0]?.name;
  const tcp = declared.filter(({ port }) => isTcp(port) && !(sidecar && isForGateway(port)));
  if (given === undefined && tcp.length > 0)
    throw new InputError('annotation cortexgate/port: is required in a pod that has ports; "none" guards none of them');
  if (given === undefined) return undefined;
  const number =
    typeof given === 'number'
      ? given
      : (tcp.find(({ port }) => port.name === given)?.port.containerPort ?? injectedPortNumber(sidecar, given));
  if (number === undefined && given === 'none') return undefined;
  if (number === undefined) throw new InputError(`annotation cortexgate/port: no TCP port is named ${given}`);

  const taken = new Set([number, ...tcp.map(({ port }) => port.containerPort)]);
  for (const annotation of ['cortexgate/proxy-port', 'cortexgate/admin-port', 'cortexgate/probe-port'] as const) {
    const port = annotations[annotation];
    if (taken.has(port)) throw new InputError(`port ${port} is taken: give the sidecar another with ${annotation}`);
    taken.add(port);
  }

  const entries = tcp.filter(({ port }) => port.containerPort === number);
  if (annotations['cortexgate/capture'] !== 'redirect' && entries.some(({ port }) => port.hostPort)) {
    throw new InputError(`the hostPort of port ${number} leads round the gateway: remove it, or capture by redirect`);
  }
  const [first, second] = entries.filter(({ port }) => port.name);
  if (second) throw new InputError(`port ${number} has two names, and the gateway can take over only one`);
  const name = first?.port.name ?? sidecar?.ports?.[0]?.name ?? SIDECAR;
  const edits: Edit[] = first ? [{ op: 'remove', path: [...first.path, 'name'] }] : [];
  const isFound = kubeVersion >= SIDECAR_PORT_NAMES_SINCE || declared.some(({ port }) => isForGateway(port));
  const declaration = isFound ? [] : [declareOnFirstContainer(pod, { name, containerPort: proxyPort })];
  const isNameShared = tcp.some(({ port }) => port.name === name && port.containerPort !== number);
  return { number, name, isNameShared, edits, declaration };
}
