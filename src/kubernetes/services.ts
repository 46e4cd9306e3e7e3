import { InputError } from '../core/input-error.js';
import { type Edit, listAt, valueAt } from './pod.js';
import type { Template } from './workload.js';

/** A pod template of the manifest, with the object that holds it. */
export interface Workload extends Template {
  title: string;
  namespace: unknown;
}

/** An object without a namespace goes wherever kubectl is told to put it, so it may be in any. */
function selects(service: unknown, { namespace, labels }: Workload): boolean {
  const selector = Object.entries(valueAt(service, ['spec', 'selector']) ?? {});
  const own = valueAt(service, ['metadata', 'namespace']);
  if (own && namespace && own !== namespace) return false;
  return selector.length > 0 && selector.every(([key, value]) => valueAt(labels, [key]) === value);
}

/** What a Service must target to reach the gateway in place of this port, or nothing if the port is not the agent's. */
function gatewayTarget({ injection }: Workload, port: unknown): string | number | undefined {
  if (!injection?.agent || injection.annotations['cortexgate/capture'] === 'redirect') return undefined;
  const { agent, annotations } = injection;
  if (agent.isNameShared)
    return [agent.number, agent.name].includes(port as string) ? annotations['cortexgate/proxy-port'] : undefined;
  return port === agent.number ? agent.name : undefined;
}

/**
 * Points a Service that would go round a gateway at that gateway, and says so in `notes`. Throws an `InputError` if no
 * one target suits all the pods that it selects.
 */
export function mendService(service: unknown, workloads: readonly Workload[]): { edits: Edit[]; notes: string[] } {
  const selected = workloads.filter((workload) => selects(service, workload));
  const [edits, notes]: [Edit[], string[]] = [[], []];
  for (const [index, entry] of listAt(service, ['spec', 'ports']).entries()) {
    if ((valueAt(entry, ['protocol']) || 'TCP') !== 'TCP') continue;
    const port = (valueAt(entry, ['targetPort']) || valueAt(entry, ['port'])) as string | number;
    const targets = new Set(selected.map((workload) => gatewayTarget(workload, port)));
    const [target] = targets;
    if (targets.size > 1) {
      const titles = selected.map(({ title }) => title).join(', ');
      throw new InputError(
        `port ${port} leads round a gateway, and no one targetPort suits ${titles}: give that port the same name in each, and target the name`,
      );
    }
    if (target === undefined) continue;
    edits.push({ op: 'add', path: ['spec', 'ports', index, 'targetPort'], value: target });
    notes.push(`It now targets ${target}, because port ${port} leads round the gateway.`);
  }
  const guarded = selected.find(
    ({ injection }) => injection?.agent && injection.annotations['cortexgate/capture'] !== 'redirect',
  )?.injection;
  if (guarded && valueAt(service, ['spec', 'clusterIP']) === 'None') {
    const proxyPort = guarded.annotations['cortexgate/proxy-port'];
    notes.push(
      `It is headless, so callers reach the pod's own ports. Have them call port ${proxyPort}, the gateway's.`,
    );
  }
  return { edits, notes };
}
