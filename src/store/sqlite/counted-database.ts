import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import type { Database, Sql, SqlValue } from '../database.js';

/** Every count has the same width, so that it overwrites the last one in place and needs no room on a full disk. */
const DIGITS = 16;
const COUNT_COMMIT = `INSERT INTO counters (name, value) VALUES ('commits', ?)
  ON CONFLICT (name) DO UPDATE SET value = excluded.value`;

async function rowsChanged(sql: Sql): Promise<number | undefined> {
  return (await sql.rows<{ total: number }>('SELECT total_changes() AS total'))[0]?.total;
}

/**
 * Counts the transactions that write, in the database and then in a file beside it. A crash can leave the file behind
 * but never ahead, so a database whose count is below the file's has gone back in time.
 */
export class CountedDatabase implements Database {
  private isOpen = true;

  private constructor(
    private readonly database: Database,
    private readonly descriptor: number,
    private commits: number,
    /** While this is above 0 nothing is counted, so that the loss still shows at the next start. */
    public missingCommits: number,
  ) {}

  static async open(database: Database, countFile: string): Promise<CountedDatabase> {
    const [row] = await database.rows<{ value: number }>("SELECT value FROM counters WHERE name = 'commits'");
    const commits = row?.value ?? 0;
    const descriptor = openSync(countFile, constants.O_RDWR | constants.O_CREAT, 0o600);
    const noted = Number(readFileSync(descriptor, 'utf8')) || 0;
    return new CountedDatabase(database, descriptor, commits, Math.max(0, noted - commits));
  }

  rows<Row>(statement: string, parameters?: readonly SqlValue[]): Promise<Row[]> {
    return this.database.rows(statement, parameters);
  }

  run(statement: string, parameters?: readonly SqlValue[]): Promise<void> {
    return this.transaction((sql) => sql.run(statement, parameters));
  }

  async transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const { result, count } = await this.database.transaction(async (sql) => {
      const before = await rowsChanged(sql);
      const result = await work(sql);
      if (this.missingCommits > 0 || (await rowsChanged(sql)) === before) return { result };
      const count = ++this.commits;
      await sql.run(COUNT_COMMIT, [count]);
      return { result, count };
    });
    if (count !== undefined) this.note(count);
    return result;
  }

  /** Counts on from the file's number. */
  async acceptLoss(): Promise<void> {
    this.commits += this.missingCommits;
    await this.database.run(COUNT_COMMIT, [this.commits]);
    this.missingCommits = 0;
  }

  async close(): Promise<void> {
    await this.database.close().finally(() => {
      if (this.isOpen) closeSync(this.descriptor);
      this.isOpen = false;
    });
  }

  private note(count: number): void {
    try {
      writeSync(this.descriptor, `${String(count).padStart(DIGITS, '0')}\n`, 0);
    } catch {
      // The transaction is committed and must be reported so. A file that is behind is no sign of a loss.
    }
  }
}
