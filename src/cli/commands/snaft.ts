import { type Command, Option } from 'commander';
import type { Name } from '../../core/names.js';
import type { ChannelView } from '../../evidence/channels.js';
import { asList, asName, asSeconds, remoteCommand, type RemoteOptions, run } from '../options.js';
import { printFields, printTable, show, toSecond } from '../output.js';
import { callAdmin, listAdmin, reach } from '../remote.js';

type StepOptions = RemoteOptions & { party?: boolean; note?: string };

function report(options: RemoteOptions, channel: ChannelView): void {
  const { proposal_id, status, from, to, scope, intent, ttl, expires_at, accepted_by, note } = channel;
  show(options, channel, () => {
    const times = { ttl: `${ttl}s`, expires: toSecond(expires_at) };
    printFields({ proposal: proposal_id, status, from, to, scope, intent, ...times, 'accepted by': accepted_by, note });
  });
}

async function propose(
  options: RemoteOptions & { to: Name; scope?: string[]; ttl?: number; intent?: string },
): Promise<void> {
  const { to, scope, ttl, intent } = options;
  const transport = await reach(options, 'caller', to);
  report(options, await transport.call('POST', '/api/snaft/propose', { to, scope, ttl, intent }));
}

async function list(options: StepOptions & { status?: string }): Promise<void> {
  const proposals = options.party
    ? (await (await reach(options, 'caller')).call<{ proposals: ChannelView[] }>('GET', '/api/snaft/incoming'))
        .proposals
    : await listAdmin<ChannelView>(options, 'snaft', 'proposals', { status: options.status });
  show(options, { proposals }, () => {
    printTable(
      proposals,
      {
        id: ({ proposal_id }) => proposal_id,
        status: ({ status }) => status,
        from: ({ from }) => from,
        to: ({ to }) => to,
        scope: ({ scope }) => scope,
        expires: ({ expires_at }) => toSecond(expires_at),
        intent: ({ intent }) => intent,
      },
      'There are no proposals.',
    );
  });
}

function take(step: string) {
  return async (options: StepOptions, given: string): Promise<void> => {
    const [id, body] = [encodeURIComponent(given), { note: options.note }];
    const channel: ChannelView = options.party
      ? await (await reach(options, 'caller')).call('POST', `/api/snaft/${step}/${id}`, body)
      : await callAdmin(options, 'POST', `snaft/${id}/${step}`, body);
    report(options, channel);
  };
}

async function status(options: RemoteOptions, id: string): Promise<void> {
  const transport = await reach(options, 'caller');
  report(options, await transport.call('GET', `/api/snaft/status/${encodeURIComponent(id)}`));
}

const STEPS = { accept: 'accept a proposal', reject: 'reject a proposal', close: 'close a channel' };

export function snaft(program: Command): void {
  const group = program.command('snaft').description('ask for consent, and give or withdraw it');
  const proposing = remoteCommand(group, 'propose', 'propose a channel to a recipient', 'caller')
    .requiredOption('--to <name>', 'the recipient', asName)
    .option('--scope <a,b>', 'what it allows (default: execute:task)', asList)
    .option('--ttl <duration>', 'how long it is open once accepted (default: 5m)', asSeconds)
    .option('--intent <text>', 'what it is for, in words');
  run(proposing, propose);
  const listing = remoteCommand(group, 'list', 'list proposals and channels', 'operator')
    .addOption(
      new Option('--status <status>', 'only these').choices(['pending', 'open', 'rejected', 'closed', 'expired']),
    )
    .addOption(new Option('--party', 'list those that wait for the signer, on the proxy port').conflicts('status'));
  run(listing, list);
  for (const [step, description] of Object.entries(STEPS)) {
    const command = remoteCommand(group, `${step} <id>`, description, 'operator')
      .option('--party', 'act as one of its two ends, on the proxy port, and not as an operator')
      .option('--note <text>', 'a note, which both ends can read');
    run(command, take(step));
  }
  run(remoteCommand(group, 'status <id>', 'as one of its ends, see where a proposal stands', 'caller'), status);
}
