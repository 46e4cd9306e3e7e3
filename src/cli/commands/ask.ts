import type { Command } from 'commander';
import { Ains, Cortex } from '../../client/cortex.js';
import { type Name, requireName } from '../../core/names.js';
import { explainPosture } from '../../core/posture-meaning.js';
import type { ResolvedRecord } from '../../policy/advice-answers.js';
import { printGaps } from '../advice-output.js';
import { connectUnsigned, connect } from '../connect.js';
import { exitWith } from '../exit.js';
import { Keyring } from '../keyring.js';
import { asName, remoteCommand, type RemoteOptions, run } from '../options.js';
import { printFields, printTable, say, show } from '../output.js';

const OUTCOMES = { admit: 'done', hold: 'held', reject: 'rejected' } as const;
const WOULD_BE = { admit: 'admitted', hold: 'held', reject: 'rejected' } as const;

/** Without a name, the question is about the caller. Without any key, it goes unsigned. */
function asking(options: RemoteOptions, given?: string): { agent: Name; cortex: Cortex; ains: Ains } {
  if (given === undefined) {
    const transport = connect(options, 'caller');
    return { agent: transport.options.key.name, cortex: new Cortex(transport), ains: new Ains(transport) };
  }
  const agent = requireName(given);
  const signer = new Keyring(options).messenger(agent);
  const connection = signer ? connect(options, 'caller', undefined, signer) : connectUnsigned(options);
  return { agent, cortex: new Cortex(connection), ains: new Ains(connection) };
}

function recordFields({
  public_key,
  source,
  description,
  verifications,
}: ResolvedRecord): Parameters<typeof printFields>[0] {
  const verified = verifications?.map(({ channel, controls }) => `${channel}:${controls}`);
  return { 'public key': public_key, source, description: description || undefined, verified };
}

async function check(
  options: RemoteOptions & { agent?: Name; target?: Name; floor?: string },
  action: string,
): Promise<void> {
  const { agent, cortex } = asking(options, options.agent);
  const answer = await cortex.check(agent, action, { target: options.target, requiredPosture: options.floor });
  exitWith(OUTCOMES[answer.decision]);
  show(options, answer, () => {
    say(`${answer.action} by ${answer.agent} would be ${WOULD_BE[answer.decision]}.`);
    printFields({ posture: `${answer.route_posture} (${answer.band})`, floor: answer.required_posture });
    printGaps(answer);
  });
}

async function permissions(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex } = asking(options, name);
  const answer = await cortex.permissions(agent);
  if (answer.reason) exitWith('rejected');
  show(options, answer, () => {
    const rows = Object.entries(answer.details).map(([action, advice]) => ({ action, ...advice }));
    say(answer.reason ?? `${answer.agent} proves ${answer.route_posture} (${answer.band}) for a message.`, '');
    printTable(rows, {
      action: ({ action }) => action,
      decision: ({ decision }) => decision,
      posture: ({ route_posture }) => route_posture,
      floor: ({ action }) => answer.required_posture[action],
      short: ({ gaps }) => gaps.flatMap(({ digits }) => digits),
      needs: ({ needs }) => needs,
      next: ({ gaps }) => (gaps.every(({ command }) => command) ? gaps[0]?.command : undefined),
    });
    say('', `For the reasons: cortexgate check ACTION --agent ${answer.agent}`);
  });
}

async function status(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex, ains } = asking(options, name);
  const [resolved, message, task] = await Promise.all([
    ains.resolve(agent),
    cortex.check(agent, 'ipoll_push'),
    cortex.check(agent, 'ipoll_push_task'),
  ]);
  const { route_posture, band } = message;
  const record = resolved.status === 'found' ? resolved.record : undefined;
  const digits = explainPosture(route_posture);
  if (!record) exitWith('rejected');
  show(options, { agent, route_posture, band, digits, record, message, task }, () => {
    printFields({ name: agent, posture: `${route_posture} (${band})`, ...(record && recordFields(record)) });
    say('');
    printTable(digits, {
      digit: ({ axis, digit }) => `${axis}${digit}`,
      axis: (row) => row.name,
      meaning: ({ meaning }) => meaning,
    });
    for (const [what, answer] of Object.entries({ message, task })) {
      say('', `A ${what} would be ${WOULD_BE[answer.decision]}.`);
      printGaps(answer);
    }
  });
}

async function resolve(options: RemoteOptions & { action?: string }, name: string): Promise<void> {
  const { agent, ains } = asking(options, name);
  const answer = await ains.resolve(agent, { action: options.action });
  if (answer.status !== 'found') exitWith('rejected');
  show(options, answer, () => {
    if (answer.status !== 'found') {
      say(`${agent} was not found. ${answer.reason}`);
      return;
    }
    const floor = `${answer.required_posture} for ${answer.action}, ${answer.route_posture_ok ? 'met' : 'not met'}`;
    printFields({ name: answer.domain, ...recordFields(answer.record), posture: answer.route_posture, floor });
    printGaps(answer);
  });
}

export function ask(program: Command): void {
  const question = (usage: string, description: string): Command =>
    remoteCommand(program, usage, description, 'caller', { signer: 'the agent, an operator or the name asked about' });
  const checking = question('check <action>', 'ask what would be decided, and what would change it; exits 0, 3 or 4')
    .option('--agent <name>', 'whom the question is about (default: the caller)', asName)
    .option('--target <name>', "the recipient (default: the gateway's agent)", asName)
    .option('--floor <posture>', "a floor to ask about, on top of the action's own");
  run(checking, check);
  run(question('permissions [name]', 'list what would be decided for each action'), permissions);
  run(question('status [name]', "show a name's posture, digit by digit, and what its messages lack"), status);
  const resolving = question('resolve <name>', "look up a name's key, and whether its route meets a floor");
  run(resolving.option('--action <action>', 'whose floor (default: ipoll_push)'), resolve);
}
