import { type Command, InvalidArgumentError, Option } from 'commander';
import { parsePublicKey } from '../../proof/keys.js';
import type { Receipt } from '../../receipts/receipt.js';
import { exitWith } from '../exit.js';
import { asCount, asName, type CommonOptions, dataCommand, setAction } from '../options.js';
import { formatTime, print, printTable, show, warn } from '../output.js';
import { latestReceipts, verifyReceipts } from '../read-receipts.js';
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
  show(options, found, () => {
    const rows = found.receipts.map(
      ({ id, seq, at, event, step, decision, actor, action, posture, floor, code, hold, by }) => {
        const detail = [code, hold, by && `by ${by}`].filter(Boolean).join(' ');
        const row = {
          seq,
          time: formatTime(at),
          event,
          outcome: step ?? decision,
          actor,
          action,
          posture,
          floor,
          detail,
        };
        return severalChains ? { chain: chainOf({ id }), ...row } : row;
      },
    );
    printTable(rows, 'No receipts.');
  });
  if (found.unreadable > 0) warn(`Lines that are not receipts: ${found.unreadable}. Run: cortexgate receipts verify`);
}

async function verify(options: CommonOptions & SourceOptions & { publicKey?: string[]; head?: string }): Promise<void> {
  const { withReceipts } = await import('../receipt-source.js');
  const given = (options.publicKey ?? []).map((key) => parsePublicKey(key));
  const result = await withReceipts(options, (source) => verifyReceipts(source, given, options.head));
  exitWith(result.verified ? 'done' : 'unverified');
  show(options, result, () => {
    warn(...result.problems.map((problem) => `not verified: ${problem}`));
    if (!result.verified) return;
    for (const { chain, firstSeq, lastSeq, key, head } of result.chains.filter(({ count }) => count > 0)) {
      print(`Verified receipts ${firstSeq} to ${lastSeq} of chain ${chain}.`, `  key   ${key}`, `  head  ${head}`);
    }
    if (!result.expected_key && !result.expected_keys)
      warn("The gateway's key was not at hand, so a re-signed chain would pass. Give --public-key.");
  });
}

function asHash(text: string): string {
  if (!/^[0-9a-f]{64}$/i.test(text))
    throw new InvalidArgumentError('Give the 64 hex digits that an earlier run printed.');
  return text.toLowerCase();
}

export function receipts(program: Command): void {
  const group = program.command('receipts').description('read and check the receipt chain, offline');
  const offlineCommand = (usage: string, description: string): Command =>
    dataCommand(group, usage, description).option('--state <folder>', 'read this state folder, and no config');
  const listCommand = offlineCommand('list', 'list the latest receipts, without verifying them')
    .option('--actor <name>', "only this actor's", asName)
    .option('--action <action>', "only this action's")
    .option('--hold <id>', "only this hold's")
    .addOption(new Option('--decision <decision>', 'only these').choices(['admit', 'hold', 'reject']))
    .addOption(
      new Option('--event <event>', 'only these').choices(['decision', 'hold', 'evidence', 'endpoint', 'chain']),
    )
    .option('--limit <n>', 'at most this many; 0 is all', asCount, 50);
  setAction(listCommand, list);
  const verifyCommand = offlineCommand('verify', 'check every link and every signature')
    .option(
      '--public-key <key>',
      "the key that must have signed; repeat it for replicas (default: the state folder's, where it is readable)",
      (key: string, earlier: string[] | undefined) => [...(earlier ?? []), key],
    )
    .option('--head <hash>', 'a head noted earlier, which must still be in the chain', asHash);
  setAction(verifyCommand, verify);
}
