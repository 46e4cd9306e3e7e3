import Sqlite from 'libsql';
import { LRUCache } from 'lru-cache';
import { Mutex } from '../../core/mutex.js';
import type { Database, Sql, SqlValue } from '../database.js';

class Connection implements Sql {
  private readonly statements = new LRUCache<string, Sqlite.Statement>({ max: 200 });
  private sqlite: Sqlite.Database | undefined;

  constructor(file: string) {
    this.sqlite = new Sqlite(file);
    this.sqlite.exec('PRAGMA busy_timeout = 1000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL');
  }

  /** The native library aborts the process on some calls to a closed connection, so this throws first. */
  get open(): Sqlite.Database {
    if (!this.sqlite) throw new Error('the store is closed');
    return this.sqlite;
  }

  rows<Row>(statement: string, parameters: readonly SqlValue[] = []): Promise<Row[]> {
    return new Promise((resolve) => {
      resolve(this.prepared(statement).all([...parameters]) as Row[]);
    });
  }

  run(statement: string, parameters: readonly SqlValue[] = []): Promise<void> {
    return new Promise((resolve) => {
      this.prepared(statement).run([...parameters]);
      resolve();
    });
  }

  close(): void {
    const { open } = this;
    this.sqlite = undefined;
    this.statements.clear();
    try {
      open.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } finally {
      open.close();
    }
  }

  private prepared(statement: string): Sqlite.Statement {
    const { open } = this;
    const prepared = this.statements.get(statement) ?? open.prepare(statement);
    this.statements.set(statement, prepared);
    return prepared;
  }
}

/** Reads have their own connection, so they neither wait for a transaction nor see uncommitted writes. */
export class SqliteDatabase implements Database {
  private readonly writer: Connection;
  private readonly reader: Connection;
  private readonly transactions = new Mutex();
  private syncsCommits = true;
  private closing: Promise<void> | undefined;

  constructor(file: string) {
    this.writer = new Connection(file);
    this.reader = new Connection(file);
  }

  rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]> {
    return this.reader.rows(statement, parameters);
  }

  run(statement: string, parameters?: readonly SqlValue[]): Promise<void> {
    return this.transaction((sql) => sql.run(statement, parameters));
  }

  /** A commit that is not `synced` survives the end of the process, but may not survive the loss of power. */
  transaction<T>(work: (sql: Sql) => Promise<T>, { synced = true } = {}): Promise<T> {
    return this.transactions.run(async () => {
      const { open: sqlite } = this.writer;
      // After some errors, such as a full disk, SQLite rolls back by itself. Later statements must not commit on their own.
      const whileOpen = (): Sql => {
        if (sqlite.inTransaction) return this.writer;
        throw new Error('the transaction was rolled back');
      };
      if (synced !== this.syncsCommits) sqlite.exec(`PRAGMA synchronous = ${synced ? 'FULL' : 'NORMAL'}`);
      this.syncsCommits = synced;
      sqlite.exec('BEGIN IMMEDIATE');
      try {
        const result = await work({
          rows: async (statement, parameters) => whileOpen().rows(statement, parameters),
          run: async (statement, parameters) => whileOpen().run(statement, parameters),
        });
        sqlite.exec('COMMIT');
        return result;
      } finally {
        if (sqlite.inTransaction) sqlite.exec('ROLLBACK');
      }
    });
  }

  close(): Promise<void> {
    return (this.closing ??= this.transactions.acquire().then((release) => {
      release();
      try {
        this.reader.close();
      } finally {
        this.writer.close();
      }
    }));
  }
}
