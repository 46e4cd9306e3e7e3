import { setImmediate as nextTurn } from 'node:timers/promises';
import Sqlite from 'libsql';
import { LRUCache } from 'lru-cache';
import type { Database, Sql, SqlValue } from '../database.js';

const MOST_TRANSACTIONS_A_COMMIT = 128;

interface Waiting {
  work: (sql: Sql) => Promise<unknown>;
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
}

/** One connection. Transactions that arrive together share one synced commit, each within its own savepoint. */
export class SqliteDatabase implements Database {
  private readonly connection: Sqlite.Database;
  private readonly statements = new LRUCache<string, Sqlite.Statement>({ max: 200 });
  private readonly waiting: Waiting[] = [];
  private draining: Promise<void> | undefined;
  private uncommitted: Promise<void> | undefined;
  private closed = false;

  private readonly direct: Sql = {
    rows: <Row>(statement: string, parameters: readonly SqlValue[] = []) =>
      new Promise<Row[]>((resolve) => {
        resolve(this.prepared(statement).all([...parameters]) as Row[]);
      }),
    run: (statement, parameters = []) =>
      new Promise((resolve) => {
        this.prepared(statement).run([...parameters]);
        resolve();
      }),
  };

  constructor(file: string) {
    this.connection = new Sqlite(file);
    this.connection.exec('PRAGMA busy_timeout = 1000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  }

  async rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]> {
    // On this one connection, a read made during a transaction would see what may yet be rolled back.
    while (this.uncommitted) await this.uncommitted;
    return this.direct.rows(statement, parameters);
  }

  run(statement: string, parameters?: readonly SqlValue[]): Promise<void> {
    return this.transaction((sql) => sql.run(statement, parameters));
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      this.waiting.push({ work, resolve: resolve as Waiting['resolve'], reject });
      this.draining ??= this.drain();
    });
  }

  async close(): Promise<void> {
    await this.draining;
    if (this.closed) return;
    this.closed = true;
    this.statements.clear();
    try {
      this.connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } finally {
      this.connection.close();
    }
  }

  private prepared(statement: string): Sqlite.Statement {
    this.requireOpen();
    const prepared = this.statements.get(statement) ?? this.connection.prepare(statement);
    this.statements.set(statement, prepared);
    return prepared;
  }

  /** The native library aborts the process on some calls to a closed connection. */
  private requireOpen(): void {
    if (this.closed) throw new Error('the store is closed');
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      await nextTurn();
      this.uncommitted = this.commit(this.waiting.splice(0, MOST_TRANSACTIONS_A_COMMIT));
      await this.uncommitted;
      this.uncommitted = undefined;
    }
    this.draining = undefined;
  }

  private async commit(group: Waiting[]): Promise<void> {
    const results = new Map<Waiting, unknown>();
    try {
      this.requireOpen();
      this.connection.exec('BEGIN IMMEDIATE');
      for (const member of group) {
        this.connection.exec('SAVEPOINT member');
        try {
          results.set(member, await member.work(this.direct));
        } catch (error) {
          member.reject(error);
          this.connection.exec('ROLLBACK TO member');
        }
        this.connection.exec('RELEASE member');
      }
      this.connection.exec('COMMIT');
      for (const [member, result] of results) member.resolve(result);
    } catch (error) {
      for (const member of group) member.reject(error);
      // After some errors, such as a full disk, SQLite has rolled back already.
      if (!this.closed && this.connection.inTransaction) this.connection.exec('ROLLBACK');
    }
  }
}
