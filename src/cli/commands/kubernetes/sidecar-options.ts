import { InvalidArgumentError } from 'commander';
import { QUANTITY, QUANTITY_HINT, SIDECAR_RESOURCES } from '../../../kubernetes/resources.js';
import type { CliCommand } from '../../options.js';

function asQuantity(text: string): string {
  if (!QUANTITY.test(text)) throw new InvalidArgumentError(`It ${QUANTITY_HINT}.`);
  return text;
}

function asMinorVersion(text: string): number {
  const minor = Number(/^v?1\.(\d+)/.exec(text.trim())?.[1]);
  if (minor >= 29) return minor;
  throw new InvalidArgumentError('Give a version from 1.29, which is the first with native sidecars.');
}

/** Adds flags for the cluster's version, and for the sidecar's default resources, which a pod's annotations override. */
export function withSidecarOptions(command: CliCommand): CliCommand {
  const { cpuRequest, cpuLimit, memoryRequest, memoryLimit } = SIDECAR_RESOURCES;
  return command
    .option('--kube-version <version>', "the cluster's version, which is needed if it is before 1.33", asMinorVersion)
    .optionsGroup("The sidecar's resources (an empty one is left unset):")
    .option('--cpu-request <quantity>', 'CPU to reserve', asQuantity, cpuRequest)
    .option('--cpu-limit <quantity>', 'CPU at most', asQuantity, cpuLimit)
    .option('--memory-request <quantity>', 'memory to reserve', asQuantity, memoryRequest)
    .option('--memory-limit <quantity>', 'memory at most', asQuantity, memoryLimit)
    .optionsGroup('Options:');
}
