import { existsSync, rmSync } from 'node:fs';
import { InputError, messageOf } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import type { CommitStore } from './commit.js';
import { countPending } from './hold.js';
import { sharedStoreFile } from './shared-store-file.js';
import { SqlReader } from './sql-reader.js';
import { loggedProofs } from './sqlite/proof-log.js';
import { SqliteDatabase } from './sqlite/sqlite-database.js';
import { databaseFile, hasDatabase, proofsFolder } from './state-folder.js';

const PROOFS_PER_BATCH = 2000;

/** The store is not migrated here, so one from before the mailbox has no such table. */
async function countUnreadMessages(database: SqliteDatabase): Promise<number> {
  if ((await database.rows("SELECT 1 FROM sqlite_master WHERE name = 'messages'")).length === 0) return 0;
  const statement = "SELECT COUNT(*) AS total FROM messages WHERE status = 'pending' AND expires_at > ?";
  return (await database.rows<{ total: number }>(statement, [Date.now()]))[0]?.total ?? 0;
}

/** Counts what a change of store would lose. Secrets, feeds, checkpoints and what is kept about receipts do not matter. */
async function inventory(file: string): Promise<string[]> {
  const database = new SqliteDatabase(file);
  try {
    if ((await database.rows("SELECT 1 FROM sqlite_master WHERE name = 'records'")).length === 0) return [];
    const records = await database.rows<{ kind: string; total: number }>(
      `SELECT kind, COUNT(*) AS total FROM records
       WHERE kind NOT IN ('secret', 'feed', 'traffic', 'last_receipts', 'charged_receipts',
         'chain_checkpoint', 'proof_checkpoint',
         'owners_at_upgrade', 'receipt_block', 'receipt_block_summary')
         AND (discard_at IS NULL OR discard_at > ?) GROUP BY kind`,
      [Date.now()],
    );
    const holds = { kind: 'pending hold', total: countPending(await new SqlReader(database).holdUsage()) };
    const messages = { kind: 'unread message', total: await countUnreadMessages(database) };
    return [holds, messages, ...records].filter(({ total }) => total > 0).map(({ kind, total }) => `${kind}: ${total}`);
  } finally {
    await database.close();
  }
}

/** Setting `store` must not silently lift a revocation, or drop a hold or a message. */
export async function requireEmptyEmbeddedStore(stateFolder: string): Promise<void> {
  if (!hasDatabase(stateFolder)) return;
  const file = databaseFile(stateFolder);
  const left = await inventory(file).catch((error: unknown) => {
    throw new InputError(`cannot tell what the embedded store ${file} holds: ${messageOf(error)}`);
  });
  if (left.length === 0) return;
  throw new InputError(
    `store is set, but the embedded store still holds what PostgreSQL would not know (${left.join(', ')}). ` +
      `Start without store to settle or note these; to go on without them, move ${file}* out of the state folder`,
  );
}

/** Spends in the shared store the proofs that the embedded one remembers, so that none can be used again. */
export async function migrateProofs(stateFolder: string, store: CommitStore, agent: Name): Promise<void> {
  const folder = proofsFolder(stateFolder);
  if (!existsSync(folder)) return;
  for (const proofs of loggedProofs(folder)) {
    for (let at = 0; at < proofs.length; at += PROOFS_PER_BATCH) {
      const usages = proofs.slice(at, at + PROOFS_PER_BATCH).map((proof) => ({ proof: { ...proof, actor: agent } }));
      await store.spend({ usages, capacity: Number.MAX_SAFE_INTEGER, seal: () => undefined });
    }
  }
  rmSync(folder, { recursive: true });
}

/** Removing `store` must not silently lift a revocation or drop a hold either. */
export function requireNeverShared(stateFolder: string): void {
  const marker = sharedStoreFile(stateFolder);
  if (!existsSync(marker)) return;
  throw new InputError(
    'store is not set, but this gateway has kept its revocations and holds in PostgreSQL. ' +
      `Set it again; to go on without them, delete ${marker} and run: cortexgate accept-loss`,
  );
}
