import { realpathSync } from 'node:fs';
import { relative } from 'node:path';

import { messageOf } from '../../core/input-error.js';
import { exitWith } from '../exit.js';
import type { CliCommand } from '../options.js';
import { print, warn } from '../output.js';
import { stopSignal } from '../signals.js';

/** The command line that runs this program, which may not be on the PATH. */
function invocation(): string[] {
  const main = realpathSync(process.argv[1] ?? '');
  const relativePath = relative(process.cwd(), main);
  return ['node', relativePath.startsWith('..') ? main : relativePath];
}

async function runDemo({ keep = false }: { keep?: boolean }): Promise<void> {
  const stopped = stopSignal();
  const { startEnvironment } = await import('../../tools/demo/environment.js');
  const { runScenarios } = await import('../../tools/demo/run-scenarios.js');
  const { suggestCommands } = await import('../../tools/demo/suggestions.js');
  const environment = await startEnvironment(keep, print);
  try {
    await runScenarios(environment);
    if (!keep) return;
    await suggestCommands(environment, invocation());
    await stopped;
  } catch (error) {
    exitWith('failed');
    warn(`cortexgate: the demo went wrong: ${messageOf(error)}`);
  } finally {
    await environment.close();
  }
}

export function demo(program: CliCommand): void {
  program
    .command('demo')
    .description('run scenarios through a real gateway and a small agent, in a temporary folder')
    .option('--keep', 'keep them running afterwards, and print commands to try')
    .run(runDemo);
}
