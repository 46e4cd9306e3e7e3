import type { Database } from './database.js';
import { SqlReader } from './sql-reader.js';
import { SqlTransaction } from './sql-transaction.js';
import type { Denial, Settlement, Store, Transaction } from './store.js';

const FINISHED = "status IN ('delivered', 'failed', 'rejected', 'expired')";

/** What the SQLite and PostgreSQL stores share: everything but the path that each admitted request takes. */
export abstract class SqlStore extends SqlReader implements Store {
  private readonly listeners: ((subjects?: readonly string[]) => void)[] = [];

  constructor(
    protected readonly database: Database,
    protected knownRevision: number,
  ) {
    super(database);
  }

  abstract settle(settlement: Settlement): Promise<(Denial | undefined)[]>;
  abstract sync(): Promise<void>;

  revision(): number {
    return this.knownRevision;
  }

  onEvidenceChange(listener: (subjects?: readonly string[]) => void): void {
    this.listeners.push(listener);
  }

  async transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    const { result, change } = await this.database.transaction(async (sql) => {
      const transaction = new SqlTransaction(sql);
      return { result: await work(transaction), change: transaction.change };
    });
    if (change) this.advanceTo(change.revision, [...change.subjects]);
    return result;
  }

  async tidy(now: number, finishedHoldsKept: number): Promise<void> {
    await this.database.transaction(async (sql) => {
      await sql.run('DELETE FROM records WHERE discard_at <= ?', [now]);
      await sql.run('DELETE FROM quotas WHERE resets_at <= ?', [now]);
      await sql.run('DELETE FROM hold_usage WHERE count = 0');
      await sql.run(`DELETE FROM holds WHERE ${FINISHED} AND due_at <= ?`, [now]);
      await sql.run(
        `DELETE FROM holds WHERE id IN
           (SELECT id FROM holds WHERE ${FINISHED} ORDER BY due_at DESC, id DESC LIMIT 100000 OFFSET ?)`,
        [finishedHoldsKept],
      );
    });
  }

  close(): Promise<void> {
    return this.database.close();
  }

  protected advanceTo(revision: number, subjects?: readonly string[]): void {
    if (revision <= this.knownRevision) return;
    // Across a gap, someone else has changed evidence too, about names that are not known here.
    const known = revision === this.knownRevision + 1 ? subjects : undefined;
    this.knownRevision = revision;
    for (const listener of this.listeners) listener(known);
  }
}
