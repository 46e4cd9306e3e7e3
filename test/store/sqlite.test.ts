import { appendFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SqliteDatabase } from '../../src/store/sqlite/sqlite-database.js';
import { openSqliteStore } from '../../src/store/sqlite/sqlite-store.js';
import { scratchFolder } from '../support/files.js';
import { newReplayKey, spend, storeContract } from './contract.js';

describe('the embedded store', () => {
  storeContract(() => {
    const folder = scratchFolder();
    return () => openSqliteStore(folder);
  });
});

test('thousands of spent proofs survive a torn record', async () => {
  const [folder, keys] = [scratchFolder(), Array.from({ length: 5000 }, () => newReplayKey())];
  const store = await openSqliteStore(folder);
  expect(new Set(await spend(store, keys, 1e6))).toEqual(new Set(['spent']));
  await store.close();
  appendFileSync(join(folder, 'proofs/1.bin'), 'torn');
  const again = await openSqliteStore(folder);
  expect(new Set(await spend(again, keys, 1e6))).toEqual(new Set(['replayed']));
  await again.close();
});

test('cleaning up stale proofs frees their capacity and deletes their file', async () => {
  const folder = scratchFolder();
  const store = await openSqliteStore(folder);
  const stale = Array.from({ length: 8 }, () => newReplayKey(undefined, 1_700_000_000));
  expect(await spend(store, stale, 4)).toContain('memory_full');
  await store.cleanUp(Date.now(), 1);
  expect(readdirSync(join(folder, 'proofs'))).toEqual(['2.bin', 'forgotten.json']);
  expect(await spend(store, [stale[0], newReplayKey()], 4)).toEqual(['forgotten', 'spent']);
  await store.close();
});

test('a store from a newer version is refused', async () => {
  const folder = scratchFolder();
  await (await openSqliteStore(folder)).close();
  const database = new SqliteDatabase(join(folder, 'cortexgate.db'));
  await database.run("UPDATE counters SET value = 999 WHERE name = 'schema'");
  await database.close();
  await expect(openSqliteStore(folder)).rejects.toThrow('upgrade');
});
