/** Kubernetes quantities. An empty one is left unset. */
export interface Resources {
  cpuRequest: string;
  cpuLimit: string;
  memoryRequest: string;
  memoryLimit: string;
}

/** The chart's values.yaml gives the same figures, and a test keeps the two alike. */
export const SIDECAR_RESOURCES: Resources = {
  cpuRequest: '100m',
  cpuLimit: '',
  memoryRequest: '160Mi',
  memoryLimit: '512Mi',
};

export const QUANTITY = /^(?:\d+(?:\.\d+)?(?:[mkMGT]|[KMGT]i)?)?$/;
export const QUANTITY_HINT = 'must be a quantity, such as 250m or 256Mi';

/** Returns a container's `resources` field. */
export function requirementsOf({ cpuRequest, cpuLimit, memoryRequest, memoryLimit }: Resources): object {
  const pair = (cpu: string, memory: string): object => ({ ...(cpu && { cpu }), ...(memory && { memory }) });
  return { requests: pair(cpuRequest, memoryRequest), limits: pair(cpuLimit, memoryLimit) };
}
