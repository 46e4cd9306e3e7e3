import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { Option } from 'commander';
import { keyFileBeside } from '../../client/key-location.js';
import { parseSnapshot } from '../../config/snapshot.js';
import { formatAddress, parseAddress } from '../../config/values.js';
import { causeOf, InputError } from '../../core/input-error.js';
import { familyOf, type Name, requireName } from '../../core/names.js';
import { type KeyPair, keyPairOf } from '../../proof/key-file.js';
import type { Offer } from '../../tools/mcp/server-offer.js';
import { makeFolderFor, saveKey } from '../files.js';
import { overridesFrom } from '../load-config.js';
import { asName, type CliCommand, type CommonOptions, repeatable } from '../options.js';
import { show, warn } from '../output.js';
import { clientConfig, describeClient, describeTools, folderAround } from '../starter-client.js';
import { STARTER, type Starter, starterConfig } from '../starter-config.js';
import { PROTOCOL_STARTERS, relationFlag } from '../starter-protocols.js';
import { SERVER_PATH, type ServerFlags, serverKeys, sortTools } from '../starter-server.js';

interface InitOptions extends CommonOptions, ServerFlags, Pick<Starter, 'listen' | 'admin' | 'protocol' | 'shadow'> {
  name: Name;
  operator: Name;
  caller: Name;
  upstream?: string;
  outbound?: string;
  mailbox?: boolean;
}

/** The caller's key is made only if something will sign with it. */
type Pairs = [agent: KeyPair, operator: KeyPair, caller?: KeyPair];

function checkFlags(options: InitOptions, hasServer: boolean): void {
  const { name, operator, listen, admin, upstream, protocol, mailbox, env, header } = options;
  if (familyOf(operator) !== 'saint')
    throw new InputError("--operator: an operator's name must end in .saint or .maint");
  if (operator === name) throw new InputError('the agent cannot be its own operator: give another --operator');
  overridesFrom({ listen, admin, upstream });
  if (hasServer && (upstream !== undefined || mailbox || protocol === 'a2a'))
    throw new InputError("an MCP server's command or URL cannot be given with --upstream, --mailbox or --protocol a2a");
  if (!hasServer && (env ?? header)) throw new InputError("--env and --header need an MCP server's command or URL");
}

function makePairs({ config, name, operator, caller }: InitOptions, hasCaller: boolean): Pairs {
  if (hasCaller && [name, operator].includes(caller))
    throw new InputError('the caller must be neither the agent nor the operator: give another --caller');
  const names = hasCaller ? [name, operator, caller] : [name, operator];
  const taken = [config, ...names.map((holder) => keyFileBeside(config, holder))].find((file) => existsSync(file));
  if (taken) throw new InputError(`${taken} already exists, and init overwrites nothing`);
  return names.map((holder) => keyPairOf(holder)) as Pairs;
}

/** With a protocol, a path in the URL is where the server serves it. It goes to the route, so that it is not doubled. */
function endpointOf({ upstream = STARTER.upstream, protocol }: InitOptions): Pick<Starter, 'upstream' | 'path'> {
  const url = protocol && URL.parse(upstream);
  const path = url?.pathname.replace(/\/+$/, '');
  return url && path ? { upstream: url.origin, path } : { upstream };
}

async function starterOf(options: InitOptions, [agent, operator, caller]: Pairs, words: string[]): Promise<Starter> {
  const { withLoopbackHost } = await import('../../servers/outbound/own-gateway.js');
  const { config, name, listen, admin, protocol, shadow } = options;
  const keyFileOf = (holder: Name): string => relative(dirname(config), keyFileBeside(config, holder));
  const outbound = options.outbound === undefined ? undefined : formatAddress(parseAddress(options.outbound));
  return {
    ...{ name, listen, admin, protocol, shadow, ...endpointOf(options) },
    keys: { agent: agent.key, operator: operator.key, operatorName: operator.name },
    caller: caller && {
      name: caller.name,
      key: caller.key,
      keyFile: keyFileOf(caller.name),
      listen: outbound,
      gatewayUrl: withLoopbackHost(`http://${formatAddress(parseAddress(listen))}`),
    },
    mailbox: options.mailbox ? { keyFile: keyFileOf(name), listen: outbound } : undefined,
    server: words.length > 0 ? { keys: serverKeys(words, options), tools: [] } : undefined,
  };
}

/** Reaches the server through the config as it will be written, so that `serve` reaches it too. */
async function askServer({ config, operator }: InitOptions, starter: Starter): Promise<Offer | undefined> {
  const snapshot = parseSnapshot(config, starterConfig(starter));
  makeFolderFor(config);
  const [destination] = snapshot.destinations.byRoute.values();
  if (!starter.server || !destination) return undefined;
  const { offerOf } = await import('../../tools/mcp/server-offer.js');
  const offer = await offerOf(snapshot, destination, SERVER_PATH);
  const exposing = destination.command && folderAround(keyFileBeside(config, operator), destination.command);
  if (exposing !== undefined) {
    warn(
      `warning: the server is given ${exposing}, which holds the operator's key. ` +
        `A caller that reads that key can approve its own calls. Run init in a folder outside it.`,
    );
  }
  return offer;
}

/** Writes all of the files or none. */
function writeFiles(config: string, text: string, pairs: KeyPair[]): void {
  parseSnapshot(config, text);
  const written: string[] = [];
  try {
    for (const pair of pairs) {
      saveKey(keyFileBeside(config, pair.name), pair);
      written.push(keyFileBeside(config, pair.name));
    }
    writeFileSync(config, text, { flag: 'wx' });
  } catch (error) {
    for (const file of written) rmSync(file);
    throw error instanceof InputError ? error : new InputError(`cannot write ${config}: ${causeOf(error)}`);
  }
}

function report(options: InitOptions, { caller, mailbox }: Starter, pairs: KeyPair[], offer?: Offer): void {
  const { config, name, operator, protocol, upstream = STARTER.upstream } = options;
  const fileOf = (holder: string): string => keyFileBeside(config, requireName(holder));
  const [agent, operatorKey, callerKey] = pairs.map((pair) => ({
    name: pair.name,
    public_key: pair.key,
    key_file: fileOf(pair.name),
  }));
  const client = offer && caller && clientConfig(offer, name, { ...caller, keyFile: fileOf(caller.name) });
  const tools = offer && sortTools(offer.tools);
  const flag = config === './cortexgate.yaml' ? '' : ` --config ${config}`;
  const subject = offer ? `for the MCP server as ${name}` : `for ${name} at ${upstream}`;
  show(options, { config, agent, operator: operatorKey, caller: callerKey, tools, client_config: client }, () => [
    `Wrote ${config}, ${mailbox ? `with a mailbox for ${name}` : subject}.`,
    `Wrote ${fileOf(name)}, the agent's key.${mailbox?.listen ? ` Calls to http://${mailbox.listen} are signed with it.` : ''}`,
    `Wrote ${fileOf(operator)}, the operator's key. Keep it from the agent, and keep keys/ out of version control.`,
    caller &&
      (caller.listen === undefined
        ? `Wrote ${fileOf(caller.name)}, the client's key.`
        : `Wrote ${fileOf(caller.name)}. Calls to http://${caller.listen}/peers/${name}/ are signed with it.`),
    offer && ['', describeTools(offer)],
    client && ['', describeClient(client)],
    !offer &&
      protocol === 'mcp' &&
      'A tool waits for approval unless the config names it. To have them listed, give init the URL without --upstream.',
    options.shadow && 'It is in shadow mode, and protects nothing until you set "mode: enforce".',
    '',
    'Next:',
    !caller && !options.shadow && `  cortexgate actors add planner.aint ${relationFlag(protocol)}${flag}`,
    `  cortexgate serve${flag}`,
    offer && `  cortexgate console${flag}`,
    options.shadow && [`  (send your traffic to http://${options.listen})`, `  cortexgate policy suggest${flag}`],
    mailbox && [`  cortexgate send ${name} Hello${flag}`, `  cortexgate pull${flag}`],
  ]);
}

async function initialise(options: InitOptions, words: string[]): Promise<void> {
  checkFlags(options, words.length > 0);
  // With a mailbox the outbound listener signs for the agent itself, and otherwise for a caller.
  const pairs = makePairs(options, words.length > 0 || (options.outbound !== undefined && !options.mailbox));
  const starter = await starterOf(options, pairs, words);
  const offer = await askServer(options, starter);
  const server = starter.server && { ...starter.server, tools: offer?.tools ?? [] };
  const made = pairs.filter((pair) => pair !== undefined);
  writeFiles(options.config, starterConfig({ ...starter, server }), made);
  report(options, starter, made, offer);
}

export function init(program: CliCommand): void {
  program
    .dataCommand('init', 'write a working config, with keys for the agent and an operator')
    .argument('[server...]', "an MCP server's URL, or after -- its command; the policy then lists its tools")
    .option('--name <name>', "the agent's name", asName, requireName(STARTER.name))
    .option(
      '--upstream <url>',
      `the agent's address; with --protocol, its endpoint's URL (default: ${STARTER.upstream})`,
    )
    .option('--shadow', 'start in shadow mode, which stops nothing and records the traffic')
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
    .option('--caller <name>', "with a server or --outbound, the client's name", asName, requireName('assistant.aint'))
    .option('--env <NAME[=value]>', "a variable for the server's command; NAME alone is read at each start", repeatable)
    .option('--header <header>', "a header for the server's URL, as in 'Authorization: Bearer ${TOKEN}'", repeatable)
    .run(initialise);
}
