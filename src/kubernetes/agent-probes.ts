import { InputError } from '../core/input-error.js';
import { quoted } from '../core/text.js';
import type { AgentPort } from './agent-port.js';
import type { Annotations } from './annotations.js';
import { type Container, type Edit, type Handler, type Path, type Pod, userContainers } from './pod.js';
import type { RelayedProbe } from './sidecar/environment.js';

const PROBES = ['startupProbe', 'readinessProbe', 'livenessProbe'] as const;
const HOOKS = ['postStart', 'preStop'] as const;

function relayedFrom({ httpGet, timeoutSeconds }: Handler): RelayedProbe {
  const seconds = Math.max(timeoutSeconds ?? 1, 1);
  if (!httpGet) return { seconds };
  const path = (httpGet.path ?? '').replace(/^\/?/, '/');
  return { seconds, http: { path, tls: httpGet.scheme === 'HTTPS', headers: httpGet.httpHeaders ?? [] } };
}

/**
 * The kubelet probes the pod's address, where a guarded agent is redirected or no longer listens. So the sidecar runs
 * those probes on loopback, and the kubelet asks it for the result. Lifecycle hooks are not relayed, because anyone
 * could then trigger them.
 */
export function rerouteProbes(
  pod: Pod,
  annotations: Annotations,
  agent: AgentPort,
): { edits: Edit[]; relayed: Record<string, RelayedProbe> } {
  const edits: Edit[] = [];
  const relayed: Record<string, RelayedProbe> = {};

  function reroute(owner: Container, handler: Handler | null | undefined, path: Path, relayPath?: string): void {
    const kind = (['httpGet', 'tcpSocket', 'grpc'] as const).find((candidate) => handler?.[candidate]);
    const target = kind && handler?.[kind];
    if (!handler || !target) return;
    const port = owner.ports?.find(({ name }) => name === target.port)?.containerPort ?? target.port;
    if (port !== agent.number) return;
    if (relayPath && kind !== 'grpc' && !target.host) {
      relayed[relayPath] = relayedFrom(handler);
      const value = { path: relayPath, port: annotations['cortexgate/probe-port'] };
      if (kind !== 'httpGet') edits.push({ op: 'remove', path: [...path, kind] });
      edits.push({ op: 'add', path: [...path, 'httpGet'], value });
    } else if (annotations['cortexgate/capture'] === 'redirect' && !target.host) {
      const title = `the ${path.at(-1)} of ${quoted(owner.name)}`;
      throw new InputError(`${title} would be redirected to the gateway: make it an exec, or use another port`);
    } else if (target.port !== agent.number) {
      edits.push({ op: 'add', path: [...path, kind, 'port'], value: agent.number });
    }
  }

  for (const { container, path } of userContainers(pod)) {
    const { name, lifecycle } = container;
    for (const probe of PROBES) reroute(container, container[probe], [...path, probe], `/${name}/${probe}`);
    for (const hook of HOOKS) reroute(container, lifecycle?.[hook], [...path, 'lifecycle', hook]);
  }
  return { edits, relayed };
}
