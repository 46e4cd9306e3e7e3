import type { CommitStore } from '../store/commit.js';
import { type FileSizes, type Loss, shrunkFiles } from '../store/loss.js';
import type { Collection, RecordReader } from '../store/records.js';
import type { Chain } from './chain.js';
import { GENESIS, type Receipt, splitSeal } from './receipt.js';
import { listSegments, segmentNamed } from './segments.js';
import { linesBackward } from './tail.js';
import { parseReceipt, verifyBatch } from './verify.js';

/** The embedded store's record of how far the chain was synced. A shared store has the receipts themselves. */
export interface ChainCheckpoint {
  chain: string;
  seq: number;
  head: string;
  /** Without the files that may be pruned. */
  files: FileSizes;
}

type EmbeddedStore = CommitStore & RecordReader;

const CHECKPOINTS: Collection<ChainCheckpoint> = { kind: 'chain_checkpoint', id: () => '', subject: () => '' };

/** Receipts with these steps are only ever written after the store has them, together with their change. */
const STEPS_OF_CHANGES = ['revoked', 'approved', 'rejected'];

export async function saveChainCheckpoint(chain: Chain, store: EmbeddedStore): Promise<void> {
  const checkpoint = chain.checkpoint();
  if (JSON.stringify(checkpoint) === JSON.stringify(await store.get(CHECKPOINTS, ''))) return;
  await chain.sync();
  await store.transaction((transaction) => transaction.put(CHECKPOINTS, checkpoint));
}

/** Reads the chain from its end back to receipt `seq`. `head` is that receipt's hash, if the files have it. */
function readBackTo(chain: Chain, seq: number): { head?: string; prunedThrough: number; lastChange?: Receipt } {
  const found: ReturnType<typeof readBackTo> = { prunedThrough: 0 };
  for (const { path } of listSegments(chain.folder, chain.id).reverse()) {
    for (const { text } of linesBackward(path)) {
      if (text.startsWith(`{"seq":${seq},`)) return { ...found, head: splitSeal(text).hash };
      const receipt = text.includes('"step":') ? parseReceipt(text) : undefined;
      if (receipt?.step === 'pruned') found.prunedThrough ||= Number(receipt.detail?.through);
      if (receipt && STEPS_OF_CHANGES.includes(receipt.step ?? '')) found.lastChange ??= receipt;
    }
  }
  return found;
}

/** Compares the chain with what the embedded store knows of it. Either may show that the other has gone back. */
export async function compareChainWithStore(chain: Chain, store: EmbeddedStore): Promise<Loss[]> {
  const checkpoint = await store.get(CHECKPOINTS, '');
  if (checkpoint && checkpoint.chain !== chain.id)
    return [
      { part: 'key', cause: `the store belongs to chain ${checkpoint.chain}, and the receipt key to ${chain.id}` },
    ];

  // A crash can keep the store's last batch out of the file, but nothing before that batch.
  const batch = verifyBatch(chain.id, (await store.lastReceipts?.()) ?? '');
  // The store is new, or was written by version 0.1.0, which kept neither.
  if (!checkpoint && !batch) return [];
  const beforeBatch = { seq: (batch?.firstSeq ?? 1) - 1, head: batch?.prev ?? GENESIS };
  const synced = checkpoint && checkpoint.seq > beforeBatch.seq ? checkpoint : beforeBatch;
  const lostReceipts = (cause: string): Loss[] => [{ part: 'receipts', cause: `in ${chain.folder}, ${cause}` }];
  if (chain.seq < synced.seq)
    return lostReceipts(`the chain ends at receipt ${chain.seq}, but the store knows of receipt ${synced.seq}`);

  const { head = synced.head, lastChange } = readBackTo(chain, synced.seq);
  if (head !== synced.head) return lostReceipts(`receipt ${synced.seq} is not the one that the store knows`);
  const shrunk = checkpoint ? shrunkFiles(chain.folder, checkpoint.files) : [];
  if (checkpoint && shrunk.length > 0) {
    const { prunedThrough } = readBackTo(chain, checkpoint.seq);
    const lost = shrunk.filter((name) => (segmentNamed(chain.folder, name)?.firstSeq ?? Infinity) > prunedThrough);
    if (lost.length > 0) return lostReceipts(`these are missing or cut short: ${lost.join(', ')}`);
  }
  if (!lastChange || lastChange.seq <= (batch?.lastSeq ?? 0)) return [];
  return [{ part: 'store', cause: `the store lacks the change in receipt ${lastChange.seq}, of ${lastChange.at}` }];
}
