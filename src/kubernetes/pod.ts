import { z } from 'zod';
import { describeProblem, problemsOf } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';

const port = z.union([z.int(), z.string()]);
const named = z.looseObject({ name: z.string() });

export const handler = z.looseObject({
  httpGet: z
    .looseObject({
      port,
      host: z.string().nullish(),
      path: z.string().nullish(),
      scheme: z.string().nullish(),
      httpHeaders: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
    })
    .nullish(),
  tcpSocket: z.looseObject({ port, host: z.string().nullish() }).nullish(),
  grpc: z.looseObject({ port }).nullish(),
  timeoutSeconds: z.int().nullish(),
});

const container = named.extend({
  ports: z
    .array(
      z.looseObject({
        containerPort: z.int(),
        name: z.string().nullish(),
        protocol: z.string().nullish(),
        hostPort: z.int().nullish(),
      }),
    )
    .nullish(),
  env: z.array(named.extend({ valueFrom: z.looseObject({ secretKeyRef: named.nullish() }).nullish() })).nullish(),
  envFrom: z.array(z.looseObject({ secretRef: named.nullish() })).nullish(),
  volumeMounts: z.array(named).nullish(),
  volumeDevices: z.array(named).nullish(),
  startupProbe: handler.nullish(),
  readinessProbe: handler.nullish(),
  livenessProbe: handler.nullish(),
  lifecycle: z.looseObject({ postStart: handler.nullish(), preStop: handler.nullish() }).nullish(),
});

const projection = z.looseObject({
  secret: named.nullish(),
  serviceAccountToken: z.looseObject({ audience: z.string().nullish() }).nullish(),
});

const volume = named.extend({
  secret: z.looseObject({ secretName: z.string() }).nullish(),
  projected: z.looseObject({ sources: z.array(projection).nullish() }).nullish(),
  persistentVolumeClaim: z.looseObject({ claimName: z.string() }).nullish(),
});

export const podSchema = z.object({
  metadata: z.object({ annotations: z.record(z.string(), z.unknown()).nullish() }),
  spec: z.object({
    containers: z.array(container).min(1),
    initContainers: z.array(container).nullish(),
    volumes: z.array(volume).nullish(),
    serviceAccountName: z.string().nullish(),
    serviceAccount: z.string().nullish(),
    hostNetwork: z.boolean().nullish(),
    hostPID: z.boolean().nullish(),
    shareProcessNamespace: z.boolean().nullish(),
    os: named.nullish(),
    securityContext: z.object({ fsGroup: z.int().nullish() }).nullish(),
  }),
});

/** The fields of a pod, or of a pod template, that injection reads. */
export type Pod = z.output<typeof podSchema>;
export type Container = z.output<typeof container>;
export type Volume = z.output<typeof volume>;
export type Handler = z.output<typeof handler>;

export type Path = readonly (string | number)[];

/** One JSON Patch operation, with its path as an array instead of a JSON Pointer. */
export type Edit = { op: 'add'; path: Path; value: unknown } | { op: 'remove'; path: Path };

export const SIDECAR = 'cortexgate';
export const CAPTURE = 'cortexgate-capture';

export function parseWith<Schema extends z.ZodType>(schema: Schema, given: unknown): z.output<Schema> {
  const result = schema.safeParse(given, { reportInput: true });
  if (result.success) return result.data;
  throw new InputError(problemsOf(result.error).slice(0, 10).map(describeProblem).join('; '));
}

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce<unknown>((value, step) => (value as Record<string, unknown> | null | undefined)?.[step], root);
}

/** The pod's containers other than the gateway's, each with its path. */
export function userContainers({ spec }: Pod): { container: Container; path: Path }[] {
  return (['initContainers', 'containers'] as const).flatMap((list) =>
    (spec[list] ?? [])
      .map((container, index) => ({ container, path: ['spec', list, index] }))
      .filter(({ container }) => list === 'containers' || ![SIDECAR, CAPTURE].includes(container.name)),
  );
}

export function applyEdits<Data>(data: Data, edits: readonly Edit[]): Data {
  const copy = structuredClone(data);
  for (const edit of edits) {
    const parent = valueAt(copy, edit.path.slice(0, -1)) as object;
    const key = edit.path.at(-1) ?? '';
    if (edit.op === 'remove') Reflect.deleteProperty(parent, key);
    else if (Array.isArray(parent)) parent.splice(Number(key), 0, edit.value);
    else Reflect.set(parent, key, edit.value);
  }
  return copy;
}

export function listAt(root: unknown, path: Path): unknown[] {
  return [valueAt(root, path) ?? []].flat();
}
