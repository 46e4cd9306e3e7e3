import type { Snapshot } from '../config/snapshot.js';
import { causeOf, InputError } from '../core/input-error.js';
import { Chain } from '../receipts/chain.js';
import { receiptsFolder } from '../receipts/segments.js';
import { migrateProofs, requireNeverShared, requireEmptyEmbeddedStore } from '../store/change-of-store.js';
import { openSqliteStore } from '../store/sqlite/sqlite-store.js';
import { loadGatewayKey, makePrivateDatabaseFile } from '../store/state-folder.js';
import type { Store } from '../store/store.js';

export function openChain({ config, stateFolder }: Snapshot): Chain {
  const keyPair = loadGatewayKey(stateFolder, config.name);
  try {
    return new Chain(receiptsFolder(stateFolder), keyPair);
  } catch (error) {
    throw new InputError(`cannot open the receipts in ${receiptsFolder(stateFolder)}: ${causeOf(error)}`);
  }
}

/** The store that the config names. */
export async function openStore({ config, stateFolder }: Snapshot): Promise<Store> {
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
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
