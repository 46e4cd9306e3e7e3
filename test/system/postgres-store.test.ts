import { describe, expect, onTestFinished, test } from 'vitest';
import { openPostgresStore } from '../../src/store/postgres/open.js';
import { newReplayKey, NOTES, put, spend, storeContract } from '../store/contract.js';
import { DatabaseLink } from '../support/database-link.js';
import { query } from '../support/postgres.js';
import { postgresForFile } from '../support/replicas.js';

const postgres = postgresForFile();
const seconds = () => Math.floor(Date.now() / 1000);

async function open(url, agent = 'worker.aint') {
  const store = await openPostgresStore(url, agent);
  onTestFinished(() => store.close());
  return store;
}

async function twoStores() {
  const url = await postgres().newDatabase();
  const [one, other] = await Promise.all([open(url), open(url)]);
  return { url, one, other };
}

describe('the shared store', () => {
  storeContract(async () => {
    const url = await postgres().newDatabase();
    return () => openPostgresStore(url, 'worker.aint');
  });
});

test('stores that open together migrate once, and their transactions never overlap', async () => {
  const url = await postgres().newDatabase();
  const stores = await Promise.all(Array.from({ length: 6 }, () => open(url)));
  const count = (store) =>
    store.transaction(async (transaction) => {
      const total = ((await transaction.get(NOTES, 'a'))?.total ?? 0) + 1;
      await transaction.put(NOTES, { id: 'a', about: '', total });
    });
  await Promise.all(stores.flatMap((store) => [count(store), count(store), count(store)]));
  expect(await stores[0]!.get(NOTES, 'a')).toMatchObject({ total: 18 });
});

test('a transaction in which a statement failed is never reported as committed', async () => {
  const { one } = await twoStores();
  const swallowing = one.transaction(async (transaction) => {
    await transaction.put(NOTES, { id: 'a', about: '' });
    await transaction.list(NOTES, { limit: -1 }).catch(() => undefined);
  });
  await expect(swallowing).rejects.toThrow('rolled back');
});

test('batches in opposite orders do not deadlock, and share their proofs and quotas', async () => {
  const { one, other } = await twoStores();
  for (let round = 0; round < 10; round += 1) {
    const proofs = Array.from({ length: 200 }, () => ({ proof: newReplayKey() }));
    const quotas = proofs.map((_, index) => ({
      quotas: [{ key: `${round} ${index}`, rate: { count: 1, seconds: 99 } }],
    }));
    for (const usages of [proofs, quotas]) {
      const denials = await Promise.all([
        one.spend({ usages, capacity: 1e6, seal: () => undefined }),
        other.spend({ usages: usages.toReversed(), capacity: 1e6, seal: () => undefined }),
      ]);
      expect(denials.flat().filter(Boolean)).toHaveLength(200);
    }
  }
});

test('a proof is dropped only when stale by both clocks, which frees its capacity and never makes it valid again', async () => {
  const { url, one, other } = await twoStores();
  const [old, fresh] = [
    Array.from({ length: 8 }, () => newReplayKey(undefined, seconds() - 600)),
    newReplayKey('b.aint'),
  ];
  expect(await spend(one, old, 8)).toContain('memory_full');
  expect(await spend(one, [fresh], 8)).toEqual(['spent']);
  const before = await query(url, 'SELECT count(*) FROM proofs');
  await one.cleanUp(Date.now() - 3_600_000, 1);
  expect(await query(url, 'SELECT count(*) FROM proofs')).toEqual(before);
  await one.cleanUp(Date.now() + 3_600_000, 1);
  expect(await spend(other, [old[0], fresh, newReplayKey()], 8)).toEqual(['forgotten', 'replayed', 'spent']);
});

test('a change or a removal at another replica is reported with its subjects', async () => {
  const { one, other } = await twoStores();
  const [notified, note] = [[] as unknown[], { id: 'a', about: 'ann.aint', counts: true }];
  other.onEvidenceChange((subjects) => notified.push(subjects));
  await put(one, note);
  await put(other, { id: 'b', about: 'bob.aint', counts: true });
  expect(notified.flat().sort()).toEqual(['ann.aint', 'bob.aint']);
  notified.length = 0;
  await one.transaction((transaction) => transaction.remove(NOTES, note));
  await expect.poll(() => notified).toEqual([['ann.aint']]);
});

test('a database that is set back to an earlier revision is not used', async () => {
  const { url, one } = await twoStores();
  for (const id of 'abc') await put(one, { id, about: id, counts: true });
  await query(url, "DELETE FROM evidence_changes; UPDATE counters SET value = 1 WHERE name = 'revision'");
  await expect(put(one, { id: 'd', about: 'd', counts: true })).rejects.toThrow('gone back');
  await expect.poll(() => one.count(NOTES).catch(String)).toMatch('gone back');
});

test('replicas agree once the last one has the config, has stopped, or has not been heard from', async () => {
  const { url, one, other } = await twoStores();
  await Promise.all([one.announce('new'), other.announce('old')]);
  expect([await one.replicasAgree('new'), await other.replicasAgree('old')]).toEqual([false, false]);
  await other.announce('new');
  expect(await one.replicasAgree('new')).toBe(true);
  await other.announce('old');
  await query(url, "UPDATE replicas SET seen_at = now() - interval '1 minute' WHERE policy = 'old'");
  expect(await one.replicasAgree('new')).toBe(true);
  await other.announce('old');
  await other.close();
  expect(await one.replicasAgree('new')).toBe(true);
});

test('a store fails fast while the database is unreachable, and on reconnecting does not assume that it is the only replica', async () => {
  const link = await DatabaseLink.to(await postgres().newDatabase());
  const store = await open(link.url);
  link.silent = true;
  await expect.poll(() => store.count(NOTES).catch(String), { timeout: 30_000 }).toMatch('out of reach');
  expect(() => store.revision()).toThrow('out of reach');
  link.silent = false;
  await expect.poll(() => store.revision()).toBe(0);
  expect(await store.replicasAgree('any')).toBe(false);
  await expect.poll(() => store.replicasAgree('any')).toBe(true);
});

test('the chains of replicas that are gone are dropped whole, oldest first, beyond the cap', async () => {
  const { url, one } = await twoStores();
  const archive = one.archive!;
  for (const chain of ['running', 'oldest', 'older', 'old']) {
    await archive.open(chain);
    await archive.append({ chain, firstSeq: 1, lastSeq: 1, head: 'h', text: 'x'.repeat(100) });
  }
  await archive.open('running');
  await one.announce('any');
  await query(url, "UPDATE chains SET written_at = now() - interval '1 day' * (10 - id)");
  await archive.cleanUp(150);
  expect(await archive.chains()).toEqual(['old', 'older', 'running']);
  expect(await query(url, 'SELECT FROM receipts UNION ALL SELECT FROM chains')).toHaveLength(6);
});

test("another agent's database, and a newer format, are refused", async () => {
  const { url } = await twoStores();
  await expect(open(url, 'other.aint')).rejects.toThrow('belongs to the gateways of worker.aint');
  await query(url, "UPDATE counters SET value = 999 WHERE name = 'postgres_schema'");
  await expect(open(url)).rejects.toThrow('upgrade');
});

test.each([
  ['hunter2', 'password authentication failed'],
  ['hunter2/x', 'Percent-encode'],
  ['1#hunter2', 'Percent-encode'],
])('the password %s is not shown', async (password, cause) => {
  const message = await open(postgres().url().replace(postgres().password, password)).catch(String);
  expect(message).toMatch(cause);
  expect(message).not.toMatch('hunter2');
});
