import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { ChainSpan, ReceiptRanges } from '../../store/archive.js';
import type { Collection, RecordReader } from '../../store/records.js';
import type { NewBatch } from '../chain.js';
import type { Committer } from '../committer.js';
import { parseReceipt } from '../verify.js';
import {
  type Block,
  BLOCK_SIZE,
  blockNumberOf,
  type BlockSummary,
  bytesOf,
  cutSpan,
  newBlock,
  type Row,
  rowOf,
} from './block.js';

const CACHE_BYTES = 32 * 2 ** 20;
/** While the store cannot be written, further blocks are dropped, and later built from their receipts. */
const MAX_UNSAVED_BLOCKS = 64;
const BLOCKS_PER_TRANSACTION = 32;
const RECEIPTS_PER_READ = 1024;
/** A running replica saves its own blocks. The others look this often for what a stopped or older one has left. */
const OTHER_CHAINS_MILLISECONDS = 600_000;

const idOf = ({ chain, firstSeq }: ChainSpan): string => `${chain}-${blockNumberOf(firstSeq)}`;
const BLOCKS: Collection<BlockSummary> = { kind: 'receipt_block', id: idOf, subject: ({ chain }) => chain };
/** Kept apart from the blocks, so that a search can list them all and load only those that it needs. */
const SUMMARIES: Collection<BlockSummary> = { ...BLOCKS, kind: 'receipt_block_summary' };

function summaryOf({ chain, firstSeq, lastSeq, oldest, newest }: BlockSummary): BlockSummary {
  return { chain, firstSeq, lastSeq, oldest, newest };
}

function covers<Found extends ChainSpan>(found: Found | undefined, span: ChainSpan): found is Found {
  return found !== undefined && found.firstSeq <= span.firstSeq && found.lastSeq === span.lastSeq;
}

/**
 * The searchable fields of all receipts, in blocks. A gateway makes the blocks of its own chain as it writes, without
 * reading anything back, and saves them in the store. Any block that is missing is built from the receipts themselves.
 */
export class ReceiptIndex {
  private readonly cache = new LRUCache<string, Block>({ maxSize: CACHE_BYTES, sizeCalculation: bytesOf });
  private readonly unsaved = new Map<string, Block>();
  private readonly building = new Map<string, Promise<Block>>();
  /** The rows of the block that is being written, if this process has seen it from its start. */
  private collected: Row[] = [];
  /** A chain that lost its end reuses numbers, so until the first `save` no stored block beyond this one is believed. */
  private ownTrustedThrough: number;
  private hasNewBlocks = true;
  private otherChainsDueAt = 0;

  constructor(
    readonly ranges: ReceiptRanges,
    private readonly store: RecordReader,
    private readonly committer: Committer,
  ) {
    this.ownTrustedThrough = committer.chain.seq;
    committer.on('appended', (batch) => {
      this.collect(batch);
    });
  }

  /** Every block of every chain, each cut to the receipts that still exist. */
  async summaries(): Promise<BlockSummary[]> {
    const stored = await this.store.list(SUMMARIES);
    const saved = new Map(stored.filter((each) => this.isTrusted(each)).map((each) => [idOf(each), each]));
    const summaries: BlockSummary[] = [];
    for (const span of await this.blockSpans()) {
      const found = saved.get(idOf(span));
      const { oldest, newest } = covers(found, span) ? found : await this.block(span);
      summaries.push({ ...span, oldest, newest });
    }
    return summaries;
  }

  async block(span: ChainSpan): Promise<Block> {
    const id = idOf(span);
    const known = this.unsaved.get(id) ?? this.cache.get(id);
    if (covers(known, span)) return known;
    const block = await this.loadOrBuild(span);
    this.cache.set(id, block);
    return block;
  }

  /** Stores the blocks that are missing, and removes those of deleted receipts. It does nothing if no block is due. */
  async save(isStopped: () => boolean): Promise<void> {
    const allChains = Date.now() >= this.otherChainsDueAt;
    if (!allChains && !this.hasNewBlocks) return;
    this.hasNewBlocks = false;
    const unsavedAtStart = [...this.unsaved.keys()];
    // The summaries are read first, so that one which another replica adds meanwhile is not taken for obsolete.
    const stored = await this.store.list(SUMMARIES);
    const spans = await this.blockSpans();
    const existing = new Set(spans.map(idOf));
    const isCurrent = (summary: BlockSummary): boolean => existing.has(idOf(summary)) && this.isTrusted(summary);
    await this.remove(stored.filter((summary) => !isCurrent(summary)));
    const saved = new Map(stored.filter(isCurrent).map((summary) => [idOf(summary), summary]));
    this.ownTrustedThrough = Infinity;

    const isDue = ({ chain, lastSeq }: ChainSpan): boolean =>
      chain === this.committer.chain.id ? lastSeq % BLOCK_SIZE === 0 : allChains;
    const missing = spans.filter((span) => isDue(span) && !covers(saved.get(idOf(span)), span)).reverse();
    while (missing.length > 0 && !isStopped()) await this.put(missing.splice(0, BLOCKS_PER_TRANSACTION), isStopped);
    // Any that were not stored here have been pruned, or another replica has stored them.
    for (const id of unsavedAtStart) this.unsaved.delete(id);
    if (allChains) this.otherChainsDueAt = Date.now() + OTHER_CHAINS_MILLISECONDS;
  }

  private isTrusted({ chain, lastSeq }: ChainSpan): boolean {
    return chain !== this.committer.chain.id || lastSeq <= this.ownTrustedThrough;
  }

  private async blockSpans(): Promise<ChainSpan[]> {
    return (await this.ranges.spans()).flatMap((span) => [...cutSpan(span, BLOCK_SIZE)]);
  }

  /** Runs for every batch that is written, so it only updates memory. */
  private collect({ chain, firstSeq, receipts, at }: NewBatch): void {
    let seq = firstSeq - 1;
    for (const receipt of receipts) {
      if (this.collected.length === seq++ % BLOCK_SIZE) this.collected.push(rowOf(receipt, at));
      else this.collected.length = 0;
      if (seq % BLOCK_SIZE !== 0) continue;
      const span = { chain, firstSeq: seq - BLOCK_SIZE + 1, lastSeq: seq };
      if (this.collected.length === BLOCK_SIZE && this.unsaved.size < MAX_UNSAVED_BLOCKS)
        this.unsaved.set(idOf(span), newBlock(span, this.collected));
      this.collected = [];
      this.hasNewBlocks = true;
    }
  }

  /** Searches and `save` that want the same block at once share the work. */
  private loadOrBuild(span: ChainSpan): Promise<Block> {
    const key = `${span.chain} ${span.firstSeq} ${span.lastSeq}`;
    const load = async (): Promise<Block> => {
      const stored = this.isTrusted(span)
        ? ((await this.store.get(BLOCKS, idOf(span))) as Block | undefined)
        : undefined;
      return covers(stored, span) ? stored : this.build(span);
    };
    const block = this.building.get(key) ?? load().finally(() => this.building.delete(key));
    this.building.set(key, block);
    return block;
  }

  private async build(span: ChainSpan): Promise<Block> {
    const rows = new Array<Row>(span.lastSeq - span.firstSeq + 1).fill(rowOf({}, 0));
    for (const part of cutSpan(span, RECEIPTS_PER_READ)) {
      for (const line of await this.ranges.lines(part)) {
        const receipt = parseReceipt(line);
        if (receipt && receipt.seq >= span.firstSeq && receipt.seq <= span.lastSeq)
          rows[receipt.seq - span.firstSeq] = rowOf(receipt, Date.parse(receipt.at) || 0);
      }
      await nextTurn();
    }
    return newBlock(span, rows);
  }

  private async put(spans: readonly ChainSpan[], isStopped: () => boolean): Promise<void> {
    const blocks: Block[] = [];
    for (const span of spans) if (!isStopped()) blocks.push(await this.block(span));
    await this.committer.change(async ({ transaction }) => {
      for (const block of blocks) {
        await transaction.put(BLOCKS, block);
        await transaction.put(SUMMARIES, summaryOf(block));
      }
    });
  }

  private async remove(obsolete: BlockSummary[]): Promise<void> {
    while (obsolete.length > 0) {
      const some = obsolete.splice(0, BLOCKS_PER_TRANSACTION);
      await this.committer.change(async ({ transaction }) => {
        for (const summary of some) {
          await transaction.remove(BLOCKS, summary);
          await transaction.remove(SUMMARIES, summary);
        }
      });
    }
  }
}
