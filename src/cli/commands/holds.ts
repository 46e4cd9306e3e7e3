import { waitForHold } from '../../client/holds.js';
import { shortened } from '../../core/text.js';
import type { HoldDetail, HoldView } from '../../holds/views.js';
import { formatShown } from '../../policy/shown-text.js';
import { HOLD_STATUSES } from '../../store/hold.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { connect } from '../connect.js';
import { holdFields, reportHold } from '../hold-outcome.js';
import { asCount, asName, asSeconds, type CliCommand, type RemoteOptions } from '../options.js';
import { fieldList, formatTime, show, table, warn } from '../output.js';

const pathOf = (id: string): string => `holds/${encodeURIComponent(id)}`;

async function list(options: RemoteOptions & { status: string; actor?: string; limit: number }): Promise<void> {
  const { actor, limit } = options;
  const status = options.status === 'all' ? undefined : options.status;
  const order = status === 'held' ? 'oldest' : 'newest';
  const found = await listAdmin<HoldView>(options, 'holds', { status, actor, order }, limit + 1);
  const listed = found.slice(0, limit);
  const more = found.length > limit;
  const hasCalls = listed.some(({ call }) => call);
  const hasRules = listed.some(({ rule }) => rule);
  const hasShown = listed.some(({ shown }) => shown);
  const rows = listed.map(({ id, status, actor, action, needs, call, ...hold }) => ({
    id,
    status,
    actor,
    action,
    posture: hold.route_posture,
    floor: hold.required_posture,
    needs,
    since: formatTime(hold.created_at),
    ...(hasRules && { rule: hold.rule }),
    // The last columns, so that a caller's text cannot shift the others.
    ...(hasCalls && { call: call && shortened(call, 80) }),
    ...(hasShown && { shown: hold.shown && formatShown(hold.shown) }),
  }));
  show(options, { holds: listed, more }, () => table(rows, status ? `No hold is ${status}.` : 'There are no holds.'));
  if (more && !options.json) warn(`These are the ${order} ${limit}. Raise --limit for more.`);
}

async function showOne(options: RemoteOptions, id: string): Promise<void> {
  const hold = await callAdmin<HoldDetail>(options, 'GET', pathOf(id));
  show(options, hold, () =>
    fieldList({
      shown: hold.shown && formatShown(hold.shown, Infinity),
      ...holdFields(hold),
      version: hold.version,
      actor: hold.actor,
      recipient: hold.recipient,
      since: formatTime(hold.created_at),
      'approved by': hold.approvals.length > 0 ? hold.approvals.map(({ by }) => by) : undefined,
      service: hold.service,
      request: `${hold.method} ${hold.request?.target ?? hold.path}`,
      call: hold.call,
      [hold.request?.body_encoding === 'base64' ? 'body (base64)' : 'body']: hold.request?.body,
    }),
  );
}

type DecisionOptions = RemoteOptions & { note?: string; ifVersion?: number; for?: number };

const decide = (verb: 'approve' | 'reject') => async (options: DecisionOptions, id: string) => {
  const body = { note: options.note, version: options.ifVersion, for_seconds: options.for };
  const hold = await callAdmin<HoldView>(options, 'POST', `${pathOf(id)}/${verb}`, body);
  const state = hold.status === 'held' ? `approved, and still needs ${hold.needs.join(', ')}` : hold.status;
  show(options, hold, () => [`${hold.id} is ${state}.`, hold.status === 'held' && hold.rule && hold.reason]);
};

async function follow(options: RemoteOptions & { timeout?: number }, id: string): Promise<void> {
  reportHold(options, await waitForHold(connect(options, 'caller'), id, { timeout: options.timeout ?? 0 }));
}

export function holds(program: CliCommand): void {
  const group = program.command('holds').description('review held requests, or follow one that you sent');
  const decisionCommand = (usage: string, description: string): CliCommand =>
    group
      .operatorCommand(usage, description)
      .option('--note <text>', 'a note, which the sender can read')
      .option('--if-version <n>', 'only if the hold is still as "holds show" showed it', asCount);
  group
    .operatorCommand('list', 'list holds')
    .choiceOption('--status <status>', 'which', [...HOLD_STATUSES, 'all'], 'held')
    .option('--actor <name>', "only this actor's", asName)
    .option('--limit <n>', 'at most this many', asCount, 100)
    .run(list);
  group.operatorCommand('show <id>', 'show a hold, with its request').run(showOne);
  decisionCommand('approve <id>', 'approve a hold')
    .option('--for <duration>', 'also let this actor do the same for this long', asSeconds)
    .run(decide('approve'));
  decisionCommand('reject <id>', 'reject a hold').run(decide('reject'));
  group.callerCommand('status <id>', 'as its sender, see where a hold stands').run(follow);
  group
    .callerCommand('wait <id>', 'as its sender, wait for a hold to end')
    .option('--timeout <duration>', 'give up after this many seconds, or 15m', asSeconds, 300)
    .run(follow);
}
