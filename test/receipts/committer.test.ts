import { createHash } from 'node:crypto';
import { renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chainsInFolder, listSegments } from '../../src/receipts/segments.js';
import { verifyChain } from '../../src/receipts/verify.js';
import { NOTES } from '../store/contract.js';
import { operator, planner, stranger } from '../support/actors.js';
import { call } from '../support/http.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, Rig } from '../support/rig.js';

const folderOf = (rig: Rig) => join(rig.folder, 'state/receipts');
const verify = (rig: Rig) => verifyChain(chainsInFolder(folderOf(rig))[0]!);

test.each([
  ['sign-ahead', '#14058'],
  ['durable', '#14078'],
])('under %s the receipt is written before the agent gets the request', async (audit, posture) => {
  const rig = await Rig.start((config) => (config.audit = audit));
  rig.agent.respond = (_request, response) => response.end(JSON.stringify(rig.receipts()));
  const { text } = await rig.push(planner);
  const body_sha256 = createHash('sha256').update(messageFrom(planner)).digest('hex');
  expect(JSON.parse(text)).toMatchObject([
    { seq: 1, actor: planner.name, action: 'ipoll_push', decision: 'admit', posture, floor: '#24358', body_sha256 },
  ]);
  expect(rig.receipts()[0]).toMatchObject({ timing_waived: true, policy: expect.any(String), sig: expect.any(String) });
  expect(text).not.toContain('hello');
});

test("holds and proven refusals get a receipt; unproven requests and reads of one's own hold do not", async () => {
  const rig = await Rig.start();
  await rig.send('GET', '/health');
  await rig.bound(stranger, 'GET', (await rig.push(stranger)).headers.location);
  await rig.push(planner, { to_agent: 'other' });
  expect(rig.receipts()).toMatchObject([{ decision: 'hold' }, { decision: 'reject', code: 'wrong_recipient' }]);
});

test('receipts that arrive together share one signature, and the chain goes on after a restart', async () => {
  const rig = await Rig.start();
  const { committer } = rig.gateway!.services;
  const ids = await Promise.all([1, 2, 3].map(() => committer.commit({ receipts: [{ event: 'decision' }] })));
  expect(ids).toEqual([1, 2, 3].map((seq) => ({ receipts: [`${committer.chain.id}-${seq}`] })));
  await rig.stop();
  await (await rig.start()).push(planner);
  expect(rig.receipts().map(({ sig }) => sig !== undefined)).toEqual([false, false, true, true]);
  expect(await verify(rig)).toMatchObject({ count: 4, problem: undefined });
});

test('the oldest segments are pruned at the cap, and what is left verifies', async () => {
  const rig = await Rig.start(({ limits }) => (limits.receipt_bytes = 10_000));
  for (let count = 0; count < 50; count += 1) await rig.push(planner);
  await rig.stop();
  const { firstSeq, problem } = await verify(rig);
  expect([firstSeq > 1, problem]).toEqual([true, undefined]);
  expect(listSegments(folderOf(rig)).reduce((sum, { path }) => sum + statSync(path).size, 0)).toBeLessThan(12_000);
});

test('while receipts cannot be written only a revocation succeeds, and the gateway recovers by itself', async () => {
  const rig = await Rig.start();
  const readiness = async () => (await call(rig.adminUrl, 'GET', '/readyz')).status;
  renameSync(folderOf(rig), `${folderOf(rig)}.away`);
  expectRefused(rig, await rig.push(planner), 'unavailable');
  expectRefused(rig, await rig.push(stranger), 'unavailable');
  expect(await readiness()).toBe(503);
  expect((await rig.admin('POST', '/revoke', { agent: 'planner' })).json).toMatchObject({
    stored: true,
    receipted: false,
  });

  renameSync(`${folderOf(rig)}.away`, folderOf(rig));
  await expect.poll(readiness).toBe(200);
  expectRefused(rig, await rig.push(planner), 'bad_proof');
  expect(await rig.metric('cortexgate_holds_pending')).toBe(0);
  expect((await verify(rig)).problem).toBeUndefined();
});

test('a change that throws stores nothing, and does not disturb those that share its transaction', async () => {
  const rig = await Rig.start();
  const { committer, store } = rig.gateway!.services;
  const change = (id) =>
    committer.change(async ({ transaction, addReceipt }) => {
      await transaction.put(NOTES, { id, about: '' });
      addReceipt({ event: 'evidence', step: id });
      if (id === 'b') throw new Error('undone');
    });
  const results = await Promise.allSettled(['a', 'b', 'c'].map(change));
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect((await store.list(NOTES)).map(({ id }) => id)).toEqual(['a', 'c']);
  expect(rig.receipts().map(({ step }) => step)).toEqual(['a', 'c']);
});

test('a change stands if only the receipts file fails, and no other follows until the file has its receipt', async () => {
  const rig = await Rig.start();
  const { committer, store } = rig.gateway!.services;
  const change = (id) =>
    committer.change(async ({ transaction, addReceipt }) => {
      await transaction.put(NOTES, { id, about: '' });
      addReceipt({ event: 'evidence', step: id });
    });
  renameSync(folderOf(rig), `${folderOf(rig)}.away`);
  await change('first');
  await expect(change('second')).rejects.toThrow('receipts cannot be written');
  expect((await store.list(NOTES)).map(({ id }) => id)).toEqual(['first']);

  renameSync(`${folderOf(rig)}.away`, folderOf(rig));
  await expect.poll(() => rig.receipts().map(({ step }) => step)).toEqual(['first', 'resumed']);
  expect((await verify(rig)).problem).toBeUndefined();
});

test('a revocation that was stored without its receipt gets it once, after a kill too', async () => {
  const rig = await Rig.spawn();
  renameSync(folderOf(rig), `${folderOf(rig)}.away`);
  expect((await rig.admin('POST', '/revoke', { agent: 'planner' })).json.receipted).toBe(false);
  await rig.stop('SIGKILL');
  await rig.spawn();
  const revoked = () => rig.receipts().filter(({ step }) => step === 'revoked');
  await expect.poll(revoked).toMatchObject([{ actor: planner.name, detail: { happened_at: expect.any(String) } }]);
  await rig.stop();
  expect(revoked()).toHaveLength(1);
});

test('while the receipts file lags, a revocation cannot be replayed, and each one gets its receipt later', async () => {
  const rig = await Rig.start();
  renameSync(folderOf(rig), `${folderOf(rig)}.away`);
  await rig.push(stranger);
  const body = JSON.stringify({ agent: 'planner', reason: 'first' });
  const proof = operator.rfc9421('POST', '/admin/revoke', body);
  const revoke = () => call(rig.adminUrl, 'POST', '/admin/revoke', proof, body);
  expect([(await revoke()).status, (await revoke()).json.code]).toEqual([200, 'replayed_proof']);
  await rig.admin('POST', '/revoke', { agent: 'planner', reason: 'second' });

  renameSync(`${folderOf(rig)}.away`, folderOf(rig));
  const reasons = () => rig.receipts().flatMap(({ step, detail }) => (step === 'revoked' ? detail.reason : []));
  await expect.poll(reasons).toEqual(['first', 'second']);
});
