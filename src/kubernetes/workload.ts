import { InputError } from '../core/input-error.js';
import { type Defaults, INJECT_LABEL, optsIn } from './annotations.js';
import { type Injection, injectPod } from './pod-patch.js';
import { listAt, type Path, valueAt } from './pod.js';

/** A pod, or a pod template, within an object of any kind. */
export interface Template {
  path: Path;
  labels: unknown;
  /** Absent if it does not opt in. */
  injection?: Injection;
}

/** Every mapping and list within `value`, and `value` itself. */
function* partsOf(value: unknown, path: Path = []): Generator<[Path, object]> {
  if (typeof value !== 'object' || value === null) return;
  yield [path, value];
  for (const [key, member] of Object.entries(value))
    yield* partsOf(member, [...path, Array.isArray(value) ? Number(key) : key]);
}

/** A pod is known by its shape, so that a kind which an operator defines needs no line here. */
function isPod(part: object, path: Path): boolean {
  if (path.length === 0 ? valueAt(part, ['kind']) === 'Pod' : path.join('.') === 'spec.template') return true;
  return Array.isArray(valueAt(part, ['spec', 'containers']));
}

/** Throws an `InputError` if a pod opts in and cannot get a gateway. */
export function templatesIn(object: unknown, defaults: Defaults, namespace?: string): Template[] {
  const claimTemplates = listAt(object, ['spec', 'volumeClaimTemplates']).map((claim) =>
    valueAt(claim, ['metadata', 'name']),
  );
  const templates = [...partsOf(object)]
    .filter(([path, part]) => isPod(part, path))
    .map(([path, pod]) => ({
      path,
      labels: valueAt(pod, ['metadata', 'labels']),
      injection: optsIn(pod) ? injectPod(pod, defaults, { namespace, claimTemplates }) : undefined,
    }));
  const [first] = templates;
  if (first && !templates.some(({ injection }) => injection) && optsIn(object))
    throw new InputError(`the label ${INJECT_LABEL} belongs on the pod template, at ${first.path.join('.')}`);
  return templates;
}

/** Finds the label where an operator may copy it to the pods that it makes, such as under `podLabels`. */
export function labelOutsideTemplates(object: unknown, templates: readonly Template[]): Path | undefined {
  if (templates.some(({ injection }) => injection)) return undefined;
  const isBuiltIn = /^(?:[^./]+|[^/]+\.k8s\.io)(?:\/|$)/.test(String(valueAt(object, ['apiVersion'])));
  return [...partsOf(object)].find(([path, part]) => {
    const isOwnLabel = path.join('.') === 'metadata.labels';
    const isLabel = /labels$/i.test(String(path.at(-1))) && !/selector|matchLabels/i.test(path.join('.'));
    return isLabel && !(isOwnLabel && isBuiltIn) && valueAt(part, [INJECT_LABEL]) === 'true';
  })?.[0];
}

/** The claim that every pod of the template would use for its state. */
function sharedClaim({ pod, annotations }: Injection): string | undefined {
  const volume = pod.spec.volumes?.find(({ name }) => name === annotations['cortexgate/state-volume']);
  return annotations['cortexgate/state-claim'] ?? volume?.persistentVolumeClaim?.claimName;
}

/** Only one process can use a state folder, so every pod after the first would fail to start. */
export function replicaProblem(object: unknown, { path, injection }: Template): string | undefined {
  const claim = injection && sharedClaim(injection);
  const counts = path.flatMap((_step, depth) =>
    ['replicas', 'parallelism'].map((key) => valueAt(object, [...path.slice(0, depth), key])),
  );
  const count = counts.find((found) => typeof found === 'number' && found > 1) as number | undefined;
  if (claim === undefined || count === undefined) return undefined;
  return `${count} pods cannot share the state claim ${claim}: run one, or use a StatefulSet's claim template or a shared store`;
}

/** What is allowed, but probably not what its author wants. Each fits the 256 characters of an admission warning. */
export function warningsFor(object: unknown, { injection }: Template): string[] {
  if (!injection) return [];
  const { agent, annotations } = injection;
  const isOpen = agent && annotations['cortexgate/capture'] !== 'redirect' && !annotations['cortexgate/require-closed'];
  const kind = sharedClaim(injection) === undefined ? undefined : valueAt(object, ['kind']);
  const strategy = valueAt(object, ['spec', 'strategy']);
  const stopsFirst =
    valueAt(strategy, ['type']) === 'Recreate' ||
    /^0%?$/.test(String(valueAt(strategy, ['rollingUpdate', 'maxSurge'])));
  return [
    isOpen &&
      `Other pods may be able to call port ${agent.number} directly, round the gateway. ` +
        `Let the agent listen on 127.0.0.1 alone, and add the annotation cortexgate/require-closed: "true".`,
    annotations['cortexgate/port'] === undefined &&
      'The gateway guards no port, and only signs calls. Name the port in the annotation cortexgate/port, or say "none" there.',
    kind === 'Deployment' &&
      !stopsFirst &&
      'A rolling update will never finish, because the old pod holds the state claim. Set strategy: { type: Recreate }.',
    kind === 'DaemonSet' && 'The pod will start on one node only, because one pod at a time can use the state claim.',
  ].filter((warning) => typeof warning === 'string');
}
