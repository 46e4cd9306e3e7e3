import type { Snapshot } from '../config/snapshot.js';
import { InputError } from '../core/input-error.js';
import { openSqliteStore } from '../store/sqlite/sqlite-store.js';
import type { Store } from '../store/store.js';

/** The store that the config names. */
export function openStore({ config, stateFolder }: Snapshot): Promise<Store> {
  if (config.store !== undefined) throw new InputError('store: this build has only the embedded store');
  return openSqliteStore(stateFolder);
}
