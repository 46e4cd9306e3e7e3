import { createRequire } from 'node:module';
import { Option } from 'commander';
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
 * In the order of `--help`. Every invocation loads all of these modules, so they import the server, the stores and the
 * tools inside their actions.
 */
const COMMANDS = [
  demo,
  init,
  keygen,
  actors,
  serve,
  send,
  mailbox,
  request,
  connectCommand,
  ask,
  holds,
  tools,
  budgets,
  snaft,
  relations,
  attest,
  claim,
  claims,
  rotate,
  revoke,
  autonomy,
  webConsole,
  reload,
  posture,
  policy,
  receipts,
  state,
  bench,
  inject,
  injector,
];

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
  for (const register of COMMANDS) register(program);
  return program;
}
