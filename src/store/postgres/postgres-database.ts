import type pg from 'pg';
import type { Database, Sql, SqlValue } from '../database.js';
import { createPool, type PoolSettings, sqlOn } from './connections.js';

const POOL: PoolSettings = { name: 'cortexgate', size: 8, statementMilliseconds: 5000 };
const MOST_WAITING = 2000;
const LONGEST_WAIT_MILLISECONDS = 10_000;
/** "cortexgt" in ASCII. Advisory locks belong to one database. */
const TRANSACTION_LOCK = 0x636f727465786774n;

/** A pool of connections. An advisory lock keeps the transactions of all replicas apart. */
export class PostgresDatabase implements Database {
  private pool: pg.Pool;
  private outage: Error | undefined;
  private lastInLine: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private closing: Promise<void> | undefined;

  constructor(private readonly url: string) {
    this.pool = createPool(url, POOL);
  }

  async rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]> {
    return sqlOn(this.usablePool()).rows(statement, parameters);
  }

  /** Atomic in itself, and not kept apart from transactions. */
  async run(statement: string, parameters?: readonly SqlValue[]): Promise<void> {
    await this.rows(statement, parameters);
  }

  /** They wait their turn here, so that a replica spends one connection on the lock. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    if (this.outage) return Promise.reject(this.outage);
    if (this.waiting >= MOST_WAITING) return Promise.reject(new Error('too many transactions are waiting'));
    const deadline = performance.now() + LONGEST_WAIT_MILLISECONDS;
    this.waiting += 1;
    const result = this.lastInLine.then(() => {
      this.waiting -= 1;
      if (performance.now() > deadline) throw new Error('a transaction waited too long for its turn');
      return this.commit(work);
    });
    this.lastInLine = result.catch(() => undefined);
    return result;
  }

  /** Until `resume`, everything fails at once. The connections go too: after a failover they may lead nowhere. */
  suspend(outage: Error): void {
    if (!this.outage && !this.closing) {
      this.pool.end().catch(() => undefined);
      this.pool = createPool(this.url, POOL);
    }
    this.outage = outage;
  }

  resume(): void {
    this.outage = undefined;
  }

  close(): Promise<void> {
    return (this.closing ??= this.lastInLine.then(() => this.pool.end()));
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
