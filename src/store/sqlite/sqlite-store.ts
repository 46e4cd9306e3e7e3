import { join } from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import type { ReplayKey } from '../../proof/prove.js';
import { migrate } from '../migrations.js';
import { premisesHold } from '../preconditions.js';
import { SqlStore } from '../sql-store.js';
import { readRevision } from '../sql-transaction.js';
import type { Charge, Denial, Settlement, Store } from '../store.js';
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

  async settle(settlement: Settlement): Promise<(Denial | undefined)[]> {
    const { charges, capacity } = settlement;
    const mistaken = new Set<Charge>();
    // A read that fails must not fail the others in the batch. Its own request will try it again.
    for (const charge of charges)
      if (charge.preconditions && !(await premisesHold(this, charge.preconditions).catch(() => false)))
        mistaken.add(charge);

    const now = Date.now();
    const spent: ReplayKey[] = [];
    const spend = (mark: ReplayKey): Denial | undefined => {
      const cause = this.proofs.memory.check(mark, capacity);
      if (cause) return { cause };
      this.proofs.memory.spend(mark, capacity);
      spent.push(mark);
      return undefined;
    };
    const denials = charges.map((charge): Denial | undefined => {
      const { challenge, proof, quotas } = charge;
      if (mistaken.has(charge) || (challenge && spend(challenge))) return { cause: 'mistaken' };
      return (proof && spend(proof)) ?? (quotas && this.quotas.take(quotas, now));
    });
    this.proofs.append(spent);
    settlement.seal(denials);
    return denials;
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
