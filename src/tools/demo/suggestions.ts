import type { HoldState } from '../../client/holds.js';
import { serviceUrl } from './assistant-scenarios.js';
import type { DemoEnvironment } from './environment.js';
import { expectSame, push } from './steps.js';

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/**
 * Prints commands to try. It first creates one more hold, so that they can name a real id. `program` is the command
 * line that runs cortexgate.
 */
export async function suggestCommands(demo: DemoEnvironment, program: string[]): Promise<void> {
  const outcome = await push(demo, 'stranger', 'PUSH', 'It is me again.');
  expectSame('the decision', outcome.decision, 'hold');
  const { id } = outcome.body as HoldState;
  const command = (words: string): string =>
    `  ${program.map(shellWord).join(' ')} ${words} -c ${shellWord(demo.configFile)}`;
  demo.print(
    '',
    'The gateway is still running, and its inbox holds a refund, a payment and a new message from stranger.aint.',
    'In a second terminal, in this folder:',
    '',
    command('console'),
    command('budgets'),
    command(`check refund --agent worker.aint --args '{"amount":10}'`),
    command('autonomy show'),
    command('send worker.aint Hello --as planner'),
    command('holds list'),
    command(`holds show ${id}`),
    command(`holds approve ${id}`),
    command('autonomy override ops.aint draft_external act_and_report --as ops'),
    command('autonomy feed ops.aint'),
    command('request /api/ipoll/pull/worker.aint --as worker'),
    command('receipts list'),
    command('receipts verify'),
    `  curl ${shellWord(`${demo.gateway.url}/api/cortex/check?agent=auditor.saint&action=ipoll_push`)}`,
    `  curl ${serviceUrl(demo)}/refunds -d '{"order":"A-1004","amount":9000}'`,
    `  curl -i ${demo.gateway.url}/api/ipoll/pull/worker.aint`,
    `  curl ${demo.gateway.adminUrl}/metrics`,
    '',
    'Ctrl-C stops it and removes its folder.',
  );
}
