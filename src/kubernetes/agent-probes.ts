import { InputError } from '../core/input-error.js';
import { quoted } from '../core/text.js';
import type { AgentPort } from './agent-port.js';
import type { Annotations } from './annotations.js';
import { applyEdits, type Container, type Edit, type Handler, type Path, type Pod, userContainers } from './pod.js';
import { istioOriginals } from './service-mesh.js';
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
  const istio = istioOriginals(pod);
  let istioEdit: Edit | undefined;

  /** The edits' paths are within the handler. */
  function editsFor(owner: Container, handler: Handler, title: string, relayPath: string | undefined): Edit[] {
    const kind = (['httpGet', 'tcpSocket', 'grpc'] as const).find((candidate) => handler[candidate]);
    const target = kind && handler[kind];
    if (!target) return [];
    const port = owner.ports?.find(({ name }) => name === target.port)?.containerPort ?? target.port;
    if (port !== agent.number) return [];
    if (relayPath && kind !== 'grpc' && !target.host) {
      relayed[relayPath] = relayedFrom(handler);
      const value = { path: relayPath, port: annotations['cortexgate/probe-port'] };
      const relay: Edit = { op: 'add', path: ['httpGet'], value };
      return kind === 'httpGet' ? [relay] : [{ op: 'remove', path: [kind] }, relay];
    }
    if (annotations['cortexgate/capture'] === 'redirect' && !target.host) {
      const what = `the ${title} of ${quoted(owner.name)}`;
      throw new InputError(`${what} would be redirected to the gateway: make it an exec, or use another port`);
    }
    return target.port === agent.number ? [] : [{ op: 'add', path: [kind, 'port'], value: agent.number }];
  }

  function reroute(owner: Container, handler: Handler | null | undefined, path: Path, relayPath?: string): void {
    if (!handler) return;
    const istioPath = handler.httpGet?.path ?? '';
    const original = istio?.byPath.get(istioPath);
    const changes = editsFor(owner, original ?? handler, String(path.at(-1)), relayPath);
    if (!istio || !original) edits.push(...changes.map((edit) => ({ ...edit, path: [...path, ...edit.path] })));
    else if (changes.length > 0) {
      istio.byPath.set(istioPath, applyEdits(original, changes));
      istioEdit = istio.save();
    }
  }

  for (const { container, path } of userContainers(pod)) {
    const { name, lifecycle } = container;
    for (const probe of PROBES) reroute(container, container[probe], [...path, probe], `/${name}/${probe}`);
    for (const hook of HOOKS) reroute(container, lifecycle?.[hook], [...path, 'lifecycle', hook]);
  }
  return { edits: istioEdit ? [...edits, istioEdit] : edits, relayed };
}
