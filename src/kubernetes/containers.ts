import type { Name } from '../core/names.js';
import { ADMIN_PORT_NAME, type AgentPort } from './agent-port.js';
import type { Annotations, Defaults } from './annotations.js';
import { CAPTURE, SIDECAR } from './pod.js';
import { VARIABLES } from './sidecar/environment.js';
import { CONFIG_FOLDER, IDENTITY_FOLDER, STATE_FOLDER, type Storage } from './volumes.js';

/** The user and group of the image. */
export const GATEWAY_USER = 65_532;

/** Nothing listens on this port. It lets a pod that only calls use the same config as the pods that serve. */
const NO_AGENT = 'http://127.0.0.1:1';

const RESTRICTED = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  seccompProfile: { type: 'RuntimeDefault' },
};

/** The agent's port, and those of its probes that the sidecar runs. */
export interface Guarded {
  agent: AgentPort;
  probes: object;
}

/** The pod's name in the mesh, and where it gets its documents. */
export interface PodIdentity {
  name: Name;
  injector: NonNullable<Defaults['injector']>;
}

function guardingVariables(annotations: Annotations, { agent, probes }: Guarded): Record<string, string> {
  return {
    CORTEXGATE_UPSTREAM: `${annotations['cortexgate/scheme']}://127.0.0.1:${agent.number}`,
    [VARIABLES.probeListen]: `[::]:${annotations['cortexgate/probe-port']}`,
    // The kubelet would expand $(NAME) in a value, and so put the sidecar's secrets in a request to the agent.
    ...(Object.keys(probes).length > 0 && { [VARIABLES.probes]: JSON.stringify(probes).replaceAll('$', '\\u0024') }),
    ...(annotations['cortexgate/require-closed'] && { [VARIABLES.requireClosed]: 'true' }),
  };
}

function identityVariables({ name, injector }: PodIdentity): Record<string, string> {
  return {
    CORTEXGATE_NAME: name,
    [VARIABLES.injector]: injector.url,
    [VARIABLES.injectorCa]: injector.ca,
    [VARIABLES.tokenFile]: `${IDENTITY_FOLDER}/token`,
  };
}

/**
 * The sidecar, without image, resources, probes and hook. As a restartable init container, it starts first and stops
 * last. Where there is no agent to guard, its proxy port is on loopback.
 */
export function sidecarContainer(
  annotations: Annotations,
  storage: Storage,
  guarded: Guarded | undefined,
  identity: PodIdentity | undefined,
): object {
  const { 'cortexgate/proxy-port': proxyPort, 'cortexgate/admin-port': adminPort } = annotations;
  const { 'cortexgate/env-secret': envSecret } = annotations;
  const values = {
    CORTEXGATE_CONFIG: `${CONFIG_FOLDER}/${annotations['cortexgate/config-key']}`,
    CORTEXGATE_LISTEN: `${guarded ? '[::]' : '127.0.0.1'}:${proxyPort}`,
    CORTEXGATE_ADMIN: `[::]:${adminPort}`,
    CORTEXGATE_STATE: `${STATE_FOLDER}/state`,
    [VARIABLES.ephemeral]: String(!storage.durable),
    ...(guarded ? guardingVariables(annotations, guarded) : { CORTEXGATE_UPSTREAM: NO_AGENT }),
    ...(identity && identityVariables(identity)),
  };
  return {
    name: SIDECAR,
    restartPolicy: 'Always',
    args: ['serve'],
    env: [
      ...Object.entries(values).map(([name, value]) => ({ name, value })),
      ...(guarded ? [{ name: VARIABLES.podAddresses, valueFrom: { fieldRef: { fieldPath: 'status.podIPs' } } }] : []),
    ],
    ...(envSecret && { envFrom: [{ secretRef: { name: envSecret } }] }),
    ports: [
      ...(guarded ? [{ name: guarded.agent.name, containerPort: proxyPort }] : []),
      { name: ADMIN_PORT_NAME, containerPort: adminPort },
    ],
    volumeMounts: storage.mounts,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: GATEWAY_USER,
      runAsGroup: GATEWAY_USER,
      capabilities: { drop: ['ALL'] },
      ...RESTRICTED,
    },
  };
}

/**
 * One idempotent nftables transaction, for IPv4 and IPv6. It redirects traffic for the agent's port on any address of
 * the pod to the gateway. Loopback is exempt, because the gateway reaches the agent over it.
 */
function redirectRules(agentPort: number, proxyPort: number): string {
  const table = 'inet cortexgate';
  const redirect = `fib daddr type local tcp dport ${agentPort} redirect to :${proxyPort}`;
  return [
    `add table ${table}`,
    `flush table ${table}`,
    `add chain ${table} arriving { type nat hook prerouting priority -110; }`,
    `add rule ${table} arriving ${redirect}`,
    `add chain ${table} inside { type nat hook output priority -110; }`,
    `add rule ${table} inside ip daddr 127.0.0.0/8 return`,
    `add rule ${table} inside ip6 daddr ::1 return`,
    `add rule ${table} inside ${redirect}`,
  ].join('; ');
}

export function captureContainer(annotations: Annotations, agent: AgentPort, storage: Storage): object {
  return {
    name: CAPTURE,
    command: ['nft', redirectRules(agent.number, annotations['cortexgate/proxy-port'])],
    volumeMounts: storage.mounts.filter(({ name }) => name === 'cortexgate-no-token'),
    securityContext: {
      runAsNonRoot: false,
      runAsUser: 0,
      capabilities: { drop: ['ALL'], add: ['NET_ADMIN'] },
      ...RESTRICTED,
    },
  };
}
