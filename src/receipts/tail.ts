import { closeSync, fstatSync, openSync, readSync, rmSync, statSync, truncateSync } from 'node:fs';
import { GENESIS, splitSeal } from './receipt.js';
import type { Segment } from './segments.js';

const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;

/** A file's complete lines, last first, each with the offset just past its newline. */
export function* linesBackward(path: string): Generator<{ text: string; end: number }> {
  const descriptor = openSync(path, 'r');
  try {
    let start = fstatSync(descriptor).size;
    let pending = Buffer.alloc(0);
    while (start > 0) {
      const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, start));
      start -= chunk.length;
      readSync(descriptor, chunk, 0, chunk.length, start);
      pending = Buffer.concat([chunk, pending]);
      for (let newline = pending.lastIndexOf(NEWLINE); newline >= 0;) {
        const before = newline === 0 ? -1 : pending.lastIndexOf(NEWLINE, newline - 1);
        if (before < 0 && start > 0) break;
        yield { text: pending.toString('utf8', before + 1, newline), end: start + newline + 1 };
        pending = pending.subarray(0, before + 1);
        newline = before;
      }
    }
  } finally {
    closeSync(descriptor);
  }
}

export function withSizes(segments: readonly Segment[]): (Segment & { bytes: number })[] {
  return segments.map((segment) => ({ ...segment, bytes: statSync(segment.path).size }));
}

/**
 * Finds where a chain ends, and cuts off a batch that a crash left half written. No request was forwarded on such a batch.
 * Segments that are left empty are deleted, and removed from `segments`.
 */
export function repairTail(segments: (Segment & { bytes: number })[]): {
  seq: number;
  head: string;
  droppedBytes: number;
} {
  let droppedBytes = 0;
  for (let last = segments.at(-1); last; last = segments.at(-1)) {
    for (const { text, end } of linesBackward(last.path)) {
      const { hash, seal } = splitSeal(text);
      const seq = /^\{"seq":(\d+),/.exec(text)?.[1];
      if (!seal || seq === undefined) continue;
      droppedBytes += last.bytes - end;
      if (end < last.bytes) truncateSync(last.path, end);
      last.bytes = end;
      return { seq: Number(seq), head: hash, droppedBytes };
    }
    droppedBytes += last.bytes;
    rmSync(last.path);
    segments.pop();
  }
  return { seq: 0, head: GENESIS, droppedBytes };
}
