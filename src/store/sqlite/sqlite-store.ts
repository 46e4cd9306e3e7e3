import { join } from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import type { ProofMark } from '../../proof/prove.js';
import { migrate } from '../migrations.js';
import { SqlStore } from '../sql-store.js';
import { readRevision } from '../sql-transaction.js';
import type { Denial, Settlement, Store } from '../store.js';
import { ProofLog } from './proof-log.js';
import { Quotas } from './quotas.js';
import { SqliteDatabase } from './sqlite-database.js';

class SqliteStore extends SqlStore {
  constructor(
    database: SqliteDatabase,
    revision: number,
    private readonly proofs: ProofLog,
    private readonly quotas: Quotas,
  ) {
    super(database, revision);
  }

  settle(settlement: Settlement): Promise<(Denial | undefined)[]> {
    return new Promise((resolve) => {
      const { charges, capacity } = settlement;
      const now = Date.now();
      const spent: ProofMark[] = [];
      const denials = charges.map(({ proof, quota }): Denial | undefined => {
        if (proof) {
          const cause = this.proofs.memory.check(proof, capacity);
          if (cause) return { cause };
          this.proofs.memory.spend(proof, capacity);
          spent.push(proof);
        }
        return quota && this.quotas.take(quota, now);
      });
      this.proofs.append(spent);
      settlement.seal(denials);
      resolve(denials);
    });
  }

  sync(): Promise<void> {
    return this.proofs.sync();
  }

  announce(): Promise<void> {
    return Promise.resolve();
  }

  replicasAgree(): Promise<boolean> {
    return Promise.resolve(true);
  }

  override async tidy(now: number, finishedHoldsKept: number): Promise<void> {
    await this.proofs.tidy(now);
    await this.database.transaction((sql) => this.quotas.save(sql, now));
    await super.tidy(now, finishedHoldsKept);
  }

  override async close(): Promise<void> {
    try {
      await this.proofs.close();
      await this.database.transaction((sql) => this.quotas.save(sql, Date.now()));
    } finally {
      await super.close();
    }
  }
}

/** The embedded store. The caller must hold the lock on `stateFolder`. */
export async function openSqliteStore(stateFolder: string): Promise<Store> {
  try {
    const database = new SqliteDatabase(join(stateFolder, 'cortexgate.db'));
    await migrate(database, { key: 'TEXT', bytes: 'BLOB' });
    const proofs = new ProofLog(join(stateFolder, 'proofs'));
    return new SqliteStore(database, await readRevision(database), proofs, await Quotas.load(database));
  } catch (error) {
    throw new InputError(`cannot open the store in ${stateFolder}: ${messageOf(error)}`);
  }
}
