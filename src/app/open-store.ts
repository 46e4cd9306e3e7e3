import type { Snapshot } from '../config/snapshot.js';
import { migrateProofs, markShared, requireNeverShared, requireEmptyEmbeddedStore } from '../store/change-of-store.js';
import { openSqliteStore } from '../store/sqlite/sqlite-store.js';
import { makePrivateDatabaseFile } from '../store/state-folder.js';
import type { Store } from '../store/store.js';

/** The store that the config names. */
export async function openStore({ config, stateFolder, hash }: Snapshot): Promise<Store> {
  if (config.store === undefined) {
    requireNeverShared(stateFolder);
    makePrivateDatabaseFile(stateFolder);
    return openSqliteStore(stateFolder);
  }
  await requireEmptyEmbeddedStore(stateFolder);
  const { openPostgresStore } = await import('../store/postgres/open.js');
  const store = await openPostgresStore(config.store, config.name);
  try {
    await migrateProofs(stateFolder, store, config.name);
    markShared(stateFolder);
    await store.announce(hash);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
