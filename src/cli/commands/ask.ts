import type { Command } from 'commander';
import { Ains, Cortex } from '../../client/cortex.js';
import { type Name, requireName } from '../../core/names.js';
import { explainPosture } from '../../core/posture-meaning.js';
import type { ResolvedRecord } from '../../policy/advice.js';
import { digitFields, printGaps } from '../advice-output.js';
import { connect, connectUnsigned } from '../connect.js';
import { exitWith } from '../exit.js';
import { Keyring } from '../keyring.js';
import { asName, remoteCommand, type RemoteOptions, setAction } from '../options.js';
import { type Fields, print, printFields, printTable, show } from '../output.js';

const OUTCOMES = { admit: 'done', hold: 'held', reject: 'rejected' } as const;
const WOULD_BE = { admit: 'admitted', hold: 'held', reject: 'rejected' } as const;

/** Without a name, the query is about the signer. With a name but no available key, it is sent unsigned. */
function clientsFor(options: RemoteOptions, given?: string): { agent: Name; cortex: Cortex; ains: Ains } {
  if (given === undefined) {
    const transport = connect(options, 'caller');
    return { agent: transport.options.key.name, cortex: new Cortex(transport), ains: new Ains(transport) };
  }
  const agent = requireName(given);
  const signer = new Keyring(options).requester(agent);
  const connection = signer ? connect(options, 'caller', undefined, signer) : connectUnsigned(options);
  return { agent, cortex: new Cortex(connection), ains: new Ains(connection) };
}

function recordFields({ public_key, source, description, verifications }: ResolvedRecord): Fields {
  const verified = verifications?.map(({ channel, controls }) => `${channel}:${controls}`);
  return { 'public key': public_key, source, description: description || undefined, verified };
}

async function check(
  options: RemoteOptions & { agent?: Name; target?: Name; floor?: string },
  action: string,
): Promise<void> {
  const { agent, cortex } = clientsFor(options, options.agent);
  const response = await cortex.check(agent, action, { target: options.target, requiredPosture: options.floor });
  exitWith(OUTCOMES[response.decision]);
  show(options, response, () => {
    print(`${response.action} by ${response.agent} would be ${WOULD_BE[response.decision]}.`);
    printFields({ posture: `${response.route_posture} (${response.band})`, floor: response.required_posture });
    printGaps(response);
  });
}

async function permissions(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex } = clientsFor(options, name);
  const response = await cortex.permissions(agent);
  if (response.reason) exitWith('rejected');
  show(options, response, () => {
    const rows = Object.entries(response.details).map(([action, { decision, route_posture, gaps, needs }]) => ({
      action,
      decision,
      posture: route_posture,
      floor: response.required_posture[action],
      short: gaps.flatMap(({ digits }) => digits),
      needs,
      next: gaps.every(({ command }) => command) ? gaps[0]?.command : undefined,
    }));
    print(
      response.reason ?? `${response.agent} proves ${response.route_posture} (${response.band}) for a message.`,
      '',
    );
    printTable(rows);
    print('', `For the reasons: cortexgate check ACTION --agent ${response.agent}`);
  });
}

async function status(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex, ains } = clientsFor(options, name);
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
    print('');
    printTable(digits.map(digitFields));
    for (const [what, response] of Object.entries({ message, task })) {
      print('', `A ${what} would be ${WOULD_BE[response.decision]}.`);
      printGaps(response);
    }
  });
}

async function resolve(options: RemoteOptions & { action?: string }, name: string): Promise<void> {
  const { agent, ains } = clientsFor(options, name);
  const response = await ains.resolve(agent, { action: options.action });
  if (response.status !== 'found') exitWith('rejected');
  show(options, response, () => {
    if (response.status !== 'found') {
      print(`${agent} was not found. ${response.reason}`);
      return;
    }
    const floor = `${response.required_posture} for ${response.action}, ${response.route_posture_ok ? 'met' : 'not met'}`;
    printFields({ name: response.domain, ...recordFields(response.record), posture: response.route_posture, floor });
    printGaps(response);
  });
}

export function ask(program: Command): void {
  const queryCommand = (usage: string, description: string): Command =>
    remoteCommand(program, usage, description, 'caller', { signer: 'the agent, an operator or the name asked about' });
  const checkCommand = queryCommand(
    'check <action>',
    'ask what would be decided, and what would change it; exits 0, 3 or 4',
  )
    .option('--agent <name>', 'whom the question is about (default: the caller)', asName)
    .option('--target <name>', "the recipient (default: the gateway's agent)", asName)
    .option('--floor <posture>', "a floor to ask about, on top of the action's own");
  setAction(checkCommand, check);
  setAction(queryCommand('permissions [name]', 'list what would be decided for each action'), permissions);
  setAction(queryCommand('status [name]', "show a name's posture, digit by digit, and what its messages lack"), status);
  const resolveCommand = queryCommand('resolve <name>', "look up a name's key, and whether its route meets a floor");
  setAction(resolveCommand.option('--action <action>', 'whose floor (default: ipoll_push)'), resolve);
}
