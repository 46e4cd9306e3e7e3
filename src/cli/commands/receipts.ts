import { InvalidArgumentError } from 'commander';
import { parsePublicKey } from '../../proof/keys.js';
import { EVENTS } from '../../receipts/receipt.js';
import { exitWith } from '../exit.js';
import type { ListOptions } from '../list-receipts.js';
import { asCount, asName, asPastTime, type CliCommand, type CommonOptions, repeatable } from '../options.js';
import { show, warn } from '../output.js';
import { verifyReceipts } from '../read-receipts.js';
import type { SourceOptions } from '../receipt-source.js';

async function list(options: ListOptions): Promise<void> {
  const { listReceipts } = await import('../list-receipts.js');
  await listReceipts(options);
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
  offlineCommand('list', 'list, follow or export receipts, without verifying them')
    .option('--since <time>', 'from this time on: a date, or a duration ago such as 24h', asPastTime)
    .option('--until <time>', 'before this time', asPastTime)
    .option('--actor <name>', "only this actor's", asName)
    .option('--action <action>', "only this action's", (text) => text.trim().toLowerCase())
    .option('--rule <text>', 'only those of a rule whose name has this text')
    .option('--hold <id>', "only this hold's", (text) => text.trim())
    .choiceOption('--decision <decision>', 'only these', ['admit', 'hold', 'reject'])
    .choiceOption('--event <event>', 'only these', EVENTS)
    .option('--limit <n>', 'the last so many; 0 is all (default: 50, or all with --since or --format)', asCount)
    .option('--follow', 'go on to print new receipts as they are written')
    .choiceOption('--format <format>', 'export as JSON Lines or CSV', ['jsonl', 'csv'])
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
