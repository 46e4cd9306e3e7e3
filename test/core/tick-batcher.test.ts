import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TickBatcher } from '../../src/http/tick-batcher.js';

/** Adds `count` callers at once, and returns how many event-loop turns they waited. */
async function turnsWaited(batcher: TickBatcher, count: number) {
  const batch = { released: false };
  void Promise.all(Array.from({ length: count }, () => batcher.wait())).then(() => (batch.released = true));
  let turns = 0;
  for (; !batch.released; turns++) await nextTurn();
  return turns;
}

test('a batch waits extra turns only after a batch of several, and not once it is full', async () => {
  const batcher = new TickBatcher(5);
  const waits: number[] = [];
  for (const count of [1, 1, 2, 2, 32, 1, 1]) waits.push(await turnsWaited(batcher, count));
  expect(waits).toEqual([1, 1, 1, 5, 1, 5, 1]);
});

test('callers that arrive while a batch waits join it, and resume in order', async () => {
  const batcher = new TickBatcher(5);
  await turnsWaited(batcher, 2);
  const resumed: string[] = [];
  const first = batcher.wait().then(() => resumed.push('first'));
  await nextTurn();
  void batcher.wait().then(() => resumed.push('second'));
  await first;
  expect(resumed).toEqual(['first', 'second']);
});
