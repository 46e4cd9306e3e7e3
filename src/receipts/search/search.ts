import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ChainSpan } from '../../store/archive.js';
import { type ListedReceipt, listed } from '../listed.js';
import { seqOf } from '../receipt.js';
import { parseReceipt } from '../verify.js';
import { type BlockSummary, type Row, rowAt, rowOf } from './block.js';
import { type CompiledFilter, compileFilter, type ReceiptFilter } from './filter.js';
import type { ReceiptIndex } from './receipt-index.js';

/** A search lets waiting requests run after this much work. */
const SLICE_MILLISECONDS = 10;
/** Receipts that are no further apart than this are fetched in one read, with those between them. */
const MAX_GAP = 8;
/** Loading several overlaps the waits for a shared store, and leaves most of its connections to requests. */
const BLOCKS_AT_ONCE = 3;

/** A receipt's place in the one order of all chains. */
export interface Position {
  at: number;
  chain: string;
  seq: number;
}

export interface PageRequest {
  after?: Position;
  limit: number;
  order: 'newest' | 'oldest';
}

export function formatPosition({ at, chain, seq }: Position): string {
  return `${at}-${chain}-${seq}`;
}

export function parsePosition(text: string): Position | undefined {
  const [, at, chain, seq] = /^(\d{1,15})-([\da-f]{16})-(\d{1,15})$/.exec(text) ?? [];
  return chain === undefined ? undefined : { at: Number(at), chain, seq: Number(seq) };
}

function compare(one: Position, other: Position): number {
  return one.at - other.at || Number(one.chain > other.chain) - Number(one.chain < other.chain) || one.seq - other.seq;
}

function spansAround(positions: readonly Position[]): ChainSpan[] {
  const spans: ChainSpan[] = [];
  for (const { chain, seq } of positions.toSorted((one, other) => compare({ ...one, at: 0 }, { ...other, at: 0 }))) {
    const last = spans.at(-1);
    if (last?.chain === chain && seq - last.lastSeq <= MAX_GAP) last.lastSeq = seq;
    else spans.push({ chain, firstSeq: seq, lastSeq: seq });
  }
  return spans;
}

/** One search of all chains, over the receipts that existed when it began. */
export class ReceiptSearch {
  private sliceEndsAt = performance.now() + SLICE_MILLISECONDS;

  private constructor(
    private readonly index: ReceiptIndex,
    private readonly blocks: readonly BlockSummary[],
  ) {}

  static async begin(index: ReceiptIndex): Promise<ReceiptSearch> {
    return new ReceiptSearch(index, await index.summaries());
  }

  /** The time of the oldest receipt, or Infinity if there is none. */
  get oldest(): number {
    return this.blocks.reduce((first, { oldest }) => Math.min(first, oldest || Infinity), Infinity);
  }

  /** Visits the row of every match, in no particular order. It reads only the index. */
  async forEach(filter: ReceiptFilter, visit: (row: Row) => void): Promise<void> {
    const compiled = compileFilter(filter);
    const blocks = this.blocksBetween(filter);
    while (blocks.length > 0)
      await Promise.all(blocks.splice(0, BLOCKS_AT_ONCE).map((block) => this.scan(block, compiled, visit)));
  }

  /** `next` is the `after` of the next page, if there is one. */
  async page(filter: ReceiptFilter, request: PageRequest): Promise<{ receipts: ListedReceipt[]; next?: string }> {
    const compiled = compileFilter(filter);
    const found = await this.firstMatches(filter, compiled, { ...request, limit: request.limit + 1 });
    const positions = found.slice(0, request.limit);
    const last = found.length > request.limit ? positions.at(-1) : undefined;
    // The index is not signed, so what is shown, and to whom, is decided by the receipts themselves.
    const receipts = (await this.fetch(positions)).filter((each) => compiled.matches(rowOf(each, Date.parse(each.at))));
    return { receipts, next: last && formatPosition(last) };
  }

  private blocksBetween({ since = 0, until = Infinity }: ReceiptFilter): BlockSummary[] {
    return this.blocks.filter(({ oldest, newest }) => newest >= since && oldest < until);
  }

  private async firstMatches(
    filter: ReceiptFilter,
    compiled: CompiledFilter,
    { after, limit, order }: PageRequest,
  ): Promise<Position[]> {
    // With this sign, times rise in the order that was asked for.
    const sign = order === 'oldest' ? 1 : -1;
    const startOf = ({ oldest, newest }: BlockSummary): number => Math.min(sign * oldest, sign * newest);
    const endOf = ({ oldest, newest }: BlockSummary): number => Math.max(sign * oldest, sign * newest);
    const blocks = this.blocksBetween(filter).filter((block) => !after || endOf(block) >= sign * after.at);
    let found: Position[] = [];
    for (const block of blocks.sort((one, other) => startOf(one) - startOf(other))) {
      const last = found[limit - 1];
      if (last && startOf(block) > sign * last.at) break;
      await this.scan(block, compiled, ({ at }, seq) => {
        const position = { at, chain: block.chain, seq };
        if (!after || sign * compare(position, after) > 0) found.push(position);
      });
      found = found.sort((one, other) => sign * compare(one, other)).slice(0, limit);
    }
    return found;
  }

  private async scan(span: ChainSpan, filter: CompiledFilter, visit: (row: Row, seq: number) => void): Promise<void> {
    await this.yieldIfDue();
    const block = await this.index.block(span);
    if (!filter.mayMatch(block)) return;
    for (let seq = span.firstSeq; seq <= span.lastSeq; seq++) {
      const row = rowAt(block, seq);
      if (filter.matches(row)) visit(row, seq);
    }
  }

  /** Leaves out those that were pruned meanwhile. */
  private async fetch(positions: readonly Position[]): Promise<ListedReceipt[]> {
    const wanted = new Map<string, ListedReceipt | undefined>(
      positions.map(({ chain, seq }) => [`${chain} ${seq}`, undefined]),
    );
    for (const span of spansAround(positions)) {
      await this.yieldIfDue();
      for (const line of await this.index.ranges.lines(span)) {
        const key = `${span.chain} ${seqOf(line)}`;
        const receipt = wanted.has(key) ? parseReceipt(line) : undefined;
        if (receipt) wanted.set(key, listed(span.chain, receipt));
      }
    }
    return [...wanted.values()].filter((receipt) => receipt !== undefined);
  }

  private async yieldIfDue(): Promise<void> {
    if (performance.now() < this.sliceEndsAt) return;
    await nextTurn();
    this.sliceEndsAt = performance.now() + SLICE_MILLISECONDS;
  }
}
