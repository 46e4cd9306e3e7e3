import { type ListedReceipt, listed } from '../receipts/listed.js';
import type { Receipt } from '../receipts/receipt.js';
import { parseReceipt } from '../receipts/verify.js';
import type { ChainSpan, ReceiptRanges } from '../store/archive.js';

export const EXACT_FILTERS = ['actor', 'action', 'decision', 'event', 'hold'] as const;

export interface ListFilter extends Partial<Pick<Receipt, (typeof EXACT_FILTERS)[number]>> {
  /** Any part of a rule's name, in any letter case. */
  rule?: string;
  since?: number;
  until?: number;
}

/** The lines that are in memory at once, over all chains. */
const LINES_IN_MEMORY = 512;
const MIN_LINES_PER_READ = 16;
const LINE_START = /^\{"seq":\d+,"prev":"\w+","at":"([^"]+)",/;

interface Match {
  at: number;
  chain: string;
  receipt: Receipt;
}

/** What is left to read of one chain, and the matches of the last read. The next one is last. */
interface Cursor extends ChainSpan {
  matches: Match[];
}

/** Reads the receipts themselves and no index, in constant memory. It verifies nothing. */
export class ReceiptScan {
  /** The lines that were read and are not receipts. */
  unreadable = 0;
  private readonly needles: string[];

  constructor(
    private readonly ranges: ReceiptRanges,
    private readonly filter: ListFilter,
  ) {
    this.needles = EXACT_FILTERS.flatMap((key) => (filter[key] ? `"${key}":${JSON.stringify(filter[key])}` : []));
  }

  /** Narrows the spans to where their newest `count` matches are. */
  async spansOfLast(spans: readonly ChainSpan[], count: number): Promise<ChainSpan[]> {
    const narrowed = new Map<string, ChainSpan>();
    let found = 0;
    for await (const { chain, receipt } of this.merged(spans, 'backward')) {
      narrowed.set(chain, { chain, firstSeq: receipt.seq, lastSeq: narrowed.get(chain)?.lastSeq ?? receipt.seq });
      if (++found === count) break;
    }
    return [...narrowed.values()].reverse();
  }

  /** Oldest first. Each chain keeps its own order, even where its clock went back. */
  async *receipts(spans: readonly ChainSpan[]): AsyncGenerator<ListedReceipt> {
    for await (const { chain, receipt } of this.merged(spans, 'forward')) yield listed(chain, receipt);
  }

  private async *merged(spans: readonly ChainSpan[], direction: 'forward' | 'backward'): AsyncGenerator<Match> {
    const size = Math.max(MIN_LINES_PER_READ, Math.floor(LINES_IN_MEMORY / Math.max(1, spans.length)));
    const sign = direction === 'forward' ? 1 : -1;
    const cursors = spans.map((span): Cursor => ({ ...span, matches: [] }));
    const timeOf = (cursor: Cursor): number => sign * (cursor.matches.at(-1)?.at ?? sign * Infinity);
    for (const cursor of cursors) await this.refill(cursor, size, direction);
    while (cursors.length > 0) {
      const first = cursors.reduce((one, other) => (timeOf(other) < timeOf(one) ? other : one));
      const match = first.matches.pop();
      if (!match) return;
      yield match;
      if (first.matches.length === 0) await this.refill(first, size, direction);
    }
  }

  private async refill(cursor: Cursor, size: number, direction: 'forward' | 'backward'): Promise<void> {
    while (cursor.matches.length === 0 && cursor.firstSeq <= cursor.lastSeq) {
      const { chain, firstSeq, lastSeq } = cursor;
      const part = { chain, firstSeq, lastSeq };
      if (direction === 'forward') cursor.firstSeq = (part.lastSeq = Math.min(lastSeq, firstSeq + size - 1)) + 1;
      else cursor.lastSeq = (part.firstSeq = Math.max(firstSeq, lastSeq - size + 1)) - 1;
      const matches = (await this.ranges.lines(part)).flatMap((line) => this.matchOf(chain, line) ?? []);
      cursor.matches = direction === 'forward' ? matches.reverse() : matches;
    }
  }

  /** Most lines are ruled out by their text, before the work of parsing them. */
  private matchOf(chain: string, line: string): Match | undefined {
    const { since = -Infinity, until = Infinity, rule } = this.filter;
    const at = Date.parse(LINE_START.exec(line)?.[1] ?? '');
    if (!Number.isNaN(at) && (at < since || at >= until || !this.needles.every((needle) => line.includes(needle))))
      return undefined;
    const receipt = Number.isNaN(at) ? undefined : parseReceipt(line);
    if (!receipt) this.unreadable += 1;
    if (!receipt || EXACT_FILTERS.some((key) => receipt[key] !== (this.filter[key] ?? receipt[key]))) return undefined;
    return rule === undefined || receipt.rule?.toLowerCase().includes(rule.toLowerCase())
      ? { at, chain, receipt }
      : undefined;
  }
}
