import { realpathSync } from 'node:fs';
import { relative } from 'node:path';

import type { Command } from 'commander';
import { messageOf } from '../../core/input-error.js';
import { exitWith } from '../exit.js';
import { run } from '../options.js';
import { say, warn } from '../output.js';
import { stopSignal } from '../signals.js';

/** The words that run this same program, which may not be on the PATH. */
function invocation(): string[] {
  const main = realpathSync(process.argv[1] ?? '');
  const nearby = relative(process.cwd(), main);
  return ['node', nearby.startsWith('..') ? main : nearby];
}

async function playDemo({ keep = false }: { keep?: boolean }): Promise<void> {
  const stopped = stopSignal();
  const { openStage } = await import('../../tools/demo/stage.js');
  const { playStory } = await import('../../tools/demo/story.js');
  const { suggestCommands } = await import('../../tools/demo/suggestions.js');
  const stage = await openStage({ usualPorts: keep, say });
  try {
    await playStory(stage);
    if (!keep) return;
    await suggestCommands(stage, invocation());
    await stopped;
  } catch (error) {
    exitWith('failed');
    warn(`cortexgate: the demo went wrong: ${messageOf(error)}`);
  } finally {
    await stage.close();
  }
}

export function demo(program: Command): void {
  const command = program
    .command('demo')
    .description('play a story through a real gateway and a small agent, in a temporary folder')
    .option('--keep', 'keep them running afterwards, and print commands to try');
  run(command, playDemo);
}
