import type { Database } from './database.js';
import { deleteExpiredMessages } from './sql-messages.js';
import { SqlReader } from './sql-reader.js';

const FINISHED = "status IN ('delivered', 'failed', 'rejected', 'expired')";

/** The step from one revision to a later one, and the subjects of the changed records if they are known. */
export interface EvidenceChange {
  since: number;
  revision: number;
  subjects: readonly string[] | undefined;
}

/** What the SQLite and PostgreSQL stores share: everything but how proofs, quotas and receipts are kept. */
export abstract class SqlStore extends SqlReader {
  private readonly listeners: ((subjects?: readonly string[]) => void)[] = [];

  constructor(
    protected readonly database: Database,
    protected knownRevision: number,
  ) {
    super(database);
  }

  revision(): number {
    return this.knownRevision;
  }

  onEvidenceChange(listener: (subjects?: readonly string[]) => void): void {
    this.listeners.push(listener);
  }

  async cleanUp(now: number, finishedHoldsKept: number): Promise<void> {
    await this.database.transaction(async (sql) => {
      await sql.run('DELETE FROM records WHERE discard_at <= ?', [now]);
      await sql.run('DELETE FROM hold_usage WHERE count = 0');
      await sql.run(`DELETE FROM holds WHERE ${FINISHED} AND due_at <= ?`, [now]);
      await sql.run(
        `DELETE FROM holds WHERE id IN
           (SELECT id FROM holds WHERE ${FINISHED} ORDER BY due_at DESC, id DESC LIMIT 100000 OFFSET ?)`,
        [finishedHoldsKept],
      );
    });
    await deleteExpiredMessages(this.database, now);
  }

  close(): Promise<void> {
    return this.database.close();
  }

  protected advanceTo({ since, revision, subjects }: EvidenceChange): void {
    if (revision <= this.knownRevision) return;
    // A gap in the revisions means that another replica changed evidence too, about unknown subjects.
    const known = since <= this.knownRevision ? subjects : undefined;
    this.knownRevision = revision;
    this.notifyListeners(known);
  }

  protected notifyListeners(subjects: readonly string[] | undefined): void {
    for (const listener of this.listeners) listener(subjects);
  }
}
