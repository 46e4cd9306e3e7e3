import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { ReceiptArchive } from '../store/archive.js';

/** One file of a chain: `<chain>-<first sequence number>.jsonl`. */
export interface Segment {
  chain: string;
  firstSeq: number;
  path: string;
}

export function receiptsFolder(stateFolder: string): string {
  return join(stateFolder, 'receipts');
}

export function segmentAt(folder: string, chain: string, firstSeq: number): Segment {
  return { chain, firstSeq, path: join(folder, `${chain}-${String(firstSeq).padStart(12, '0')}.jsonl`) };
}

/** Undefined if the name is not that of a segment. */
export function segmentNamed(folder: string, name: string): Segment | undefined {
  const [, chain, firstSeq] = /^([0-9a-f]{16})-(\d{12,})\.jsonl$/.exec(name) ?? [];
  return chain === undefined ? undefined : { chain, firstSeq: Number(firstSeq), path: join(folder, name) };
}

/** The segments of one chain, or of all. They are sorted by chain, and then oldest first. */
export function listSegments(folder: string, ofChain?: string): Segment[] {
  return (existsSync(folder) ? readdirSync(folder).sort() : [])
    .flatMap((name) => segmentNamed(folder, name) ?? [])
    .filter(({ chain }) => chain === (ofChain ?? chain));
}

export interface Line {
  text: string;
  /** Such as `file:line`. */
  location: string;
}

/** The receipts of one gateway instance, oldest first, wherever they are kept. */
export interface ChainSource {
  chain: string;
  lines(): AsyncIterable<Line>;
}

export async function* linesOf(segments: readonly Segment[]): AsyncIterable<Line> {
  for (const { path } of segments) {
    let number = 0;
    let rest = '';
    for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
      const texts = (rest + chunk).split('\n');
      rest = texts.pop() ?? '';
      for (const text of texts) yield { text, location: `${path}:${++number}` };
    }
    if (rest !== '') yield { text: rest, location: `${path}:${number + 1}` };
  }
}

export async function chainsInArchive(archive: Pick<ReceiptArchive, 'chains' | 'batches'>): Promise<ChainSource[]> {
  return (await archive.chains()).map((chain) => ({
    chain,
    async *lines() {
      for await (const batch of archive.batches(chain))
        for (const text of batch.replace(/\n$/, '').split('\n')) yield { text, location: 'in the database' };
    },
  }));
}

export function chainsInFolder(folder: string): ChainSource[] {
  const segments = listSegments(folder);
  return [...new Set(segments.map(({ chain }) => chain))].map((chain) => ({
    chain,
    lines: () => linesOf(segments.filter((segment) => segment.chain === chain)),
  }));
}
