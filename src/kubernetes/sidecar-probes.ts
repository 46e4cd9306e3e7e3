import type { Annotations } from './annotations.js';

/**
 * The sidecar's own probes. Beside Istio they are commands: Istio would route an HTTP probe through its proxy, which may
 * start only after the gateway has, and would refuse the kubelet one that it had not routed.
 */
export function sidecarProbes(annotations: Annotations, asCommands: boolean): Record<string, object> {
  const { 'cortexgate/admin-port': port, 'cortexgate/admin-scheme': scheme } = annotations;
  const handler = (path: string): object => {
    if (!asCommands) return { httpGet: { path, port, scheme: scheme.toUpperCase() } };
    const options = JSON.stringify({ host: '127.0.0.1', port, path, rejectUnauthorized: false });
    const script = `require('${scheme}').get(${options}, (response) => process.exit(response.statusCode === 200 ? 0 : 1))`;
    return { exec: { command: ['node', '-e', script] } };
  };
  const probe = (path: string, periodSeconds: number, failureThreshold: number): object => ({
    ...handler(path),
    periodSeconds,
    timeoutSeconds: asCommands ? 10 : 3,
    failureThreshold,
  });
  return {
    startupProbe: probe('/readyz', 1, 120),
    readinessProbe: probe(annotations['cortexgate/require-closed'] ? '/readyz/closed' : '/readyz', 5, 2),
    livenessProbe: probe('/healthz', 10, 6),
  };
}

/**
 * A native sidecar gets SIGTERM only after the agent has stopped, but this hook runs as soon as the pod begins to end.
 * The gateway then sends away callers who keep their connections open, while the agent still answers.
 */
export const SIDECAR_LIFECYCLE = { preStop: { exec: { command: ['node', '-e', "process.kill(1, 'SIGUSR2')"] } } };
