import { orRefusal } from '../core/refusal.js';
import { parsePublicKey, type PublicKey, verifySignature } from '../proof/keys.js';
import type { SealedBatch } from '../store/archive.js';
import { chainIdOf, GENESIS, type Receipt, sealedBytes, splitSeal } from './receipt.js';
import type { ChainSource, Line } from './segments.js';

/** What the verifier knows from elsewhere. A chain alone cannot show that it was re-signed or cut short. */
export interface Expectations {
  publicKey?: PublicKey;
  /** The hash of a receipt that must be in the chain: the head as it was noted earlier. */
  head?: string;
}

export interface ChainReport {
  chain: string;
  key?: PublicKey;
  count: number;
  firstSeq: number;
  lastSeq: number;
  head: string;
  /** Set where the chain is broken. */
  problem?: { seq: number; place: string; cause: string };
}

export function parseReceipt(text: string): Receipt | undefined {
  try {
    const parsed = JSON.parse(text) as Partial<Receipt> | null;
    return Number.isInteger(parsed?.seq) && typeof parsed?.prev === 'string' ? (parsed as Receipt) : undefined;
  } catch {
    return undefined;
  }
}

class Walk {
  readonly report: ChainReport;
  private lastPlace = '';
  private firstPlace = '';
  private unsigned: { seq: number; place: string } | undefined;
  private prunedThrough = 0;
  private sawHead = false;

  constructor(
    chain: string,
    private readonly expected: Expectations,
  ) {
    this.report = { chain, count: 0, firstSeq: 0, lastSeq: 0, head: GENESIS };
  }

  step({ text, place }: Line): ChainReport['problem'] {
    const { report } = this;
    const receipt = parseReceipt(text);
    if (!receipt) return { seq: report.lastSeq + 1, place, cause: 'the line is not a receipt' };
    const { seq } = receipt;
    if (report.count === 0) {
      [report.firstSeq, this.firstPlace] = [seq, place];
      if (seq === 1 && receipt.prev !== GENESIS) return { seq, place, cause: 'the first receipt has a predecessor' };
    } else if (seq !== report.lastSeq + 1) {
      return {
        seq: report.lastSeq + 1,
        place,
        cause: `it is missing or out of order: receipt ${seq} stands in its place`,
      };
    } else if (receipt.prev !== report.head) {
      return {
        seq: report.lastSeq,
        place: this.lastPlace,
        cause: `its hash is not the one in receipt ${seq}: one of the two was changed`,
      };
    }
    const { hash, seal } = splitSeal(text);
    const cause = seal && this.checkSeal(seal.key, seal.signature, hash);
    if (cause) return { seq, place, cause };
    this.unsigned = seal ? undefined : (this.unsigned ?? { seq, place });
    if (receipt.event === 'chain' && receipt.step === 'pruned') {
      this.prunedThrough = Math.max(this.prunedThrough, Number(receipt.detail?.through) || 0);
    }
    this.sawHead ||= hash === this.expected.head;
    Object.assign(report, { count: report.count + 1, lastSeq: seq, head: hash });
    this.lastPlace = place;
    return undefined;
  }

  finish(): ChainReport['problem'] {
    const { firstSeq, lastSeq } = this.report;
    if (this.unsigned)
      return { ...this.unsigned, cause: 'no signature covers it; after a crash, starting the gateway cuts it off' };
    if (firstSeq > this.prunedThrough + 1) {
      return {
        seq: firstSeq,
        place: this.firstPlace,
        cause: 'the receipts before it are gone, and the gateway did not prune them',
      };
    }
    if (this.expected.head === undefined || this.sawHead) return undefined;
    return {
      seq: lastSeq,
      place: this.lastPlace,
      cause: 'the chain ends here without the expected head: it was shortened or rewritten',
    };
  }

  private checkSeal(written: string, signature: Buffer, hash: string): string | undefined {
    if (written !== this.report.key) {
      const key = orRefusal(() => parsePublicKey(written));
      if (key !== written || chainIdOf(key) !== this.report.chain)
        return "it is signed by a key that is not this chain's";
      if (key !== (this.expected.publicKey ?? key)) return `it is signed by ${key}, not by the expected key`;
      this.report.key = key;
    }
    return verifySignature(signature, sealedBytes(hash), this.report.key)
      ? undefined
      : 'its signature does not verify: it was changed';
  }
}

/** The batch that this text is, with the hash that it follows, if its links hold and the chain's key has signed its end. */
export function verifyBatch(chain: string, text: string): (SealedBatch & { prev: string }) | undefined {
  const lines = text.split('\n');
  const walk = new Walk(chain, {});
  if (lines.pop() !== '' || lines.some((line) => walk.step({ text: line, place: '' }))) return undefined;
  const first = parseReceipt(lines[0] ?? '');
  if (!first || !splitSeal(lines.at(-1) ?? '').seal) return undefined;
  const { firstSeq, lastSeq, head } = walk.report;
  return { chain, firstSeq, lastSeq, head, text, prev: first.prev };
}

/** Checks every link and every signature of a chain, and names the first receipt that is wrong. */
export async function verifyChain(source: ChainSource, expected: Expectations = {}): Promise<ChainReport> {
  const walk = new Walk(source.chain, expected);
  for await (const line of source.lines()) {
    const problem = walk.step(line);
    if (problem) return { ...walk.report, problem };
  }
  return { ...walk.report, problem: walk.finish() };
}
