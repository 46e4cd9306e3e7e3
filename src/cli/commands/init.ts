import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { Option } from 'commander';
import { keyFileBeside } from '../../client/key-location.js';
import { parseSnapshot } from '../../config/snapshot.js';
import { formatAddress, parseAddress } from '../../config/values.js';
import { causeOf, InputError } from '../../core/input-error.js';
import { familyOf, type Name, requireName } from '../../core/names.js';
import { keyPairOf } from '../../proof/key-file.js';
import { makeFolderFor, saveKey } from '../files.js';
import { overridesFrom } from '../load-config.js';
import { asName, type CliCommand, type CommonOptions } from '../options.js';
import { show } from '../output.js';
import { STARTER, type Starter, starterConfig } from '../starter-config.js';
import { PROTOCOL_STARTERS, relationFlag } from '../starter-protocols.js';

type InitOptions = CommonOptions &
  Omit<Starter, 'caller' | 'path' | 'mailbox'> & {
    name: Name;
    operator: Name;
    caller: Name;
    outbound?: string;
    mailbox?: boolean;
  };

/** With a protocol, a path in the URL is where the server serves it. It goes to the route, so that it is not doubled. */
function endpointOf({ upstream, protocol }: InitOptions): Pick<Starter, 'upstream' | 'path'> {
  const url = protocol && URL.parse(upstream);
  const path = url?.pathname.replace(/\/+$/, '');
  return url && path ? { upstream: url.origin, path } : { upstream };
}

async function initialise(options: InitOptions): Promise<void> {
  const { withLoopbackHost } = await import('../../servers/outbound/own-gateway.js');
  const { config, name, operator, listen, admin, upstream, protocol } = options;
  // With a mailbox the outbound listener signs for the agent itself, and otherwise for a caller.
  const [forAgent, outbound] = options.mailbox ? [options.outbound] : [undefined, options.outbound];
  if (familyOf(operator) !== 'saint')
    throw new InputError("--operator: an operator's name must end in .saint or .maint");
  if (operator === name) throw new InputError('the agent cannot be its own operator: give another --operator');
  overridesFrom({ listen, admin, upstream });
  if (outbound !== undefined && [name, operator].includes(options.caller))
    throw new InputError('the caller must be neither the agent nor the operator: give another --caller');
  const fileOf = (holder: Name): string => keyFileBeside(config, holder);
  const [agentPair, operatorPair, callerPair] = [keyPairOf(name), keyPairOf(operator), keyPairOf(options.caller)];
  const pairs = outbound === undefined ? [agentPair, operatorPair] : [agentPair, operatorPair, callerPair];
  const taken = [config, ...pairs.map((pair) => fileOf(pair.name))].find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} already exists, and init overwrites nothing`);

  const keys = { agent: agentPair.key, operator: operatorPair.key, operatorName: operator };
  const caller =
    outbound === undefined
      ? undefined
      : {
          name: callerPair.name,
          key: callerPair.key,
          keyFile: relative(dirname(config), fileOf(callerPair.name)),
          listen: formatAddress(parseAddress(outbound)),
          gatewayUrl: withLoopbackHost(`http://${formatAddress(parseAddress(listen))}`),
        };
  const mailbox = options.mailbox
    ? {
        keyFile: relative(dirname(config), fileOf(name)),
        listen: forAgent === undefined ? undefined : formatAddress(parseAddress(forAgent)),
      }
    : undefined;
  const text = starterConfig({ name, ...endpointOf(options), listen, admin, keys, protocol, caller, mailbox });
  parseSnapshot(config, text);
  makeFolderFor(config);
  const written: string[] = [];
  try {
    for (const pair of pairs) {
      saveKey(fileOf(pair.name), pair);
      written.push(fileOf(pair.name));
    }
    writeFileSync(config, text, { flag: 'wx' });
  } catch (error) {
    for (const file of written) rmSync(file);
    throw error instanceof InputError ? error : new InputError(`cannot write ${config}: ${causeOf(error)}`);
  }

  const [agent, operatorKey, callerKey] = pairs.map(({ name, key }) => ({
    name,
    public_key: key,
    key_file: fileOf(name),
  }));
  const flag = config === './cortexgate.yaml' ? '' : ` --config ${config}`;
  show(options, { config, agent, operator: operatorKey, caller: callerKey }, () => [
    `Wrote ${config}, ${mailbox ? `with a mailbox for ${name}` : `for ${name} at ${upstream}`}.`,
    `Wrote ${fileOf(name)}, the agent's key.${mailbox?.listen ? ` Calls to http://${mailbox.listen} are signed with it.` : ''}`,
    `Wrote ${fileOf(operator)}, the operator's key. Keep it from the agent, and keep keys/ out of version control.`,
    caller && `Wrote ${fileOf(caller.name)}. Calls to http://${caller.listen}/peers/${name}/ are signed with it.`,
    '',
    'Next:',
    !caller && `  cortexgate actors add planner.aint ${relationFlag(protocol)}${flag}`,
    `  cortexgate serve${flag}`,
    mailbox && [`  cortexgate send ${name} Hello${flag}`, `  cortexgate pull${flag}`],
  ]);
}

export function init(program: CliCommand): void {
  program
    .dataCommand('init', 'write a working config, with keys for the agent and an operator')
    .option('--name <name>', "the agent's name", asName, requireName(STARTER.name))
    .option('--upstream <url>', "the agent's address; with --protocol, its endpoint's URL", STARTER.upstream)
    .option('--listen <host:port>', 'the proxy port', STARTER.listen)
    .option('--admin <host:port>', 'the admin port', STARTER.admin)
    .option('--operator <name>', "the operator's name", asName, requireName('root.saint'))
    .choiceOption('--protocol <protocol>', 'guard an MCP server or an A2A agent', Object.keys(PROTOCOL_STARTERS))
    .addOption(
      new Option('--mailbox', 'keep I-Poll messages for an agent that pulls them').conflicts([
        'upstream',
        'protocol',
        'caller',
      ]),
    )
    .option(
      '--outbound <host:port>',
      'also sign for a client on this machine, or with --mailbox for the agent, at this loopback address',
    )
    .option('--caller <name>', "with --outbound, that client's name", asName, requireName('assistant.aint'))
    .run(initialise);
}
