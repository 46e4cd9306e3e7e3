import { waitForHold } from '../../client/holds.js';
import { withQuery } from '../../client/transport.js';
import { InputError } from '../../core/input-error.js';
import type { HoldView } from '../../holds/views.js';
import { formatShown } from '../../policy/shown-text.js';
import type { HoldForReview, HoldGroups } from '../../servers/admin/endpoints/holds.js';
import { HOLD_STATUSES } from '../../store/hold.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { connect } from '../connect.js';
import { holdFields, reportHold } from '../hold-outcome.js';
import { holdTable } from '../hold-table.js';
import { asCount, asName, asSeconds, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, formatTime, show, table, warn } from '../output.js';
import { decideHolds, type HoldFilterOptions, holdPath } from './decide-holds.js';

type ListOptions = RemoteOptions & HoldFilterOptions & { status: string; limit: number; group?: true };

async function listGroups(options: ListOptions): Promise<void> {
  const { actor, action, search, status, limit } = options;
  if (status !== 'held' || (action ?? search) !== undefined)
    throw new InputError('--group counts all waiting holds, so it takes no --status, --action or --search');
  const path = withQuery('holds/groups', { actor, limit: String(Math.min(limit, 1000)) });
  const response = await callAdmin<HoldGroups>(options, 'GET', path);
  const rows = response.groups.map(({ count, holds, ...group }) => {
    return { holds: count, actor: group.actor, action: group.action, since: formatTime(holds[0]?.created_at) };
  });
  show(options, response, () => table(rows, 'No requests are waiting.'));
  if (!response.complete && !options.json) warn('These are only the oldest. Raise --limit, or give --actor.');
}

async function list(options: ListOptions): Promise<void> {
  if (options.group) return listGroups(options);
  const { actor, action, search, limit } = options;
  const status = options.status === 'all' ? undefined : options.status;
  const order = status === 'held' ? 'oldest' : 'newest';
  const found = await listAdmin<HoldView>(
    options,
    'holds',
    { status, actor, action, search, order, preview: options.json ? undefined : 'true' },
    limit + 1,
  );
  const listed = found.slice(0, limit);
  const more = found.length > limit;
  const none = status === 'held' ? 'No requests are waiting.' : `There are no ${status ? `${status} ` : ''}holds.`;
  show(options, { holds: listed, more }, () =>
    holdTable(listed, (actor ?? action ?? search) ? 'No hold matches.' : none),
  );
  if (more && !options.json)
    warn(`These are the ${order} ${limit}. Raise --limit for more, or count them with --group.`);
}

async function showOne(options: RemoteOptions, id: string): Promise<void> {
  const hold = await callAdmin<HoldForReview>(options, 'GET', holdPath(id));
  const steps = hold.steps.map(({ at, step, by, note, reason, rules }) => {
    return {
      time: formatTime(at),
      step,
      by,
      detail: by ? note : [reason, rules && `(${rules.join(', ')})`].filter(Boolean).join(' '),
    };
  });
  show(options, hold, () => [
    fieldList({
      shown: hold.shown && formatShown(hold.shown, Infinity),
      ...holdFields(hold),
      version: hold.version,
      actor: hold.actor,
      recipient: hold.recipient,
      since: formatTime(hold.created_at),
      'approved by': hold.approvals.length > 0 ? hold.approvals.map(({ by }) => by) : undefined,
      agreed: hold.agreed_by && `${hold.agreed_by.length} of ${hold.approvals_needed}`,
      'can approve': hold.status === 'held' ? hold.can_approve : undefined,
      service: hold.service,
      request: `${hold.method} ${hold.request?.target ?? hold.path}`,
      call: hold.call,
      [hold.request?.body_encoding === 'base64' ? 'body (base64)' : 'body']: hold.request?.body,
      'body is cut': hold.request?.truncated && 'the gateway kept no more of it',
    }),
    steps.length > 1 && ['', table(steps)],
  ]);
}

async function follow(options: RemoteOptions & { timeout?: number }, id: string): Promise<void> {
  reportHold(options, await waitForHold(connect(options, 'caller'), id, { timeout: options.timeout ?? 0 }));
}

export function holds(program: CliCommand): void {
  const group = program.command('holds').description('review held requests, or follow one that you sent');
  const withFilters = (command: CliCommand): CliCommand =>
    command
      .option('--actor <name>', "only this actor's", asName)
      .option('--action <action>', 'only those of this action')
      .option('--search <words>', 'only those with all these words in their values, path or body');
  const decisionCommand = (verb: 'approve' | 'reject'): CliCommand => {
    const description = `${verb} holds by id; with a filter instead, show those that match and how to confirm`;
    const command = withFilters(group.operatorCommand(`${verb} [ids...]`, description))
      .option('--confirm <code>', 'decide exactly the holds that were shown with this code')
      .option('--note <text>', 'a note, which the sender can read')
      .option('--if-version <n>', 'only if the hold is still as "holds show" showed it', asCount);
    command.run(decideHolds.bind(undefined, verb));
    return command;
  };
  withFilters(group.operatorCommand('list', 'list holds'))
    .choiceOption('--status <status>', 'which', [...HOLD_STATUSES, 'all'], 'held')
    .option('--group', 'count the waiting holds by sender and action')
    .option('--limit <n>', 'at most this many', asCount, 100)
    .run(list);
  group.operatorCommand('show <id>', 'show a hold, with its request and its steps').run(showOne);
  decisionCommand('approve').option(
    '--for <duration>',
    "also grant the missing relation or channel for this long, which releases the sender's other holds of this action",
    asSeconds,
  );
  decisionCommand('reject');
  group.callerCommand('status <id>', 'as its sender, see where a hold stands').run(follow);
  group
    .callerCommand('wait <id>', 'as its sender, wait for a hold to end')
    .option('--timeout <duration>', 'give up after this many seconds, or 15m', asSeconds, 300)
    .run(follow);
}
