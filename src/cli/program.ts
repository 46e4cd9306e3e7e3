import { createRequire } from 'node:module';
import { type Command, Option } from 'commander';
import { actors } from './commands/actors.js';
import { ask } from './commands/ask.js';
import { attest } from './commands/attest.js';
import { bench } from './commands/bench.js';
import { budgets } from './commands/budgets.js';
import { claim } from './commands/claim.js';
import { claims } from './commands/claims.js';
import { connectCommand } from './commands/connect.js';
import { demo } from './commands/demo.js';
import { holds } from './commands/holds.js';
import { init } from './commands/init.js';
import { keygen } from './commands/keygen.js';
import { inject } from './commands/kubernetes/inject.js';
import { injector } from './commands/kubernetes/injector.js';
import { mailbox } from './commands/mailbox.js';
import { autonomy } from './commands/owners/autonomy.js';
import { webConsole } from './commands/owners/console.js';
import { policy } from './commands/policy.js';
import { posture } from './commands/posture.js';
import { receipts } from './commands/receipts.js';
import { relations } from './commands/relations.js';
import { reload } from './commands/reload.js';
import { request } from './commands/request.js';
import { revoke } from './commands/revoke.js';
import { rotate } from './commands/rotate.js';
import { send } from './commands/send.js';
import { serve } from './commands/serve.js';
import { snaft } from './commands/snaft.js';
import { state } from './commands/state.js';
import { tools } from './commands/tools.js';
import { EXIT_HELP } from './exit.js';
import { CliCommand } from './options.js';

/**
 * Every invocation loads all of these modules, so they import the server, the stores and the tools inside their actions.
 */
const MODULES = [
  ...[
    actors,
    ask,
    attest,
    autonomy,
    bench,
    budgets,
    claim,
    claims,
    connectCommand,
    demo,
    holds,
    init,
    inject,
    injector,
  ],
  ...[
    keygen,
    mailbox,
    policy,
    posture,
    receipts,
    relations,
    reload,
    request,
    revoke,
    rotate,
    send,
    serve,
    snaft,
    state,
  ],
  ...[tools, webConsole],
];

/** The commands by task, in the order of `--help`. */
const HELP_GROUPS = {
  'Start here:': 'init serve policy console demo',
  'Decide what waits:': 'holds tools autonomy budgets',
  'Say who may call:': 'actors relations revoke keygen rotate attest',
  'Call through a gateway:': 'connect request send pull respond',
  'Find out why:': 'check permissions receipts status posture',
  'Run it:': 'reload backup accept-loss inject injector bench',
  'With AInternet:': 'snaft resolve claim verify complete claims',
};

function groupedByTask(commands: readonly Command[]): Command[] {
  const places = Object.entries(HELP_GROUPS).flatMap(([group, names]) =>
    names.split(' ').map((name) => ({ group, name })),
  );
  const placeOf = (command: Command): number => places.findIndex(({ name }) => name === command.name());
  return commands
    .toSorted((one, other) => placeOf(one) - placeOf(other))
    .map((command) => command.helpGroup(places[placeOf(command)]?.group ?? 'Commands:'));
}

export function createProgram(): CliCommand {
  const manifest = createRequire(import.meta.url)('../../package.json') as { version: string; description: string };
  const program = new CliCommand('cortexgate')
    .description(manifest.description)
    .version(manifest.version)
    .addOption(
      new Option('-c, --config <file>', 'the config file').env('CORTEXGATE_CONFIG').default('./cortexgate.yaml'),
    )
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('afterAll', EXIT_HELP)
    .exitOverride();
  const unordered = new CliCommand().copyInheritedSettings(program);
  for (const register of MODULES) register(unordered);
  for (const command of groupedByTask(unordered.commands)) program.addCommand(command);
  return program;
}
