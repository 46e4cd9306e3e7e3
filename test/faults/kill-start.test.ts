import { mkdirSync, rmSync, watch } from 'node:fs';
import { expect, test } from 'vitest';
import { start } from '../cli/support.js';
import { acceptLoss, replaceParts, stateOf } from '../state/support.js';
import { planner } from '../support/actors.js';
import { isReady } from '../support/replicas.js';
import { Rig } from '../support/rig.js';
import { newStore, report, sized, STORES } from './support.js';

const STEP = sized(1, 8);

/** Runs a command, and kills it at its `nth` change to the state folder. Returns false if it got to its end before. */
async function killAtChange(rig: Rig, command: string, nth: number) {
  mkdirSync(stateOf(rig), { recursive: true });
  const { child, output, ended } = start(rig.folder, [command]);
  let changes = 0;
  const watcher = watch(stateOf(rig), () => (changes += 1) === nth && child.kill('SIGKILL'));
  child.stdout.on('data', () => output.stdout.includes('"msg":"ready"') && changes < nth && child.kill('SIGTERM'));
  const { stderr } = await ended;
  watcher.close();
  expect(stderr).toBe('');
  return child.signalCode === 'SIGKILL';
}

async function expectStarts(rig: Rig) {
  await rig.start();
  await expect.poll(() => isReady(rig)).toBe(true);
  expect((await rig.push(planner)).status).toBe(200);
  await rig.stop();
}

test.each(STORES.flatMap((kind) => [[kind, 'first'] as const, [kind, 'later'] as const]))(
  'on %s, kill -9 during a %s start or the stop after it is no loss',
  async (kind, which) => {
    const store = await newStore(kind);
    const rig = await Rig.prepare((config) => (config.store = store));
    await expectStarts(rig);
    let kills = 0;
    for (; ; kills += 1) {
      if (which === 'first') rmSync(stateOf(rig), { recursive: true });
      if (!(await killAtChange(rig, 'serve', 1 + kills * STEP))) break;
      await expectStarts(rig);
    }
    report(`kill -9 during a ${which} start on ${kind}`, { kills });
    expect(kills).toBeGreaterThan(0);
  },
);

test('after kill -9 during accept-loss, running it again is enough', async () => {
  const rig = await Rig.prepare();
  await expectStarts(rig);
  let kills = 0;
  for (; ; kills += 1) {
    replaceParts(rig, /receipts/);
    if (!(await killAtChange(rig, 'accept-loss', 1 + kills * STEP))) break;
    expect((await acceptLoss(rig)).exit).toBe(0);
    await expectStarts(rig);
    expect(rig.receipts().map(({ step }) => step)).toContain('loss_accepted');
  }
  report('kill -9 during accept-loss', { kills });
  expect(kills).toBeGreaterThan(0);
  const ids = rig.agent.received.map(({ headers }) => headers['cortex-receipt']);
  expect(new Set(ids).size).toBe(ids.length);
});
