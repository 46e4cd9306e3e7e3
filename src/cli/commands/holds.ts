import { type Command, Option } from 'commander';
import { waitForHold } from '../../client/holds.js';
import { shortened } from '../../core/text.js';
import type { HoldDetail, HoldView } from '../../holds/views.js';
import { HOLD_STATUSES } from '../../store/hold.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { connect } from '../connect.js';
import { holdFields, reportHold } from '../hold-outcome.js';
import { asCount, asName, asSeconds, remoteCommand, type RemoteOptions, setAction } from '../options.js';
import { formatTime, print, printFields, printTable, show, warn } from '../output.js';

const pathOf = (id: string): string => `holds/${encodeURIComponent(id)}`;

async function list(options: RemoteOptions & { status: string; actor?: string; limit: number }): Promise<void> {
  const { actor, limit } = options;
  const status = options.status === 'all' ? undefined : options.status;
  const order = status === 'held' ? 'oldest' : 'newest';
  const found = await listAdmin<HoldView>(options, 'holds', 'holds', { status, actor, order }, limit + 1);
  const listed = found.slice(0, limit);
  show(options, { holds: listed, more: found.length > limit }, () => {
    const hasCalls = listed.some(({ call }) => call);
    const rows = listed.map(
      ({ id, status, actor, action, route_posture, required_posture, needs, created_at, call }) => ({
        id,
        status,
        actor,
        action,
        posture: route_posture,
        floor: required_posture,
        needs,
        since: formatTime(created_at),
        // The last column, so that a caller's text cannot shift the others.
        ...(hasCalls && { call: call && shortened(call, 80) }),
      }),
    );
    printTable(rows, status ? `No hold is ${status}.` : 'There are no holds.');
    if (found.length > limit) warn(`These are the ${order} ${limit}. Raise --limit for more.`);
  });
}

async function showOne(options: RemoteOptions, id: string): Promise<void> {
  const hold = await callAdmin<HoldDetail>(options, 'GET', pathOf(id));
  show(options, hold, () => {
    printFields({
      ...holdFields(hold),
      version: hold.version,
      actor: hold.actor,
      recipient: hold.recipient,
      since: formatTime(hold.created_at),
      'approved by': hold.approvals.length > 0 ? hold.approvals.map(({ by }) => by) : undefined,
      request: `${hold.method} ${hold.request?.target ?? hold.path}`,
      call: hold.call,
      [hold.request?.body_encoding === 'base64' ? 'body (base64)' : 'body']: hold.request?.body,
    });
  });
}

function decide(verb: 'approve' | 'reject') {
  return async (
    options: RemoteOptions & { note?: string; ifVersion?: number; for?: number },
    id: string,
  ): Promise<void> => {
    const body = { note: options.note, version: options.ifVersion, for_seconds: options.for };
    const hold = await callAdmin<HoldView>(options, 'POST', `${pathOf(id)}/${verb}`, body);
    show(options, hold, () => {
      print(
        `${hold.id} is ${hold.status === 'held' ? `approved, and still needs ${hold.needs.join(', ')}` : hold.status}.`,
      );
    });
  };
}

async function follow(options: RemoteOptions & { timeout?: number }, id: string): Promise<void> {
  reportHold(options, await waitForHold(connect(options, 'caller'), id, { timeout: options.timeout ?? 0 }));
}

export function holds(program: Command): void {
  const group = program.command('holds').description('review held requests, or follow one that you sent');
  const decisionCommand = (usage: string, description: string): Command =>
    remoteCommand(group, usage, description, 'operator')
      .option('--note <text>', 'a note, which the sender can read')
      .option('--if-version <n>', 'only if the hold is still as "holds show" showed it', asCount);
  const listCommand = remoteCommand(group, 'list', 'list holds', 'operator')
    .addOption(new Option('--status <status>', 'which').choices([...HOLD_STATUSES, 'all']).default('held'))
    .option('--actor <name>', "only this actor's", asName)
    .option('--limit <n>', 'at most this many', asCount, 100);
  setAction(listCommand, list);
  setAction(remoteCommand(group, 'show <id>', 'show a hold, with its request', 'operator'), showOne);
  const approveCommand = decisionCommand('approve <id>', 'approve a hold').option(
    '--for <duration>',
    'also let this actor do the same for this long',
    asSeconds,
  );
  setAction(approveCommand, decide('approve'));
  setAction(decisionCommand('reject <id>', 'reject a hold'), decide('reject'));
  setAction(remoteCommand(group, 'status <id>', 'as its sender, see where a hold stands', 'caller'), follow);
  const waitCommand = remoteCommand(group, 'wait <id>', 'as its sender, wait for a hold to end', 'caller').option(
    '--timeout <duration>',
    'give up after this many seconds, or 15m',
    asSeconds,
    300,
  );
  setAction(waitCommand, follow);
}
