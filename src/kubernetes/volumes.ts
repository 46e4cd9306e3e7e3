import { InputError } from '../core/input-error.js';
import type { Annotations } from './annotations.js';
import { TOKEN_AUDIENCE } from './mesh/protocol.js';
import type { Pod } from './pod.js';

export const CONFIG_FOLDER = '/etc/cortexgate';
export const STATE_FOLDER = '/var/lib/cortexgate';
export const IDENTITY_FOLDER = '/var/run/secrets/cortexgate';
const TOKEN_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface Storage {
  /** To be added to the pod. */
  volumes: { name: string }[];
  mounts: { name: string; mountPath: string; readOnly?: true }[];
  /** The state outlives the pod. */
  durable: boolean;
}

/** `claimTemplates` are the volumes that a StatefulSet will add to each of its pods. */
export function storageFor({ spec }: Pod, annotations: Annotations, claimTemplates: readonly unknown[]): Storage {
  const { 'cortexgate/secret': keys, 'cortexgate/tls-secret': tls } = annotations;
  const { 'cortexgate/state-claim': claimName, 'cortexgate/state-volume': stateVolume } = annotations;
  const storage: Storage = { volumes: [], mounts: [], durable: Boolean(claimName ?? stateVolume) };
  const add = (name: string, source: object, mountPath: string): void => {
    storage.volumes.push({ name, ...source });
    storage.mounts.push({ name, mountPath, ...(mountPath !== STATE_FOLDER && { readOnly: true }) });
  };

  // Whole folders, never a subPath: the kubelet updates only those.
  const sources = [
    { configMap: { name: annotations['cortexgate/config'] } },
    ...(tls ? [{ secret: { name: tls } }] : []),
  ];
  add('cortexgate-config', { projected: { sources } }, CONFIG_FOLDER);
  if (keys) add('cortexgate-keys', { secret: { secretName: keys } }, `${CONFIG_FOLDER}/keys`);
  // The API server mounts the token in every container that has nothing at this path.
  add('cortexgate-no-token', { emptyDir: {} }, TOKEN_FOLDER);
  if (annotations['cortexgate/identity']) {
    const serviceAccountToken = { audience: TOKEN_AUDIENCE, expirationSeconds: 3600, path: 'token' };
    add('cortexgate-identity', { projected: { sources: [{ serviceAccountToken }] } }, IDENTITY_FOLDER);
  }

  if (stateVolume === undefined) {
    add('cortexgate-state', claimName ? { persistentVolumeClaim: { claimName } } : { emptyDir: {} }, STATE_FOLDER);
    return storage;
  }
  if (claimName) throw new InputError('give cortexgate/state-claim or cortexgate/state-volume, not both');
  const isClaim = spec.volumes?.some((volume) => volume.name === stateVolume && volume.persistentVolumeClaim);
  if (!isClaim && !claimTemplates.includes(stateVolume)) {
    throw new InputError(`annotation cortexgate/state-volume: the pod has no volume claim called ${stateVolume}`);
  }
  storage.mounts.push({ name: stateVolume, mountPath: STATE_FOLDER });
  return storage;
}
