import { Option } from 'commander';
import { type Proposal, Snaft } from '../../client/snaft.js';
import type { Name } from '../../core/names.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { connect } from '../connect.js';
import { asList, asName, asSeconds, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, formatTime, show, table } from '../output.js';

const STEPS = { accept: 'accept a proposal', reject: 'reject a proposal', close: 'close a channel' };

type Step = keyof typeof STEPS;
type StepOptions = RemoteOptions & { party?: boolean; note?: string };

function report(options: RemoteOptions, proposal: Proposal): void {
  const { proposal_id, status, from, to, scope, intent, ttl, expires_at, accepted_by, note } = proposal;
  show(options, proposal, () => {
    const times = { ttl: `${ttl}s`, expires: formatTime(expires_at) };

    return fieldList({
      proposal: proposal_id,
      status,
      from,
      to,
      scope,
      intent,
      ...times,
      'accepted by': accepted_by,
      note,
    });
  });
}

async function propose(
  options: RemoteOptions & { to: Name; scope?: string[]; ttl?: number; intent?: string },
): Promise<void> {
  report(options, await new Snaft(connect(options, 'caller', options.to)).propose(options.to, options));
}

async function list(options: StepOptions & { status?: string }): Promise<void> {
  const proposals = options.party
    ? await new Snaft(connect(options, 'caller')).incoming()
    : await listAdmin<Proposal>(options, 'snaft', { status: options.status });
  show(options, { proposals }, () => {
    const rows = proposals.map(({ proposal_id, status, from, to, scope, expires_at, intent }) => {
      return { id: proposal_id, status, from, to, scope, expires: formatTime(expires_at), intent };
    });

    return table(rows, 'There are no proposals.');
  });
}

async function takeStep(step: Step, options: StepOptions, id: string): Promise<void> {
  const { party, note } = options;
  const proposal = party
    ? await new Snaft(connect(options, 'caller'))[step](id, note)
    : await callAdmin<Proposal>(options, 'POST', `snaft/${encodeURIComponent(id)}/${step}`, { note });
  report(options, proposal);
}

async function status(options: RemoteOptions, id: string): Promise<void> {
  report(options, await new Snaft(connect(options, 'caller')).status(id));
}

export function snaft(program: CliCommand): void {
  const group = program.command('snaft').description('ask for consent, and give or withdraw it');
  group
    .callerCommand('propose', 'propose a channel to a recipient')
    .requiredOption('--to <name>', 'the recipient', asName)
    .option('--scope <a,b>', 'what it allows (default: execute:task)', asList)
    .option('--ttl <duration>', 'how long it is open once accepted (default: 5m)', asSeconds)
    .option('--intent <text>', 'what it is for, in words')
    .run(propose);
  group
    .operatorCommand('list', 'list proposals and channels')
    .choiceOption('--status <status>', 'only these', ['pending', 'open', 'rejected', 'closed', 'expired'])
    .addOption(new Option('--party', 'list those that wait for the signer, on the proxy port').conflicts('status'))
    .run(list);
  for (const [step, description] of Object.entries(STEPS)) {
    group
      .operatorCommand(`${step} <id>`, description)
      .option('--party', 'act as one of its two ends, on the proxy port, and not as an operator')
      .option('--note <text>', 'a note, which both ends can read')
      .run((options: StepOptions, id: string) => takeStep(step as Step, options, id));
  }
  group.callerCommand('status <id>', 'as one of its ends, see where a proposal stands').run(status);
}
