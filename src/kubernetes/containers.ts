import { ADMIN_PORT_NAME, type AgentPort } from './agent-port.js';
import type { Annotations } from './annotations.js';
import { CAPTURE, SIDECAR } from './pod.js';
import { VARIABLES } from './sidecar/environment.js';
import { CONFIG_FOLDER, STATE_FOLDER, type Storage } from './volumes.js';

/** The user and group of the image. */
export const GATEWAY_USER = 65_532;

const RESTRICTED = {
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  seccompProfile: { type: 'RuntimeDefault' },
};

/** The sidecar, without image and resources. As a restartable init container, it starts first and stops last. */
export function sidecarContainer(annotations: Annotations, agent: AgentPort, storage: Storage, probes: object): object {
  const { 'cortexgate/proxy-port': proxyPort, 'cortexgate/admin-port': adminPort } = annotations;
  const { 'cortexgate/env-secret': envSecret } = annotations;
  const probe = (path: string, periodSeconds: number, failureThreshold: number): object => ({
    httpGet: { path, port: adminPort, scheme: annotations['cortexgate/admin-scheme'].toUpperCase() },
    periodSeconds,
    timeoutSeconds: 3,
    failureThreshold,
  });
  const values = {
    CORTEXGATE_CONFIG: `${CONFIG_FOLDER}/${annotations['cortexgate/config-key']}`,
    CORTEXGATE_LISTEN: `[::]:${proxyPort}`,
    CORTEXGATE_ADMIN: `[::]:${adminPort}`,
    CORTEXGATE_UPSTREAM: `${annotations['cortexgate/scheme']}://127.0.0.1:${agent.number}`,
    CORTEXGATE_STATE: `${STATE_FOLDER}/state`,
    [VARIABLES.ephemeral]: String(!storage.durable),
    [VARIABLES.probeListen]: `[::]:${annotations['cortexgate/probe-port']}`,
    // The kubelet would expand $(NAME) in a value, and so put the sidecar's secrets in a request to the agent.
    ...(Object.keys(probes).length > 0 && { [VARIABLES.probes]: JSON.stringify(probes).replaceAll('$', '\\u0024') }),
  };
  return {
    name: SIDECAR,
    restartPolicy: 'Always',
    args: ['serve'],
    env: [
      ...Object.entries(values).map(([name, value]) => ({ name, value })),
      { name: VARIABLES.podAddresses, valueFrom: { fieldRef: { fieldPath: 'status.podIPs' } } },
    ],
    ...(envSecret && { envFrom: [{ secretRef: { name: envSecret } }] }),
    ports: [
      { name: agent.name, containerPort: proxyPort },
      { name: ADMIN_PORT_NAME, containerPort: adminPort },
    ],
    startupProbe: probe('/readyz', 1, 120),
    readinessProbe: probe('/readyz', 5, 2),
    livenessProbe: probe('/healthz', 10, 6),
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
