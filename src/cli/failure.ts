import { CommanderError } from 'commander';
import { ConnectionError, GatewayError } from '../client/errors.js';
import { InputError } from '../core/input-error.js';
import { exitWith } from './exit.js';
import { printJson, warn } from './output.js';

/** Wrong usage that the parser of the command line cannot see. */
export class UsageError extends InputError {}

export function reportRejection({ status, code, reason, rejection }: GatewayError, json = false): void {
  const admitted = code === 'upstream_unreachable' || code === 'upstream_timeout';
  exitWith(admitted ? 'agentFailed' : 'rejected');
  if (json) printJson(rejection);
  warn(`${admitted ? 'admitted, but not answered' : 'rejected'} (${status} ${code}): ${reason}`);
  warn(rejection.rule && `  rule: ${rejection.rule}`);
}

/** Prints usage, input and connection errors without a stack trace. Any other error is a bug, and is rethrown. */
export function reportFailure(error: unknown): void {
  if (error instanceof CommanderError) {
    exitWith(error.exitCode === 0 ? 'done' : 'usage');
  } else if (error instanceof GatewayError) {
    reportRejection(error, process.argv.includes('--json'));
  } else if (error instanceof InputError || error instanceof ConnectionError) {
    exitWith(error instanceof UsageError ? 'usage' : 'failed');
    warn(error.message.split('\n').map((line) => `cortexgate: ${line}`));
  } else {
    throw error;
  }
}
