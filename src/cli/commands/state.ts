import { resolve } from 'node:path';
import type { Snapshot } from '../../config/snapshot.js';
import { loadConfig } from '../load-config.js';
import type { CliCommand, CommonOptions } from '../options.js';
import { show } from '../output.js';

type StateOptions = CommonOptions & { state?: string };

function snapshotFor({ config, state }: StateOptions): Snapshot {
  return loadConfig(config, { state }, ['state', 'store']);
}

async function backup(options: StateOptions, given: string): Promise<void> {
  const { backUp } = await import('../../app/back-up.js');
  const folder = resolve(given);
  const takenAt = await backUp(snapshotFor(options), folder);
  show(options, { folder, taken_at: takenAt }, () => [
    `Backed up the state of ${takenAt} to ${folder}.`,
    'It has private keys and held requests, so guard it as you guard credentials.',
  ]);
}

async function accept(options: StateOptions): Promise<void> {
  const { acceptLoss } = await import('../../app/accept-loss.js');
  const { losses, retired } = await acceptLoss(snapshotFor(options));
  const lostChanges = losses.some(({ part }) => part === 'store' || part === 'backup');
  show(options, { losses, retired }, () =>
    losses.length === 0
      ? ['No loss is known, so nothing was changed.']
      : [
          ...losses.map(({ cause }) => `Accepted: ${cause}.`),
          ...(retired ? [`A new receipt chain starts. What was left of the old one is in ${retired}.`] : []),
          ...(lostChanges ? ['Lost revocations are no longer in force. Repeat them before you let callers in.'] : []),
        ],
  );
}

export function state(program: CliCommand): void {
  const stateCommand = (usage: string, description: string): CliCommand =>
    program.dataCommand(usage, description).option('--state <folder>', 'the state folder (env: CORTEXGATE_STATE)');
  stateCommand('backup <folder>', "copy the gateway's state to a new folder, even while it runs").run(backup);
  stateCommand('accept-loss', 'let the gateway go on after its state was restored, or partly lost').run(accept);
}
