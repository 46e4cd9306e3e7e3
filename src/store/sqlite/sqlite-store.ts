import { join } from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import type { ReplayKey } from '../../proof/prove.js';
import type { SealedBatch } from '../archive.js';
import type { Denial, Usage, UsageBatch } from '../commit.js';
import type { Sql } from '../database.js';
import { migrate } from '../migrations.js';
import { conditionOf, type Preconditions } from '../preconditions.js';
import { SqlStore } from '../sql-store.js';
import { readRevision } from '../sql-transaction.js';
import type { Store } from '../store.js';
import { ProofLog } from './proof-log.js';
import { Quotas } from './quotas.js';
import { SqliteDatabase } from './sqlite-database.js';

const LAST_RECEIPTS = 'last_receipts';

class SqliteStore extends SqlStore implements Store {
  constructor(
    database: SqliteDatabase,
    revision: number,
    private readonly proofs: ProofLog,
    private readonly quotas: Quotas,
  ) {
    super(database, revision);
  }

  async spend(batch: UsageBatch): Promise<(Denial | undefined)[]> {
    const { usages, capacity } = batch;
    const unmet = new Set<Usage>();
    for (const usage of usages) if (usage.preconditions && !(await this.areMet(usage.preconditions))) unmet.add(usage);

    const now = Date.now();
    const spent: ReplayKey[] = [];
    const spend = (key: ReplayKey): Denial | undefined => {
      const cause = this.proofs.memory.spend(key, capacity);
      if (cause) return { cause };
      spent.push(key);
      return undefined;
    };
    const denials = usages.map((usage): Denial | undefined => {
      const { challenge, proof, quotas } = usage;
      if (unmet.has(usage)) return { cause: 'precondition_failed' };
      if (challenge && spend(challenge)) return { cause: 'challenge_used' };
      return (proof && spend(proof)) ?? (quotas && this.quotas.take(quotas, now));
    });
    this.proofs.append(spent);
    batch.seal(denials);
    return denials;
  }

  async lastReceipts(): Promise<string | undefined> {
    const statement = 'SELECT data FROM records WHERE kind = ?';
    return (await this.database.rows<{ data: string }>(statement, [LAST_RECEIPTS]))[0]?.data;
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

  override async cleanUp(now: number, finishedHoldsKept: number): Promise<void> {
    await this.proofs.cleanUp(now);
    await this.database.transaction((sql) => this.quotas.save(sql, now));
    await super.cleanUp(now, finishedHoldsKept);
  }

  override async close(): Promise<void> {
    try {
      await this.proofs.close();
      await this.database.transaction((sql) => this.quotas.save(sql, Date.now()));
    } finally {
      await super.close();
    }
  }

  /** One batch is enough, because the committer syncs the receipts file before it stores the next. */
  protected storeReceipts(sql: Sql, { text }: SealedBatch): Promise<void> {
    const statement = "INSERT OR REPLACE INTO records (kind, id, subject, data) VALUES (?, '', '', ?)";
    return sql.run(statement, [LAST_RECEIPTS, text]);
  }

  /** A failed read counts as unmet, so only that request is retried and the rest of its batch goes on. */
  private async areMet(preconditions: Preconditions): Promise<boolean> {
    const [condition, parameters] = conditionOf(preconditions, 'data');
    return (await this.database.rows(`SELECT 1 WHERE ${condition}`, parameters).catch(() => [])).length > 0;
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
