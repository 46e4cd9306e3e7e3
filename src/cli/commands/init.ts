import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { type Command, Option } from 'commander';
import { keyFileBeside } from '../../client/key-location.js';
import { parseSnapshot } from '../../config/snapshot.js';
import { formatAddress, parseAddress } from '../../config/values.js';
import { causeOf, InputError } from '../../core/input-error.js';
import { familyOf, type Name, requireName } from '../../core/names.js';
import { keyPairOf, writeKeyFile } from '../../proof/key-file.js';
import { makeFolderFor } from '../files.js';
import { overridesFrom } from '../load-config.js';
import { asName, type CommonOptions, dataCommand, setAction } from '../options.js';
import { print, show } from '../output.js';
import { STARTER, type Starter, starterConfig } from '../starter-config.js';
import { PROTOCOL_STARTERS, relationFlag } from '../starter-protocols.js';

type InitOptions = CommonOptions &
  Omit<Starter, 'caller'> & { name: Name; operator: Name; caller: Name; outbound?: string };

async function initialise(options: InitOptions): Promise<void> {
  const { withLoopbackHost } = await import('../../servers/outbound/own-gateway.js');
  const { config, name, operator, listen, admin, upstream, protocol, outbound } = options;
  if (familyOf(operator) !== 'saint')
    throw new InputError("--operator: an operator's name must end in .saint or .maint");
  if (operator === name) throw new InputError('the agent cannot be its own operator: give another --operator');
  overridesFrom({ listen, admin, upstream });
  const [agentFile, operatorFile] = [keyFileBeside(config, name), keyFileBeside(config, operator)];
  if (outbound !== undefined && [name, operator].includes(options.caller))
    throw new InputError('the caller must be neither the agent nor the operator: give another --caller');
  const callerFile = keyFileBeside(config, options.caller);
  const files = [config, agentFile, operatorFile, ...(outbound === undefined ? [] : [callerFile])];
  const taken = files.find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} already exists, and init overwrites nothing`);

  const [agentPair, operatorPair] = [keyPairOf(name), keyPairOf(operator)];
  const keys = { agent: agentPair.key, operator: operatorPair.key, operatorName: operator };
  const callerPair = keyPairOf(options.caller);
  const caller =
    outbound === undefined
      ? undefined
      : {
          name: callerPair.name,
          key: callerPair.key,
          keyFile: relative(dirname(config), callerFile),
          listen: formatAddress(parseAddress(outbound)),
          gatewayUrl: withLoopbackHost(`http://${formatAddress(parseAddress(listen))}`),
        };
  const text = starterConfig({ name, upstream, listen, admin, keys, protocol, caller });
  parseSnapshot(config, text);
  makeFolderFor(config);
  makeFolderFor(agentFile, 0o700);
  const written: string[] = [];
  try {
    for (const [file, pair] of [
      [agentFile, agentPair],
      [operatorFile, operatorPair],
      ...(caller ? [[callerFile, callerPair] as const] : []),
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
    caller: caller && { name: caller.name, public_key: caller.key, key_file: callerFile },
  };
  const flag = config === './cortexgate.yaml' ? '' : ` --config ${config}`;
  show(options, summary, () => {
    print(
      `Wrote ${config}, for ${name} at ${upstream}.`,
      `Wrote ${agentFile}, the agent's key.`,
      `Wrote ${operatorFile}, the operator's key. Keep it from the agent, and keep keys/ out of version control.`,
      ...(caller ? [`Wrote ${callerFile}. Calls to http://${caller.listen}/peers/${name}/ are signed with it.`] : []),
      '',
      'Next:',
      ...(caller ? [] : [`  cortexgate actors add planner.aint ${relationFlag(protocol)}${flag}`]),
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
    .option('--operator <name>', "the operator's name", asName, requireName('root.saint'))
    .addOption(
      new Option('--protocol <protocol>', 'guard an MCP server or an A2A agent').choices(
        Object.keys(PROTOCOL_STARTERS),
      ),
    )
    .option('--outbound <host:port>', 'also sign for a client on this machine, at this loopback address')
    .option('--caller <name>', "with --outbound, that client's name", asName, requireName('assistant.aint'));
  setAction(command, initialise);
}
