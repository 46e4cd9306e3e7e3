import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { keyPairOf } from '../../src/proof/key-file.js';
import { Chain } from '../../src/receipts/chain.js';
import { chainsInFolder, listSegments } from '../../src/receipts/segments.js';
import { verifyChain } from '../../src/receipts/verify.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';

const RECEIPT = { event: 'decision', decision: 'admit', path: '/é' } as const;

/** Writes six receipts in three batches. */
function writeChain() {
  const [folder, keyPair] = [scratchFolder(), keyPairOf('worker.aint' as any)];
  const open = () => {
    const opened = new Chain(folder, keyPair);
    onTestFinished(() => opened.close());
    return opened;
  };
  const chain = open();
  for (let batch = 0; batch < 3; batch += 1) chain.append(chain.seal([RECEIPT, RECEIPT])!);
  const { path } = listSegments(folder)[0]!;
  const edit = (change) => writeFileSync(path, `${change(readFileSync(path, 'utf8').trim().split('\n')).join('\n')}\n`);
  return { chain, open, path, edit, verify: (expected = {}) => verifyChain(chainsInFolder(folder)[0]!, expected) };
}

const changed = (index) => (lines) => lines.with(index, lines[index].replace('admit', 'hold'));

test.each([
  ['a changed receipt', changed(2), 3],
  ['a changed last receipt', changed(5), 6],
  ['a removed receipt', (lines) => lines.toSpliced(2, 1), 3],
  ['two swapped receipts', (lines) => lines.toSpliced(2, 2, lines[3], lines[2]), 3],
  ['a removed start', (lines) => lines.slice(2), 3],
  ['a removed signature', (lines) => lines.slice(0, 5), 5],
  ['a foreign line', (lines) => lines.toSpliced(1, 0, 'hello'), 2],
])('verification reports the position of %s', async (_name, change, seq) => {
  const { edit, verify } = writeChain();
  expect(await verify()).toMatchObject({ count: 6, problem: undefined });
  edit(change);
  expect((await verify()).problem?.seq).toBe(seq);
});

test('a known head detects a shortened chain, and a known key detects a re-signed one', async () => {
  const { chain, edit, verify } = writeChain();
  const { head, key } = chain;
  chain.append(chain.seal([RECEIPT])!);
  expect((await verify({ head, publicKey: key })).problem).toBeUndefined();
  expect((await verify({ publicKey: planner.publicKey })).problem?.cause).toContain('expected key');
  edit((lines) => lines.slice(0, 4));
  expect((await verify()).problem).toBeUndefined();
  expect((await verify({ head })).problem?.cause).toContain('shortened');
});

test.each([1, 20, 200, -1])('a batch torn at byte %i is truncated, and the chain continues', async (at) => {
  const { chain, open, path, verify } = writeChain();
  const torn = Buffer.from(chain.seal([RECEIPT, RECEIPT])!.text).subarray(0, at);
  appendFileSync(path, torn);
  const reopened = open();
  expect(reopened).toMatchObject({ seq: 6, head: chain.head, droppedBytes: torn.length });
  reopened.append(reopened.seal([RECEIPT])!);
  expect(await verify()).toMatchObject({ count: 7, problem: undefined });
});

test('a chain verifies across segments, and fails when one is missing that the gateway did not prune', async () => {
  const { chain, path, verify } = writeChain();
  await chain.rotate(8);
  chain.append(chain.seal([RECEIPT])!);
  expect(await verify()).toMatchObject({ count: 7, problem: undefined });
  rmSync(path);
  expect((await verify()).problem?.seq).toBe(7);
});
