import { InputError } from '../core/input-error.js';
import type { Annotations } from './annotations.js';
import { type Container, type Edit, type Pod, SIDECAR, userContainers } from './pod.js';

export const ADMIN_PORT_NAME = 'cortexgate-adm';

export interface AgentPort {
  number: number;
  /** The name of the sidecar's proxy port. If it was the agent's, Services that target it now reach the gateway. */
  name: string;
  /** The edits that remove that name from the agent's port. */
  edits: Edit[];
}

const isTcp = ({ protocol }: { protocol?: string | null }): boolean => (protocol ?? 'TCP') === 'TCP';

/** In an injected pod the port's name is on the sidecar, so the agent's port number is read from its upstream. */
function injectedPortNumber(sidecar: Container | undefined, name: string): number | undefined {
  const upstream = sidecar?.env?.find((variable) => variable.name === 'CORTEXGATE_UPSTREAM')?.value;
  if (sidecar?.ports?.[0]?.name !== name || typeof upstream !== 'string') return undefined;
  return Number(/:(\d+)$/.exec(upstream)?.[1]) || undefined;
}

export function findAgentPort(pod: Pod, annotations: Annotations, sidecar: Container | undefined): AgentPort {
  const declared = userContainers(pod).flatMap(({ container, path }) =>
    (container.ports ?? []).map((port, index) => ({ port, path: [...path, 'ports', index] })),
  );
  const tcp = declared.filter(({ port }) => isTcp(port));
  const given = annotations['cortexgate/port'];
  const number =
    typeof given === 'number'
      ? given
      : (tcp.find(({ port }) => port.name === given)?.port.containerPort ?? injectedPortNumber(sidecar, given));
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
  return {
    number,
    name: first?.port.name ?? sidecar?.ports?.[0]?.name ?? SIDECAR,
    edits: first ? [{ op: 'remove', path: [...first.path, 'name'] }] : [],
  };
}
