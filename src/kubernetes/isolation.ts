import { InputError } from '../core/input-error.js';
import { quoted } from '../core/text.js';
import type { Annotations } from './annotations.js';
import { TOKEN_AUDIENCE } from './mesh/protocol.js';
import { type Pod, userContainers, type Volume } from './pod.js';
import type { Storage } from './volumes.js';

const FORBIDDEN = {
  hostNetwork: "the agent would listen on the node's own addresses",
  hostPID: "the agent could read the gateway's keys through /proc",
  shareProcessNamespace: "the agent could read the gateway's keys through /proc",
};

/** Refuses a pod in which the gateway's keys or state would be within reach of another container. */
export function requireIsolation(pod: Pod, annotations: Annotations, { mounts }: Storage): void {
  const { spec } = pod;
  if (spec.os && spec.os.name !== 'linux') throw new InputError('the gateway runs only in Linux pods');
  for (const [field, why] of Object.entries(FORBIDDEN)) {
    if (spec[field as keyof typeof FORBIDDEN]) throw new InputError(`with ${field}, ${why}`);
  }

  const secrets = (['secret', 'tls-secret', 'env-secret'] as const).map((name) => annotations[`cortexgate/${name}`]);
  const isGatewaySecret = (name: string | undefined): boolean => name !== undefined && secrets.includes(name);
  const stateVolume = spec.volumes?.find(({ name }) => name === annotations['cortexgate/state-volume']);
  const claim = annotations['cortexgate/state-claim'] ?? stateVolume?.persistentVolumeClaim?.claimName;
  const holdsGatewayData = ({ secret, projected, persistentVolumeClaim }: Volume): boolean =>
    isGatewaySecret(secret?.secretName) ||
    (projected?.sources ?? []).some(
      (source) => isGatewaySecret(source.secret?.name) || source.serviceAccountToken?.audience === TOKEN_AUDIENCE,
    ) ||
    (claim !== undefined && persistentVolumeClaim?.claimName === claim);
  const gatewayVolumes = new Set([...mounts, ...(spec.volumes ?? []).filter(holdsGatewayData)].map(({ name }) => name));

  for (const { container } of userContainers(pod)) {
    const { name, volumeMounts, volumeDevices, env, envFrom } = container;
    const mounted = [...(volumeMounts ?? []), ...(volumeDevices ?? [])].find((mount) => gatewayVolumes.has(mount.name));
    const read = [
      ...(env ?? []).map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
      ...(envFrom ?? []).map(({ secretRef }) => secretRef?.name),
    ].find(isGatewaySecret);
    const use = mounted ? `mounts the volume ${quoted(mounted.name)}` : read && `reads the Secret ${read}`;
    if (use) throw new InputError(`the container ${quoted(name)} ${use}, which must be the gateway's alone`);
  }
}
