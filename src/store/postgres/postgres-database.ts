import type pg from 'pg';
import { Mutex } from '../../core/mutex.js';
import type { Locking } from '../commit.js';
import type { Database, Sql, SqlValue } from '../database.js';
import { createPool, type DatabaseTarget, type PoolSettings, sqlOn } from './connections.js';
import type { FinalStatements } from './final-statements.js';

const POOL: PoolSettings = { name: 'cortexgate', size: 8, statementMilliseconds: 5000 };
/** "cortexgt" in ASCII. Advisory locks belong to one database. */
export const TRANSACTION_LOCK = 0x636f727465786774n;
const BEGIN: Record<Locking, string> = {
  exclusive: `BEGIN; SELECT pg_advisory_xact_lock(${TRANSACTION_LOCK})`,
  shared: `BEGIN; SELECT pg_advisory_xact_lock_shared(${TRANSACTION_LOCK})`,
  none: 'BEGIN',
};

type Work<T> = (sql: Sql) => Promise<{ result: T; last?: FinalStatements }>;
/** `rows` are those of the last of the final statements. */
interface Committed<T> {
  result: T;
  rows: unknown[];
}

/** A connection pool. An advisory lock keeps apart the transactions of all replicas, as their `Locking` says. */
export class PostgresDatabase implements Database {
  private pool: pg.Pool;
  private outage: Error | undefined;
  private readonly transactions = new Mutex();
  private closing: Promise<void> | undefined;

  constructor(private readonly target: DatabaseTarget) {
    this.pool = createPool(target, POOL);
  }

  async rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]> {
    return sqlOn(this.usablePool()).rows(statement, parameters);
  }

  /** One atomic statement. It does not take the advisory lock. */
  async run(statement: string, parameters?: readonly SqlValue[]): Promise<void> {
    await this.rows(statement, parameters);
  }

  async transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return (await this.transactionWith('exclusive', async (sql) => ({ result: await work(sql) }))).result;
  }

  /** Exclusive transactions queue in this process, so that only one of its connections waits for that lock. */
  transactionWith<T>(locking: Locking, work: Work<T>): Promise<Committed<T>> {
    const commit = (): Promise<Committed<T>> => this.commit(locking, work);
    return locking === 'exclusive' ? this.transactions.run(commit) : commit();
  }

  /** Until `resume`, every statement fails at once. The connections are replaced, because a failover may have broken them. */
  suspend(outage: Error): void {
    if (!this.outage && !this.closing) {
      this.pool.end().catch(() => undefined);
      this.pool = createPool(this.target, POOL);
    }
    this.outage = outage;
  }

  resume(): void {
    this.outage = undefined;
  }

  close(): Promise<void> {
    return (this.closing ??= this.transactions.run(() => this.pool.end()));
  }

  private usablePool(): pg.Pool {
    if (this.outage) throw this.outage;
    return this.pool;
  }

  private async commit<T>(locking: Locking, work: Work<T>): Promise<Committed<T>> {
    const client = await this.usablePool().connect();
    let reusable = false;
    try {
      await client.query(BEGIN[locking]);
      const { result, last = [] } = await work(sqlOn(client)).catch(async (error: unknown) => {
        if (!this.outage) reusable = await client.query('ROLLBACK').then(Boolean, () => false);
        throw error;
      });
      // For a text of several statements the driver returns a result for each.
      const results = [await client.query([...last, 'COMMIT'].join(';\n'))].flat();
      // After an error that `work` caught, PostgreSQL answers COMMIT with a rollback, and with no error.
      if (results.at(-1)?.command !== 'COMMIT') throw new Error('the transaction was rolled back');
      reusable = true;
      return { result, rows: results.at(-2)?.rows ?? [] };
    } finally {
      client.release(!reusable);
    }
  }
}
