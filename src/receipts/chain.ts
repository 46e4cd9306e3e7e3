import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { sha256Hex } from '../core/hash.js';
import { fastestEd25519 } from '../proof/ed25519.js';
import type { KeyPair } from '../proof/key-file.js';
import type { PublicKey } from '../proof/keys.js';
import { AppendFile, syncFile, syncFolderOf } from '../store/append-file.js';
import type { SealedBatch } from '../store/archive.js';
import type { ChainCheckpoint } from './checkpoint.js';
import { chainIdOf, type ReceiptFields, sealedBytes, withSeal } from './receipt.js';
import { listSegments, type Segment, segmentAt } from './segments.js';
import { linesBackward, repairTail, withSizes } from './tail.js';
import { parseReceipt } from './verify.js';

const MAX_SEGMENT_BYTES = 64 * 2 ** 20;

/** A batch that this process has sealed, with what it was made from. */
export interface NewBatch extends SealedBatch {
  at: number;
  receipts: readonly ReceiptFields[];
}

/** This instance's hash chain, on disk. */
export class Chain {
  readonly id: string;
  readonly key: PublicKey;
  /** How much of a torn tail was cut off when the chain was opened. */
  readonly droppedBytes: number;
  seq: number;
  head: string;
  private readonly sign: (message: Buffer) => Buffer;
  private readonly segments: (Segment & { bytes: number })[];
  private file: AppendFile | undefined;
  private closing: Promise<void> | undefined;
  /** The receipts up to this one may be deleted at any moment. */
  private prunable = 0;

  constructor(
    readonly folder: string,
    keyPair: KeyPair,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.key = keyPair.key;
    this.id = chainIdOf(keyPair.key);
    this.sign = fastestEd25519().signer(keyPair.seed);
    this.segments = withSizes(listSegments(folder, this.id));
    ({ seq: this.seq, head: this.head, droppedBytes: this.droppedBytes } = repairTail(this.segments));
    // A process that was killed left its last files unsynced, and `sync` covers only what this one writes.
    for (const { path } of this.segments.slice(-2)) {
      syncFile(path);
      syncFolderOf(path);
    }
  }

  /** Where the chain is now. It is safe from the loss of power after the next `sync`. */
  checkpoint(): ChainCheckpoint {
    const kept = this.segments.filter(({ firstSeq, bytes }) => firstSeq > this.prunable && bytes > 0);
    const files = Object.fromEntries(kept.map(({ path, bytes }) => [basename(path), bytes]));
    return { chain: this.id, seq: this.seq, head: this.head, files };
  }

  /** The time of the last receipt, or NaN if there is none. */
  lastWrittenAt(): number {
    const last = this.segments.findLast(({ bytes }) => bytes > 0);
    const [line] = last ? linesBackward(last.path) : [];
    return Date.parse(parseReceipt(line?.text ?? '')?.at ?? '');
  }

  /** Signs the next batch. The chain does not advance until the batch is appended. */
  seal(receipts: readonly ReceiptFields[]): NewBatch | undefined {
    if (receipts.length === 0) return undefined;
    const now = new Date();
    const at = now.toISOString();
    let { seq, head } = this;
    let text = '';
    receipts.forEach((fields, index) => {
      const line = `{"seq":${++seq},"prev":"${head}","at":"${at}",${JSON.stringify(fields).slice(1)}`;
      head = sha256Hex(line);
      text += `${index < receipts.length - 1 ? line : withSeal(line, this.key, this.sign(sealedBytes(head)))}\n`;
    });
    return { chain: this.id, firstSeq: this.seq + 1, lastSeq: seq, head, text, at: now.getTime(), receipts };
  }

  append(batch: SealedBatch): void {
    let segment = this.segments.at(-1);
    if (!segment) this.segments.push((segment = { ...segmentAt(this.folder, this.id, batch.firstSeq), bytes: 0 }));
    this.file ??= new AppendFile(segment.path);
    this.file.append(Buffer.from(batch.text));
    segment.bytes = this.file.size;
    this.seq = batch.lastSeq;
    this.head = batch.head;
  }

  async sync(): Promise<void> {
    await Promise.all([this.file?.sync(), this.closing]);
  }

  /** Starts a new segment if the newest is full. The promise resolves once the old one is synced and closed. */
  rotate(capBytes: number): Promise<void> | undefined {
    if ((this.segments.at(-1)?.bytes ?? 0) < Math.min(MAX_SEGMENT_BYTES, capBytes / 8)) return undefined;
    this.segments.push({ ...segmentAt(this.folder, this.id, this.seq + 1), bytes: 0 });
    return (this.closing = this.close().finally(() => (this.closing = undefined)));
  }

  /** The last sequence number that must be pruned for the chain to fit under the cap, if any. */
  pruneThrough(capBytes: number): number | undefined {
    let bytes = this.segments.reduce((sum, segment) => sum + segment.bytes, 0);
    let firstKept = 0;
    while (bytes > capBytes && firstKept < this.segments.length - 1) bytes -= this.segments[firstKept++]?.bytes ?? 0;
    if (firstKept === 0) return undefined;
    return (this.prunable = (this.segments[firstKept]?.firstSeq ?? 1) - 1);
  }

  async prune(throughSeq: number): Promise<void> {
    while (this.segments[0] && this.segments[0].firstSeq <= throughSeq) {
      await rm(this.segments[0].path, { force: true });
      this.segments.shift();
    }
  }

  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }
}
