import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { codeOf } from '../core/input-error.js';
import type { ChainSpan, ReceiptRanges } from '../store/archive.js';
import { seqOf } from './receipt.js';
import { listSegments, type Segment } from './segments.js';
import { linesBackward } from './tail.js';

const LINE_START = '\n{"seq":';
const PROBE_BYTES = 2048;
/** Enough for `LINE_START` and any number. */
const HEAD_BYTES = 32;

function read(descriptor: number, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(descriptor, bytes, 0, length, start));
}

/** The first receipt whose line starts after `position`. */
function receiptAfter(descriptor: number, position: number, size: number): { offset: number; seq: number } {
  for (let start = position; start < size; start += PROBE_BYTES) {
    const text = read(descriptor, start, PROBE_BYTES + HEAD_BYTES).toString('latin1');
    const at = text.indexOf(LINE_START);
    if (at >= 0 && at < PROBE_BYTES) return { offset: start + at + 1, seq: seqOf(text.slice(at + 1)) ?? Infinity };
  }
  return { offset: size, seq: Infinity };
}

/** A binary search. Its result never falls as `seq` rises, so adjacent ranges cover every line of a damaged file too. */
function offsetOf(descriptor: number, size: number, seq: number): number {
  let [low, high] = [0, size];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (receiptAfter(descriptor, middle, size).seq < seq) low = middle + 1;
    else high = middle;
  }
  return receiptAfter(descriptor, low, size).offset;
}

function linesIn(segment: Segment, { firstSeq, lastSeq }: ChainSpan): string[] {
  const descriptor = openSync(segment.path, 'r');
  try {
    const { size } = fstatSync(descriptor);
    const start = firstSeq <= segment.firstSeq ? 0 : offsetOf(descriptor, size, firstSeq);
    const end = offsetOf(descriptor, size, lastSeq + 1);
    // What follows the last line break is empty, or is still being written.
    return read(descriptor, start, Math.max(0, end - start))
      .toString()
      .split('\n')
      .slice(0, -1);
  } finally {
    closeSync(descriptor);
  }
}

function lastSeqIn({ path, firstSeq }: Segment): number | undefined {
  for (const { text } of linesBackward(path)) {
    const seq = seqOf(text);
    // A number that was tampered with must not make a reader count up to it.
    if (seq !== undefined) return Math.min(seq, firstSeq + statSync(path).size);
  }
  return undefined;
}

/** The gateway may delete an old file between its listing and its reading. */
function unlessPruned<T>(readFile: () => T): T | undefined {
  try {
    return readFile();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The receipt files of a folder. Reads are synchronous, because a search makes many that take microseconds. */
export class FolderRanges implements ReceiptRanges {
  constructor(private readonly folder: string) {}

  spans(): Promise<ChainSpan[]> {
    const segments = listSegments(this.folder);
    const spans = new Map<string, ChainSpan>();
    for (const segment of segments.toReversed()) {
      const { chain, firstSeq } = segment;
      const lastSeq = spans.get(chain)?.lastSeq ?? unlessPruned(() => lastSeqIn(segment));
      if (lastSeq !== undefined) spans.set(chain, { chain, firstSeq, lastSeq });
    }
    return Promise.resolve([...spans.values()].reverse());
  }

  lines(span: ChainSpan): Promise<string[]> {
    const segments = listSegments(this.folder, span.chain).filter(
      ({ firstSeq }, index, all) => firstSeq <= span.lastSeq && (all[index + 1]?.firstSeq ?? Infinity) > span.firstSeq,
    );
    return Promise.resolve(segments.flatMap((segment) => unlessPruned(() => linesIn(segment, span)) ?? []));
  }
}
