import type pg from 'pg';
import { Mutex } from '../../core/mutex.js';
import type { Database, Sql, SqlValue } from '../database.js';
import { createPool, type DatabaseTarget, type PoolSettings, sqlOn } from './connections.js';

const POOL: PoolSettings = { name: 'cortexgate', size: 8, statementMilliseconds: 5000 };
/** "cortexgt" in ASCII. Advisory locks belong to one database. */
const TRANSACTION_LOCK = 0x636f727465786774n;

/** A connection pool. An advisory lock serialises the transactions of all replicas. */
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

  /** Transactions queue in this process, so that only one of its connections waits for the lock. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.transactions.run(() => this.commit(work));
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

  private async commit<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const client = await this.usablePool().connect();
    let reusable = false;
    try {
      await client.query(`BEGIN; SELECT pg_advisory_xact_lock(${TRANSACTION_LOCK})`);
      const result = await work(sqlOn(client)).catch(async (error: unknown) => {
        if (!this.outage) reusable = await client.query('ROLLBACK').then(Boolean, () => false);
        throw error;
      });
      // After an error that `work` caught, PostgreSQL answers COMMIT with a rollback, and with no error.
      if ((await client.query('COMMIT')).command !== 'COMMIT') throw new Error('the transaction was rolled back');
      reusable = true;
      return result;
    } finally {
      client.release(!reusable);
    }
  }
}
