import { callAdmin } from '../admin-api.js';
import type { CliCommand, RemoteOptions } from '../options.js';
import { show, warn } from '../output.js';

interface Reloaded {
  policy: string;
  warnings: string[];
  awaiting_restart: string[];
}

async function reloadConfig(options: RemoteOptions): Promise<void> {
  const result = await callAdmin<Reloaded>(options, 'POST', 'reload');
  show(options, result, () => `Reloaded. Policy ${result.policy} is in force.`);
  if (options.json) return;
  const { warnings, awaiting_restart: waiting } = result;
  warn(warnings.map((warning) => `warning: ${warning}`));
  if (waiting.length > 0) warn(`These change at the next start: ${waiting.join(', ')}.`);
}

export function reload(program: CliCommand): void {
  program.operatorCommand('reload', 'make a running gateway read its config now').run(reloadConfig);
}
