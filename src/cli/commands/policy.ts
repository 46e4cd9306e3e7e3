import type { Command } from 'commander';
import { InputError } from '../../core/input-error.js';
import { exitWith } from '../exit.js';
import { type CommonOptions, dataCommand, run } from '../options.js';
import { printJson, say, show, warn } from '../output.js';

async function validate(options: CommonOptions & { strict?: boolean }, file = options.config): Promise<void> {
  const { loadConfig } = await import('../load-config.js');
  try {
    const { hash, warnings, keys, intents, routes } = loadConfig(file);
    if (options.strict && warnings.length > 0) exitWith('failed');
    const counts = { names: keys.byName.size, actions: intents.size, routes: routes.routes.length };
    show(options, { file, valid: true, policy: hash, ...counts, warnings }, () => {
      warn(...warnings.map((warning) => `warning: ${warning}`));
      say(
        `${file} is valid: policy ${hash}, names ${counts.names}, actions ${counts.actions}, own routes ${counts.routes}.`,
      );
    });
  } catch (error) {
    if (options.json && error instanceof InputError)
      printJson({ file, valid: false, problems: error.message.split('\n') });
    throw error;
  }
}

export function policy(program: Command): void {
  const group = program.command('policy').description('try a config before it is live');
  const validating = dataCommand(group, 'validate [file]', 'check a config as "serve" would').option(
    '--strict',
    'fail on warnings too',
  );
  run(validating, validate);
}
