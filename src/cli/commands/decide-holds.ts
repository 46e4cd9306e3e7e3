import { sha256Hex } from '../../core/hash.js';
import { InputError } from '../../core/input-error.js';
import { formatDuration } from '../../core/quantities.js';
import { isReleasedByGrant } from '../../holds/grant-scope.js';
import type { HoldView } from '../../holds/views.js';
import type { BulkResult, DecidedHold, Verb } from '../../servers/admin/endpoints/hold-decisions.js';
import { callAdmin, listAdmin } from '../admin-api.js';
import { exitWith } from '../exit.js';
import { holdTable } from '../hold-table.js';
import { UsageError } from '../failure.js';
import type { RemoteOptions } from '../options.js';
import { formatTime, type Lines, show, warn } from '../output.js';

const BATCH_SIZE = 100;

export interface HoldFilterOptions {
  actor?: string;
  action?: string;
  search?: string;
}

type Options = RemoteOptions &
  HoldFilterOptions & { note?: string; ifVersion?: number; for?: number; confirm?: string };

export const holdPath = (id: string): string => `holds/${encodeURIComponent(id)}`;
const counted = (count: number): string => `${count} ${count === 1 ? 'hold' : 'holds'}`;

function waitingHolds(options: RemoteOptions, { actor, action, search }: HoldFilterOptions): Promise<HoldView[]> {
  return listAdmin<HoldView>(options, 'holds', { status: 'held', actor, action, search, preview: 'true' });
}

function outcomeOf(hold: DecidedHold, verb: Verb): Lines {
  const { id, status, needs, agreed_by: agreed = [], approvals_needed: needed = 1, can_approve: able } = hold;
  if (status === 'released' && hold.pass)
    return `${id} is approved. If its caller has stopped waiting, it must make the same call again, by ${formatTime(hold.expires_at)}.`;
  if (status === 'rejected' && verb === 'approve')
    return [`${id} is rejected. ${hold.reason}`, hold.rule && `  rule: ${hold.rule}`];
  if (status !== 'held') return `${id} is ${status}.`;
  return [
    `${id} is approved, and still needs ${needs.join(', ')}.`,
    hold.rule && hold.reason,
    needed > 1 &&
      `${agreed.length} of ${needed} have agreed: ${agreed.join(', ')}. Who still can: ${able.join(', ') || 'nobody'}.`,
  ];
}

/** What `--for` adds to an approval. It is worked out first, because the other holds are then released at once. */
async function grantEffects(options: Options, id: string, seconds: number): Promise<string> {
  const hold = await callAdmin<HoldView>(options, 'GET', holdPath(id));
  const alike = await waitingHolds(options, { actor: hold.actor, action: hold.action });
  const others = alike.filter((other) => other.id !== id && isReleasedByGrant(hold, other)).length;
  const asks = hold.needs.includes('approval') ? ' Each request still needs an approval.' : '';
  const also = others > 0 ? ` That also releases ${others} more of its waiting holds.` : '';
  return `For ${formatDuration(seconds)}, ${hold.actor} may use ${hold.action} at ${hold.recipient}.${asks}${also}`;
}

async function decideOne(options: Options, verb: Verb, id: string): Promise<void> {
  const effects = options.for === undefined ? undefined : await grantEffects(options, id, options.for);
  const body = { note: options.note, version: options.ifVersion, for_seconds: options.for };
  const hold = await callAdmin<DecidedHold>(options, 'POST', `${holdPath(id)}/${verb}`, body);
  show(options, hold, () => [outcomeOf(hold, verb), !hold.warning && effects]);
  warn(hold.warning);
}

async function decideMany(options: Options, verb: Verb, all: { id: string; version?: number }[]): Promise<void> {
  const results: BulkResult[] = [];
  for (let start = 0; start < all.length; start += BATCH_SIZE) {
    const holds = all.slice(start, start + BATCH_SIZE).map(({ id, version }) => ({ id, version }));
    const body = { holds, note: options.note };
    const batch = await callAdmin<{ results: BulkResult[] }>(options, 'POST', `holds/${verb}`, body).catch(
      (error: unknown) => {
        warn(
          `It stopped after ${results.length} of ${counted(all.length)} or more. See the rest with cortexgate holds list.`,
        );
        throw error;
      },
    );
    results.push(...batch.results);
  }
  const left = results.filter(({ code }) => code);
  const waiting = results.filter(({ status }) => status === 'held').length;
  if (left.length > 0) exitWith('failed');
  show(options, { results }, () => [
    `${verb === 'approve' ? 'Approved' : 'Rejected'} ${counted(results.length - left.length)}.`,
    waiting > 0 && `${waiting} of them still need more, and stay held.`,
    left.map(({ id, reason }) => `${id} was left alone. ${reason}`),
  ]);
}

/** Names a list of holds, each as it is now. The count comes first, so that later arrivals can be left out. */
function confirmationOf(holds: readonly HoldView[]): string {
  return `${holds.length}-${sha256Hex(holds.map(({ id, version }) => `${id} ${version}`).join()).slice(0, 8)}`;
}

async function decideMatching(options: Options, verb: Verb): Promise<void> {
  const matching = await waitingHolds(options, options);
  if (options.confirm === undefined) {
    const confirm = matching.length > 0 ? confirmationOf(matching) : undefined;
    const next =
      `Nothing is decided yet. To ${verb} exactly ${matching.length > 1 ? `these ${matching.length} holds` : 'this hold'}, ` +
      `repeat the command with --confirm ${confirm}`;
    show(options, { holds: matching, confirm }, () => [
      holdTable(matching, 'No waiting hold matches.'),
      confirm && next,
    ]);
    return;
  }
  const shown = matching.slice(0, parseInt(options.confirm, 10));
  if (shown.length === 0 || confirmationOf(shown) !== options.confirm)
    throw new InputError(
      'nothing was decided, because these are not the holds that were shown. Run the command without --confirm to see them again',
    );
  await decideMany(options, verb, shown);
}

export async function decideHolds(verb: Verb, options: Options, given: string[]): Promise<void> {
  const ids = [...new Set(given)];
  const [first, second] = ids;
  const hasFilter = [options.actor, options.action, options.search].some((filter) => filter !== undefined);
  if (hasFilter === (first !== undefined) || (!hasFilter && options.confirm !== undefined))
    throw new UsageError(
      `give the ids of the holds to ${verb}, or else choose them with --actor, --action or --search`,
    );
  if (first !== undefined && second === undefined) return decideOne(options, verb, first);
  if ((options.for ?? options.ifVersion) !== undefined)
    throw new InputError('--for and --if-version are for one hold: give one id');
  return hasFilter
    ? decideMatching(options, verb)
    : decideMany(
        options,
        verb,
        ids.map((id) => ({ id })),
      );
}
