import { orRefusal } from '../core/refusal.js';
import { parsePublicKey, type PublicKey, verifySignature } from '../proof/keys.js';
import type { SealedBatch } from '../store/archive.js';
import { chainIdOf, GENESIS, type Receipt, sealedBytes, splitSeal } from './receipt.js';
import type { ChainSource, Line } from './segments.js';

/** Facts from outside the chain, which alone cannot show that it was re-signed or shortened. */
interface Expectations {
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
  problem?: Position & { cause: string };
}

export function parseReceipt(text: string): Receipt | undefined {
  try {
    const parsed = JSON.parse(text) as Partial<Receipt> | null;
    return Number.isInteger(parsed?.seq) && typeof parsed?.prev === 'string' ? (parsed as Receipt) : undefined;
  } catch {
    return undefined;
  }
}

interface Position {
  seq: number;
  /** `receipts verify --json` prints it under this name. */
  place: string;
}

/** Checks the lines of one chain in order. Each method returns the problem that it finds. */
class ChainVerifier {
  readonly report: ChainReport;
  private first: Position | undefined;
  private last: Position = { seq: 0, place: '' };
  private firstUnsigned: Position | undefined;
  private prunedThrough = 0;
  private sawHead = false;

  constructor(
    chain: string,
    private readonly expected: Expectations,
  ) {
    this.report = { chain, count: 0, firstSeq: 0, lastSeq: 0, head: GENESIS };
  }

  checkLine({ text, location: place }: Line): ChainReport['problem'] {
    const { report, last } = this;
    const next = { seq: last.seq + 1, place };
    const receipt = parseReceipt(text);
    if (!receipt) return { ...next, cause: 'the line is not a receipt' };
    const { seq, prev } = receipt;
    const here = { seq, place };
    if (!this.first) {
      [this.first, report.firstSeq] = [here, seq];
      if (seq === 1 && prev !== GENESIS) return { ...here, cause: 'the first receipt has a predecessor' };
    } else if (seq !== next.seq) {
      return { ...next, cause: `it is missing or out of order: receipt ${seq} stands in its place` };
    } else if (prev !== report.head) {
      return { ...last, cause: `its hash is not the one in receipt ${seq}: one of the two was changed` };
    }
    const { hash, seal } = splitSeal(text);
    const cause = seal && this.checkSeal(seal.key, seal.signature, hash);
    if (cause) return { ...here, cause };
    this.firstUnsigned = seal ? undefined : (this.firstUnsigned ?? here);
    if (receipt.event === 'chain' && receipt.step === 'pruned')
      this.prunedThrough = Math.max(this.prunedThrough, Number(receipt.detail?.through) || 0);
    this.sawHead ||= hash === this.expected.head;
    Object.assign(report, { count: report.count + 1, lastSeq: seq, head: hash });
    this.last = here;
    return undefined;
  }

  checkEnds(): ChainReport['problem'] {
    const { first, last, firstUnsigned } = this;
    if (firstUnsigned)
      return { ...firstUnsigned, cause: 'no signature covers it; after a crash, starting the gateway cuts it off' };
    if (first && first.seq > this.prunedThrough + 1)
      return { ...first, cause: 'the receipts before it are gone, and the gateway did not prune them' };
    if (this.expected.head === undefined || this.sawHead) return undefined;
    return { ...last, cause: 'the chain ends here without the expected head: it was shortened or rewritten' };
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

/** Returns the batch and the hash that it follows, if its links are intact and the key of the chain has signed it. */
export function verifyBatch(chain: string, text: string): (SealedBatch & { prev: string }) | undefined {
  const lines = text.split('\n');
  const verifier = new ChainVerifier(chain, {});
  if (lines.pop() !== '' || lines.some((line) => verifier.checkLine({ text: line, location: '' }))) return undefined;
  const first = parseReceipt(lines[0] ?? '');
  if (!first || !splitSeal(lines.at(-1) ?? '').seal) return undefined;
  const { firstSeq, lastSeq, head } = verifier.report;
  return { chain, firstSeq, lastSeq, head, text, prev: first.prev };
}

/** Checks every link and every signature of a chain, and names the first receipt that is wrong. */
export async function verifyChain(source: ChainSource, expected: Expectations = {}): Promise<ChainReport> {
  const verifier = new ChainVerifier(source.chain, expected);
  for await (const line of source.lines()) {
    const problem = verifier.checkLine(line);
    if (problem) return { ...verifier.report, problem };
  }
  return { ...verifier.report, problem: verifier.checkEnds() };
}
