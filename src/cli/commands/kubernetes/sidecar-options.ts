import { InvalidArgumentError } from 'commander';
import { QUANTITY, QUANTITY_HINT, SIDECAR_RESOURCES } from '../../../kubernetes/resources.js';
import type { CliCommand } from '../../options.js';

function asQuantity(text: string): string {
  if (!QUANTITY.test(text)) throw new InvalidArgumentError(`It ${QUANTITY_HINT}.`);
  return text;
}

/** Adds flags for the sidecar's default resources, which a pod's annotations override. */
export function withResourceOptions(command: CliCommand): CliCommand {
  const { cpuRequest, cpuLimit, memoryRequest, memoryLimit } = SIDECAR_RESOURCES;
  return command
    .optionsGroup("The sidecar's resources (an empty one is left unset):")
    .option('--cpu-request <quantity>', 'CPU to reserve', asQuantity, cpuRequest)
    .option('--cpu-limit <quantity>', 'CPU at most', asQuantity, cpuLimit)
    .option('--memory-request <quantity>', 'memory to reserve', asQuantity, memoryRequest)
    .option('--memory-limit <quantity>', 'memory at most', asQuantity, memoryLimit)
    .optionsGroup('Options:');
}
