import { isIP } from 'node:net';
import { z } from 'zod';
import { address, baseUrl, flag } from '../../config/values.js';
import { isJson, parseJson } from '../../core/text.js';
import { parseWith } from '../pod.js';

/** The environment variables that injection sets on the sidecar. */
export const VARIABLES = {
  podAddresses: 'CORTEXGATE_POD_IPS',
  ephemeral: 'CORTEXGATE_STATE_EPHEMERAL',
  probes: 'CORTEXGATE_PROBES',
  probeListen: 'CORTEXGATE_PROBE_LISTEN',
  requireClosed: 'CORTEXGATE_REQUIRE_CLOSED',
  injector: 'CORTEXGATE_INJECTOR_URL',
  injectorCa: 'CORTEXGATE_INJECTOR_CA',
  tokenFile: 'CORTEXGATE_TOKEN_FILE',
} as const;

const relayedProbe = z.object({
  seconds: z.int().positive(),
  /** Without this, the probe only connects. */
  http: z
    .object({ path: z.string(), tls: z.boolean(), headers: z.array(z.object({ name: z.string(), value: z.string() })) })
    .optional(),
});

export type RelayedProbe = z.output<typeof relayedProbe>;

const environmentSchema = z.object({
  [VARIABLES.podAddresses]: z
    .string()
    .default('')
    .transform((list) => list.split(',').filter(Boolean))
    .refine((list) => list.every((item) => isIP(item) !== 0), 'must be IP addresses with commas between them'),
  [VARIABLES.ephemeral]: flag.default(false),
  [VARIABLES.probes]: z
    .string()
    .refine(isJson, 'must be JSON')
    .transform(parseJson)
    .pipe(z.record(z.string(), relayedProbe))
    .optional(),
  [VARIABLES.probeListen]: address.prefault('127.0.0.1:15902'),
  [VARIABLES.requireClosed]: flag.default(false),
  [VARIABLES.injector]: baseUrl.optional(),
  [VARIABLES.injectorCa]: z.string().default(''),
  [VARIABLES.tokenFile]: z.string().default(''),
});

export type PodEnvironment = z.output<typeof environmentSchema>;

/** Outside a pod none of the variables is set, and the defaults start no sidecar task. */
export function readPodEnvironment(environment: NodeJS.ProcessEnv): PodEnvironment {
  return parseWith(environmentSchema, { ...environment });
}
