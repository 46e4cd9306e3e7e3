import { InvalidArgumentError } from 'commander';
import { formatShown } from '../../policy/shown-text.js';
import { parsePublicKey } from '../../proof/keys.js';
import type { Receipt } from '../../receipts/receipt.js';
import { exitWith } from '../exit.js';
import { asCount, asName, type CliCommand, type CommonOptions, repeatable } from '../options.js';
import { type Fields, formatTime, show, table, warn } from '../output.js';
import { latestReceipts, type ListedReceipt, verifyReceipts } from '../read-receipts.js';
import type { SourceOptions } from '../receipt-source.js';

const FILTERS = ['actor', 'action', 'decision', 'event', 'hold'] as const;

type ListOptions = CommonOptions & SourceOptions & Partial<Pick<Receipt, (typeof FILTERS)[number]>> & { limit: number };

async function list(options: ListOptions): Promise<void> {
  const { withReceipts } = await import('../receipt-source.js');
  const matches = (receipt: Receipt): boolean =>
    FILTERS.every((key) => receipt[key] === (options[key] ?? receipt[key]));
  const found = await withReceipts(options, (source) => latestReceipts(source, matches, options.limit || Infinity));
  const chainOf = ({ id }: { id: string }): string => id.slice(0, id.indexOf('-'));
  const severalChains = new Set(found.receipts.map(chainOf)).size > 1;
  const rowOf = (receipt: ListedReceipt): Fields => {
    const { seq, at, event, step, decision, actor, action, posture, floor, code, hold, by } = receipt;
    const { rule, reason, shown } = receipt;
    const detail = [
      receipt.service && `at ${receipt.service}`,
      code,
      hold,
      by && `by ${by}`,
      rule && `${reason ?? ''} (${rule})`.trim(),
      shown && formatShown(shown),
    ]
      .filter(Boolean)
      .join(' ');
    const row = { seq, time: formatTime(at), event, outcome: step ?? decision, actor, action, posture, floor, detail };
    return severalChains ? { chain: chainOf(receipt), ...row } : row;
  };
  show(options, found, () => table(found.receipts.map(rowOf), 'No receipts.'));
  if (found.unreadable > 0) warn(`Lines that are not receipts: ${found.unreadable}. Run: cortexgate receipts verify`);
}

async function verify(options: CommonOptions & SourceOptions & { publicKey?: string[]; head?: string }): Promise<void> {
  const { withReceipts } = await import('../receipt-source.js');
  const given = (options.publicKey ?? []).map((key) => parsePublicKey(key));
  const result = await withReceipts(options, (source) => verifyReceipts(source, given, options.head));
  exitWith(result.verified ? 'done' : 'unverified');
  const verified = result.verified ? result.chains.filter(({ count }) => count > 0) : [];
  show(options, result, () =>
    verified.map(({ chain, firstSeq, lastSeq, key, head }) => [
      `Verified receipts ${firstSeq} to ${lastSeq} of chain ${chain}.`,
      `  key   ${key}`,
      `  head  ${head}`,
    ]),
  );
  if (options.json) return;
  warn(result.problems.map((problem) => `not verified: ${problem}`));
  if (result.verified && !result.expected_key && !result.expected_keys)
    warn("The gateway's key was not at hand, so a re-signed chain would pass. Give --public-key.");
}

function asHash(text: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text))
    throw new InvalidArgumentError('Give the 64 hex digits that an earlier run printed.');
  return text.toLowerCase();
}

export function receipts(program: CliCommand): void {
  const group = program.command('receipts').description('read and check the receipt chain, offline');
  const offlineCommand = (usage: string, description: string): CliCommand =>
    group.dataCommand(usage, description).option('--state <folder>', 'read this state folder, and no config');
  offlineCommand('list', 'list the latest receipts, without verifying them')
    .option('--actor <name>', "only this actor's", asName)
    .option('--action <action>', "only this action's")
    .option('--hold <id>', "only this hold's")
    .choiceOption('--decision <decision>', 'only these', ['admit', 'hold', 'reject'])
    .choiceOption('--event <event>', 'only these', ['decision', 'hold', 'evidence', 'endpoint', 'message', 'chain'])
    .option('--limit <n>', 'at most this many; 0 is all', asCount, 50)
    .run(list);
  offlineCommand('verify', 'check every link and every signature')
    .option(
      '--public-key <key>',
      "the key that must have signed; repeat it for replicas (default: the state folder's, where it is readable)",
      repeatable,
    )
    .option('--head <hash>', 'a head noted earlier, which must still be in the chain', asHash)
    .run(verify);
}
