import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TickBatcher } from '../../src/http/tick-batcher.js';

/** Lets `count` arrive, and gives the turns of the event loop that they waited. */
async function turnsWaited(turnstile: TickBatcher, count: number) {
  const group = { through: false };
  void Promise.all(Array.from({ length: count }, () => turnstile.wait())).then(() => (group.through = true));
  let turns = 0;
  for (; !group.through; turns++) await nextTurn();
  return turns;
}

test('a turnstile waits longer only after a crowd, and never once a group is full', async () => {
  const turnstile = new TickBatcher(5);
  const waits: number[] = [];
  for (const count of [1, 1, 2, 2, 32, 1, 1]) waits.push(await turnsWaited(turnstile, count));
  expect(waits).toEqual([1, 1, 1, 5, 1, 5, 1]);
});

test('those who come while it is shut join the group, in their order', async () => {
  const turnstile = new TickBatcher(5);
  await turnsWaited(turnstile, 2);
  const through: string[] = [];
  const first = turnstile.wait().then(() => through.push('first'));
  await nextTurn();
  void turnstile.wait().then(() => through.push('second'));
  await first;
  expect(through).toEqual(['first', 'second']);
});
