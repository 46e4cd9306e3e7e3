import { existsSync, rmSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import { causeOf, InputError } from '../../core/input-error.js';
import { familyOf, type Name, requireName } from '../../core/names.js';
import { makeFolderFor } from '../files.js';
import { asName, type CommonOptions, dataCommand, run } from '../options.js';
import { say, show } from '../output.js';
import { STARTER, type Starter, starterConfig } from '../starter-config.js';

type InitOptions = CommonOptions & Starter & { name: Name; operator: Name };

async function initialise(options: InitOptions): Promise<void> {
  const { keyFileBeside } = await import('../../client/keys.js');
  const { parseSnapshot } = await import('../../config/snapshot.js');
  const { keyPairOf, writeKeyFile } = await import('../../proof/key-file.js');
  const { overridesFrom } = await import('../load-config.js');
  const { config, name, operator, listen, admin, upstream } = options;
  if (familyOf(operator) !== 'saint')
    throw new InputError("--operator: an operator's name must end in .saint or .maint");
  if (operator === name) throw new InputError('the agent cannot be its own operator: give another --operator');
  overridesFrom({ listen, admin, upstream });
  const [agentFile, operatorFile] = [keyFileBeside(config, name), keyFileBeside(config, operator)];
  const taken = [config, agentFile, operatorFile].find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} already exists, and init overwrites nothing`);

  const [agentPair, operatorPair] = [keyPairOf(name), keyPairOf(operator)];
  const keys = { agent: agentPair.key, operator: operatorPair.key, operatorName: operator };
  const text = starterConfig({ name, upstream, listen, admin, keys });
  parseSnapshot(config, text);
  makeFolderFor(config);
  makeFolderFor(agentFile, 0o700);
  const written: string[] = [];
  try {
    for (const [file, pair] of [
      [agentFile, agentPair],
      [operatorFile, operatorPair],
    ] as const) {
      writeKeyFile(file, pair);
      written.push(file);
    }
    writeFileSync(config, text, { flag: 'wx' });
  } catch (error) {
    for (const file of written) rmSync(file);
    throw error instanceof InputError ? error : new InputError(`cannot write ${config}: ${causeOf(error)}`);
  }

  const summary = {
    config,
    agent: { name, public_key: keys.agent, key_file: agentFile },
    operator: { name: operator, public_key: keys.operator, key_file: operatorFile },
  };
  const flag = config === './cortexgate.yaml' ? '' : ` --config ${config}`;
  show(options, summary, () => {
    say(
      `Wrote ${config}, for ${name} at ${upstream}.`,
      `Wrote ${agentFile}, the agent's key.`,
      `Wrote ${operatorFile}, the operator's key. Keep it from the agent, and keep keys/ out of version control.`,
      '',
      'Next:',
      `  cortexgate actors add planner.aint --relation${flag}`,
      `  cortexgate serve${flag}`,
    );
  });
}

export function init(program: Command): void {
  const command = dataCommand(program, 'init', 'write a working config, with keys for the agent and an operator')
    .option('--name <name>', "the agent's name", asName, requireName(STARTER.name))
    .option('--upstream <url>', "the agent's address", STARTER.upstream)
    .option('--listen <host:port>', 'the proxy port', STARTER.listen)
    .option('--admin <host:port>', 'the admin port', STARTER.admin)
    .option('--operator <name>', "the operator's name", asName, requireName('root.saint'));
  run(command, initialise);
}
