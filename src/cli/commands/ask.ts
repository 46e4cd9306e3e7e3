import { Ains, Cortex } from '../../client/cortex.js';
import { type Name, requireName } from '../../core/names.js';
import { explainPosture } from '../../core/posture-meaning.js';
import type { ResolvedRecord } from '../../policy/advice.js';
import { BUILT_IN_INTENTS } from '../../policy/intent.js';
import { digitTable, formatGaps } from '../advice-output.js';
import { connect, connectUnsigned } from '../connect.js';
import { exitWith } from '../exit.js';
import { readInput } from '../files.js';
import { Keyring } from '../keyring.js';
import { asName, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, type Fields, formatVerifications, show, table } from '../output.js';
import { podWarnings } from '../pod-warnings.js';

const OUTCOMES = { admit: 'done', hold: 'held', reject: 'rejected' } as const;
const WOULD_BE = { admit: 'admitted', hold: 'held', reject: 'rejected' } as const;

const isBuiltIn = (action: string): boolean => BUILT_IN_INTENTS.some((intent) => intent.action === action);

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
  const verified = formatVerifications(verifications);
  return { 'public key': public_key, source, description: description || undefined, verified };
}

async function check(
  options: RemoteOptions & { agent?: Name; target?: Name; floor?: string; args?: string; route?: string },
  action: string,
): Promise<void> {
  const { agent, cortex } = clientsFor(options, options.agent);
  const { target, floor: requiredPosture, route } = options;
  const args = options.args?.startsWith('@')
    ? new TextDecoder().decode(await readInput(options.args.slice(1)))
    : options.args;
  const response = await cortex.check(agent, action, { target, requiredPosture, args, route });
  exitWith(OUTCOMES[response.decision]);
  show(options, response, () => [
    `${response.action} by ${response.agent} would be ${WOULD_BE[response.decision]}.`,
    response.decision !== 'admit' && formatGaps(response),
    fieldList({
      rule: response.rule,
      ...(response.gaps.some(({ digits }) => digits.length > 0) && {
        posture: `${response.route_posture} (${response.band})`,
        floor: response.required_posture,
      }),
    }),
    response.may_tighten && [
      args === undefined
        ? 'These read the request, and could still tighten it. Give --args to try those that read args:'
        : 'These read its path or query, and could still tighten it:',
      response.may_tighten.map((rule) => `  ${rule}`),
    ],
  ]);
}

async function permissions(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex } = clientsFor(options, name);
  const response = await cortex.permissions(agent);
  if (response.reason) exitWith('rejected');
  show(options, response, () => {
    const details = Object.values(response.details);
    const hasRules = details.some(({ rule }) => rule);
    const ownFirst = Object.entries(response.details).sort(([one], [other]) => +isBuiltIn(one) - +isBuiltIn(other));
    const rows = ownFirst.map(([action, { decision, gaps, needs, ...rules }]) => ({
      action,
      decision: rules.may_tighten ? `${decision}*` : decision,
      needs,
      ...(hasRules && { rule: rules.rule }),
      next: gaps.every(({ command }) => command) ? gaps[0]?.command : undefined,
    }));
    const title = response.reason ?? `This is what would be decided for ${response.agent}.`;
    return [
      title,
      '',
      table(rows),
      '',
      details.some((advice) => advice.may_tighten) && '* Rules on what is asked could still tighten it.',
      `For the reasons: cortexgate check ACTION --agent ${response.agent}`,
    ];
  });
}

async function status(options: RemoteOptions, name?: string): Promise<void> {
  const { agent, cortex, ains } = clientsFor(options, name);
  const [resolved, message, task, warnings] = await Promise.all([
    ains.resolve(agent),
    cortex.check(agent, 'ipoll_push'),
    cortex.check(agent, 'ipoll_push_task'),
    podWarnings(options),
  ]);
  const { route_posture, band } = message;
  const record = resolved.status === 'found' ? resolved.record : undefined;
  const digits = explainPosture(route_posture);
  if (!record) exitWith('rejected');
  show(options, { agent, route_posture, band, digits, record, message, task, warnings }, () => [
    warnings?.map((warning) => [`Warning: ${warning}`, '']),
    [
      `A message from ${agent} would be ${WOULD_BE[message.decision]}.`,
      message.decision !== 'admit' && formatGaps(message),
    ],
    [`A task would be ${WOULD_BE[task.decision]}.`, task.decision !== 'admit' && formatGaps(task)],
    '',
    fieldList({ name: agent, ...(record && recordFields(record)), posture: `${route_posture} (${band})` }),
    '',
    digitTable(digits),
  ]);
}

async function resolve(options: RemoteOptions & { action?: string }, name: string): Promise<void> {
  const { agent, ains } = clientsFor(options, name);
  const response = await ains.resolve(agent, { action: options.action });
  if (response.status !== 'found') exitWith('rejected');
  show(options, response, () => {
    if (response.status !== 'found') return `${agent} was not found. ${response.reason}`;
    const floor = `${response.required_posture} for ${response.action}, ${response.route_posture_ok ? 'met' : 'not met'}`;
    const fields = { name: response.domain, ...recordFields(response.record), posture: response.route_posture, floor };
    return [fieldList(fields), formatGaps(response)];
  });
}

export function ask(program: CliCommand): void {
  const queryCommand = (usage: string, description: string): CliCommand =>
    program.callerCommand(usage, description, { signer: 'the agent, an operator or the name asked about' });
  queryCommand(
    'check <action>',
    'ask what would be decided on an action, or a call such as tools/call:x; exits 0, 3 or 4',
  )
    .option('--args <json>', 'the arguments, for rules to judge; @FILE or @- reads them')
    .option('--route <path>', 'the MCP or A2A route, if several have the call')
    .option('--agent <name>', 'whom the question is about (default: the caller)', asName)
    .option('--target <name>', "the recipient (default: the gateway's agent)", asName)
    .option('--floor <posture>', "a floor to ask about, on top of the action's own")
    .run(check);
  queryCommand('permissions [name]', 'list what would be decided for each action').run(permissions);
  queryCommand('status [name]', "show a name's posture, digit by digit, and what its messages lack").run(status);
  queryCommand('resolve <name>', "look up a name's key, and whether its route meets a floor")
    .option('--action <action>', 'whose floor (default: ipoll_push)')
    .run(resolve);
}
