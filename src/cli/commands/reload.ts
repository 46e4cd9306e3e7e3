import type { Command } from 'commander';
import { callAdmin } from '../admin-api.js';
import { remoteCommand, type RemoteOptions, setAction } from '../options.js';
import { print, show, warn } from '../output.js';

interface Reloaded {
  policy: string;
  warnings: string[];
  awaiting_restart: string[];
}

async function reloadConfig(options: RemoteOptions): Promise<void> {
  const result = await callAdmin<Reloaded>(options, 'POST', 'reload');
  show(options, result, () => {
    print(`Reloaded. Policy ${result.policy} is in force.`);
    warn(...result.warnings.map((warning) => `warning: ${warning}`));
    if (result.awaiting_restart.length > 0)
      warn(`These change at the next start: ${result.awaiting_restart.join(', ')}.`);
  });
}

export function reload(program: Command): void {
  setAction(remoteCommand(program, 'reload', 'make a running gateway read its config now', 'operator'), reloadConfig);
}
