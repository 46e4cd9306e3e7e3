import { z } from 'zod';
import { flag, oneOf } from '../config/values.js';
import { InputError } from '../core/input-error.js';
import { quoted } from '../core/text.js';
import { parseWith, type Pod, valueAt } from './pod.js';
import { QUANTITY, QUANTITY_HINT, type Resources } from './resources.js';

export const INJECT_LABEL = 'cortexgate/inject';
const PREFIX = 'cortexgate/';

/** What a pod gets unless its annotations say otherwise. */
export interface Defaults extends Resources {
  image?: string;
  /** The cluster's minor version, such as 30 for Kubernetes 1.30. Without it, the cluster is taken to be a recent one. */
  kubeVersion?: number;
  /** Where sidecars get their identities, and the PEM authority of that server. Only an injector that attests has it. */
  injector?: { url: string; ca: string };
}

const text = z.string({ error: ({ input }) => (input === undefined ? undefined : 'must be in quotes') });
const objectName = text.regex(/^[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?$/, 'must be the name of a Kubernetes object');
const quantity = text.regex(QUANTITY, QUANTITY_HINT).optional();
const scheme = oneOf(['http', 'https']).default('http');
const sidecarPort = text
  .refine((given) => /^\d+$/.test(given) && +given >= 1024 && +given <= 65_535, 'must be from 1024 to 65535')
  .transform(Number);
const numberOrName = text
  .transform((given) => (/^\d+$/.test(given) ? Number(given) : given))
  .refine(
    (port) => (typeof port === 'number' ? port >= 1 && port <= 65_535 : /^[a-z0-9-]{1,15}$/.test(port)),
    'must be the number or name of a port',
  );

const annotationsSchema = z.strictObject({
  'cortexgate/config': objectName,
  'cortexgate/config-key': text.regex(/^\w[\w.-]*$/, 'must be a key of the ConfigMap').default('cortexgate.yaml'),
  'cortexgate/port': numberOrName.optional(),
  'cortexgate/identity': oneOf(['service-account']).optional(),
  'cortexgate/require-closed': flag.default(false),
  'cortexgate/scheme': scheme,
  'cortexgate/secret': objectName.optional(),
  'cortexgate/tls-secret': objectName.optional(),
  'cortexgate/env-secret': objectName.optional(),
  'cortexgate/state-claim': objectName.optional(),
  'cortexgate/state-volume': objectName.optional(),
  'cortexgate/capture': oneOf(['port', 'redirect']).default('port'),
  'cortexgate/image': text.regex(/^\S+$/, 'must be the name of an image').optional(),
  'cortexgate/cpu-request': quantity,
  'cortexgate/cpu-limit': quantity,
  'cortexgate/memory-request': quantity,
  'cortexgate/memory-limit': quantity,
  'cortexgate/proxy-port': sidecarPort.default(15_080),
  'cortexgate/admin-port': sidecarPort.default(15_901),
  'cortexgate/probe-port': sidecarPort.default(15_902),
  'cortexgate/admin-scheme': scheme,
});

export type Annotations = z.output<typeof annotationsSchema>;
export const ANNOTATION_NAMES = Object.keys(annotationsSchema.shape);

/** A label that is neither "true" nor "false" is refused: its author may believe that the pod is guarded. */
export function optsIn(object: unknown): boolean {
  const label = valueAt(object, ['metadata', 'labels', INJECT_LABEL]);
  if (label === undefined || label === 'false') return false;
  if (label === 'true') return true;
  const given = typeof label === 'string' ? `not ${quoted(label)}` : 'in quotes';
  throw new InputError(`the label ${INJECT_LABEL} must be "true" or "false", ${given}`);
}

/** An unknown `cortexgate/` annotation is refused, so that a misspelt one cannot silently weaken the pod. */
export function readAnnotations({ metadata }: Pod): Annotations {
  const prefixed = Object.entries(metadata.annotations ?? {}).filter(([name]) => name.startsWith(PREFIX));
  try {
    return parseWith(annotationsSchema, Object.fromEntries(prefixed));
  } catch (error) {
    throw error instanceof InputError ? new InputError(`annotation ${error.message}`) : error;
  }
}

export function resourcesOf(annotations: Annotations, defaults: Resources): Resources {
  return {
    cpuRequest: annotations['cortexgate/cpu-request'] ?? defaults.cpuRequest,
    cpuLimit: annotations['cortexgate/cpu-limit'] ?? defaults.cpuLimit,
    memoryRequest: annotations['cortexgate/memory-request'] ?? defaults.memoryRequest,
    memoryLimit: annotations['cortexgate/memory-limit'] ?? defaults.memoryLimit,
  };
}
