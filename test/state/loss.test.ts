import { chmodSync, cpSync, existsSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cliIn, expectOneLine } from '../cli/support.js';
import { planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';
import { acceptLoss, copyOfState, LOSS, replaceParts, sendWith, stateOf } from './support.js';

const STORE = /^cortexgate\.db/;

/** A stopped gateway, and a copy of its state from before it admitted `proof` and revoked the stranger. */
async function withHistory() {
  const rig = await Rig.start();
  await rig.push(planner);
  await rig.stop();
  const older = copyOfState(rig);
  await rig.start();
  const proof = planner.jis();
  expect((await sendWith(rig, proof)).status).toBe(200);
  expect((await rig.admin('POST', '/revoke', { agent: stranger.name })).status).toBe(200);
  await rig.stop();
  return { rig, older, proof };
}

function cutInHalf(file: string) {
  truncateSync(file, Math.floor(statSync(file).size / 2));
}

async function takeAnotherKey(rig: Rig) {
  const other = await Rig.start();
  await other.stop();
  replaceParts(rig, /key/, stateOf(other));
}

test.each<[string, string, RegExp, (rig: Rig, older: string) => unknown]>([
  ['store', 'deleted', /cortexgate\.db is missing or empty/, (rig) => replaceParts(rig, STORE)],
  [
    'store',
    'an empty file',
    /cortexgate\.db is missing or empty/,
    (rig) => (replaceParts(rig, STORE), writeFileSync(stateOf(rig, 'cortexgate.db'), '')),
  ],
  ['store', 'older', /cortexgate\.db lacks its latest changes/, (rig, older) => replaceParts(rig, STORE, older)],
  [
    'store',
    'older, together with its count',
    /the store lacks the change in receipt \d+/,
    (rig, older) => replaceParts(rig, /^cortexgate\.db|commits/, older),
  ],
  ['proofs', 'deleted', /used proofs in .* is missing or cut short/, (rig) => replaceParts(rig, /proofs/)],
  ['proofs', 'older', /used proofs in .* is missing or cut short/, (rig, older) => replaceParts(rig, /proofs/, older)],
  [
    'proofs',
    'cut short',
    /used proofs in .* is missing or cut short/,
    (rig) => cutInHalf(stateOf(rig, 'proofs/2.bin')),
  ],
  ['receipts', 'deleted', /the chain ends at receipt 0, but the store knows/, (rig) => replaceParts(rig, /receipts/)],
  ['receipts', 'older', /the chain ends at receipt 1, but/, (rig, older) => replaceParts(rig, /receipts/, older)],
  ['receipts', 'cut short', /the chain ends at receipt \d+, but/, (rig) => cutInHalf(rig.receiptFiles().at(-1)!)],
  ['key', 'deleted', /the receipt key .* is missing/, (rig) => replaceParts(rig, /key/)],
  ['key', "another gateway's", /the store belongs to chain \w+, and the receipt key to \w+/, takeAnotherKey],
])('the part "%s", %s, stops each start until the loss is accepted', async (part, _how, cause, damage) => {
  const { rig, older, proof } = await withHistory();
  await damage(rig, older);
  for (let attempt = 0; attempt < 2; attempt += 1) await expect(rig.start()).rejects.toThrow(cause);

  expect(await acceptLoss(rig)).toMatchObject({ exit: 0, losses: [{ part, cause: expect.stringMatching(cause) }] });
  await rig.start();
  expect([(await sendWith(rig, proof)).status, (await rig.push(planner)).status]).toEqual([401, 200]);
  expect((await rig.push(stranger)).status).toBe(part === 'store' ? 202 : 401);
  expect(rig.receipts().filter(({ step }) => step === 'loss_accepted')).toMatchObject([
    { detail: { losses: [{ part }] } },
  ]);
  const ids = rig.agent.received.map(({ headers }) => headers['cortex-receipt']);
  expect(new Set(ids).size).toBe(3);
  await rig.stop();
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
});

test.each([
  ['lost', ['cortexgate.db', 'commits', 'proofs', 'receipts', 'gateway.key'], 'cortexgate.db|commits|proofs|receipts'],
  ['older', ['cortexgate.db', 'commits', 'proofs', 'receipts'], 'cortexgate.db|commits|receipts'],
])('whichever parts are %s, the rest shows it, unless a crash could have left the same', async (how, parts, hidden) => {
  const { rig, older } = await withHistory();
  const newest = copyOfState(rig);
  const unnoticed: string[] = [];
  for (let chosen = 1; chosen < 2 ** parts.length - 1; chosen += 1) {
    const names = parts.filter((_part, index) => chosen & (1 << index)).join('|');
    replaceParts(rig, /./, newest);
    replaceParts(rig, new RegExp(names), how === 'older' ? older : undefined);
    await rig.start().then(
      () => unnoticed.push(names),
      (error: unknown) => expect(String(error)).toMatch(LOSS),
    );
    await rig.stop();
  }
  // The count only describes the store, so nothing is lost with it. The operations page names the other case.
  expect(unnoticed).toEqual(['commits', hidden]);
});

test('serve says what to do in one line, and putting the newest state back is enough', async () => {
  const { rig, older, proof } = await withHistory();
  const newest = copyOfState(rig);
  replaceParts(rig, STORE, older);
  expectOneLine(await cliIn(rig.folder).run('serve'), LOSS);
  replaceParts(rig, STORE, newest);
  await rig.start();
  expect([(await sendWith(rig, proof)).status, (await rig.push(stranger)).status]).toEqual([401, 401]);
});

test('accept-loss says what is no longer in force, and covers no later loss', async () => {
  const { rig, older } = await withHistory();
  replaceParts(rig, STORE, older);
  expect((await cliIn(rig.folder).run('accept-loss')).stdout).toMatch(/^Accepted: the store .*\nLost revocations/);
  const accepted = copyOfState(rig);
  await rig.start();
  await rig.admin('POST', '/revoke', { agent: stranger.name });
  await rig.stop();
  replaceParts(rig, STORE, accepted);
  await expect(rig.start()).rejects.toThrow(LOSS);
});

test('what is left of a chain that went back is kept, with its key', async () => {
  const { rig, older } = await withHistory();
  replaceParts(rig, /receipts/, older);
  const { retired } = await acceptLoss(rig);
  expect(retired).toContain('/state/retired/');
  expect(await verifyReceipts(rig, '--state', retired)).toMatchObject({ exit: 0, chains: [{ lastSeq: 1 }] });
});

test('accept-loss changes nothing without a loss, and is refused while the gateway runs', async () => {
  const rig = await Rig.prepare();
  expect(await acceptLoss(rig)).toEqual({ exit: 0, losses: [] });
  expect(existsSync(stateOf(rig))).toBe(false);
  await (await rig.start()).push(planner);
  expectOneLine(await cliIn(rig.folder).run('accept-loss'), /another cortexgate process has it open/);
  await rig.stop();
  const before = rig.receipts();
  expect(await acceptLoss(rig)).toEqual({ exit: 0, losses: [] });
  expect(rig.receipts()).toEqual(before);
});

test('an older copy of the whole folder starts in silence, unless it is marked as a back-up', async () => {
  const { rig, older, proof } = await withHistory();
  replaceParts(rig, /./, older);
  await (await rig.start()).stop();
  writeFileSync(stateOf(rig, 'is-a-backup'), 'Monday\n');
  await expect(rig.start()).rejects.toThrow('is a back-up of Monday');
  await acceptLoss(rig);
  expect((await sendWith(await rig.start(), proof)).status).toBe(401);
});

test.each(['SIGTERM', 'SIGKILL'] as const)('a start after %s under load finds no loss', async (signal) => {
  const rig = await Rig.spawn();
  await rig.admin('POST', '/revoke', { agent: stranger.name });
  const admitted: object[] = [];
  const callers = Array.from({ length: 4 }, async () => {
    for (let proof = planner.jis(); (await sendWith(rig, proof)).status === 200; proof = planner.jis())
      admitted.push(proof);
  });
  const ended = Promise.allSettled(callers);
  await expect.poll(() => admitted.length).toBeGreaterThan(20);
  await rig.stop(signal);
  await ended;

  await rig.start();
  expect([(await sendWith(rig, admitted.at(-1)!)).status, (await rig.push(stranger)).status]).toEqual([401, 401]);
  expect((await rig.push(planner)).status).toBe(200);
});

test('files of stale proofs that the gateway deleted are no loss', async () => {
  const { rig } = await withHistory();
  await rig.start();
  stepClock(3600);
  const uptime = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 3_600_000);
  onTestFinished(() => uptime.mockRestore());
  await rig.gateway!.services.store.cleanUp(Date.now(), 100);
  uptime.mockRestore();
  expect(readdirSync(stateOf(rig, 'proofs'))).not.toContain('1.bin');
  await rig.stop();
  expect((await (await rig.start()).push(planner)).status).toBe(200);
});

test('the state of version 0.1.0 is no loss, and from its first start on a loss shows', async () => {
  const rig = await Rig.prepare();
  const fixture = fileURLToPath(new URL('../compatibility/fixtures/0.1.0/sqlite/state', import.meta.url));
  cpSync(fixture, stateOf(rig), { recursive: true });
  // git keeps no file modes.
  chmodSync(stateOf(rig, 'gateway.key.json'), 0o600);
  await (await rig.start()).stop();
  rmSync(stateOf(rig, 'proofs'), { recursive: true });
  await expect(rig.start()).rejects.toThrow(/used proofs/);
});
