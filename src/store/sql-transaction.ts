import type { SealedBatch } from './archive.js';
import type { GroupTransaction } from './commit.js';
import type { Sql, SqlValue } from './database.js';
import { type HeldRequest, type Hold, isPending, repeatKeyColumn } from './hold.js';
import type { Collection } from './records.js';
import { SqlReader } from './sql-reader.js';

/** The columns of `holds` that can change: status, repeat_key, due_at, expires_at and data. */
function mutableColumns(hold: Hold): SqlValue[] {
  const repeatKey = hold.repeatKey === undefined ? null : repeatKeyColumn(hold.actor.name, hold.repeatKey);
  return [hold.status, repeatKey, Math.ceil(hold.dueAt), Math.ceil(hold.expiresAt), JSON.stringify(hold)];
}

export class SqlTransaction extends SqlReader implements GroupTransaction {
  /** Set once this transaction has changed evidence. */
  change: { revision: number; subjects: Set<string> } | undefined;
  /** Set when failed work could not be undone. The transaction must then not be committed. */
  broken = false;

  constructor(
    sql: Sql,
    readonly storeReceipts: (batch: SealedBatch) => Promise<void>,
  ) {
    super(sql);
  }

  async savepoint<T>(work: () => Promise<T>): Promise<T> {
    const { change } = this;
    await this.sql.run('SAVEPOINT before_work');
    try {
      return await work();
    } catch (error) {
      this.change = change;
      await this.sql.run('ROLLBACK TO before_work').catch(() => (this.broken = true));
      throw error;
    }
  }

  async put<T>(collection: Collection<T>, record: T): Promise<void> {
    const revision = await this.noteChange(collection, record);
    const discardAt = collection.discardAt?.(record);
    await this.sql.run(
      `INSERT INTO records (kind, id, subject, data, revision, discard_at) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (kind, id) DO UPDATE
       SET subject = excluded.subject, data = excluded.data, revision = excluded.revision, discard_at = excluded.discard_at`,
      [
        collection.kind,
        collection.id(record),
        collection.subject(record),
        JSON.stringify(record),
        revision,
        discardAt === undefined ? null : Math.ceil(discardAt),
      ],
    );
  }

  async remove<T>(collection: Collection<T>, record: T): Promise<void> {
    await this.noteChange(collection, record);
    await this.sql.run('DELETE FROM records WHERE kind = ? AND id = ?', [collection.kind, collection.id(record)]);
  }

  async insertHold(hold: Hold, { body, ...head }: HeldRequest): Promise<void> {
    await this.sql.run(
      'INSERT INTO holds (id, actor, status, repeat_key, due_at, expires_at, data) VALUES (?, ?, ?, ?, ?, ?, ?)',
      [hold.id, hold.actor.name, ...mutableColumns(hold)],
    );
    await this.sql.run('INSERT INTO held_requests (id, head, body) VALUES (?, ?, ?)', [
      hold.id,
      JSON.stringify(head),
      body,
    ]);
    await this.countUsage(hold, 1);
  }

  async updateHold(hold: Hold, changes: Partial<Hold>): Promise<Hold> {
    const next: Hold = { ...hold, ...changes, version: hold.version + 1 };
    await this.sql.run(
      'UPDATE holds SET status = ?, repeat_key = ?, due_at = ?, expires_at = ?, data = ?, owner = ? WHERE id = ?',
      [...mutableColumns(next), next.finished ? (next.finished.owner ?? '') : null, hold.id],
    );
    if (isPending(hold) && !isPending(next)) {
      await this.sql.run('DELETE FROM held_requests WHERE id = ?', [hold.id]);
      await this.countUsage(hold, -1);
    }
    return next;
  }

  /** Keeps running totals, so that checking a cap does not count 100,000 rows. Only an actor's name has a dot, so no pool collides with one. */
  private async countUsage({ pool, actor, bytes }: Hold, sign: 1 | -1): Promise<void> {
    await this.sql.run(
      `INSERT INTO hold_usage (pool, count, bytes) VALUES (?, ?, ?), (?, ?, ?)
       ON CONFLICT (pool) DO UPDATE SET count = hold_usage.count + excluded.count, bytes = hold_usage.bytes + excluded.bytes`,
      [pool, sign, sign * bytes, actor.name, sign, sign * bytes],
    );
  }

  private async noteChange<T>(collection: Collection<T>, record: T): Promise<number | null> {
    if (!collection.isEvidence?.(record)) return null;
    if (!this.change) {
      await this.sql.run("UPDATE counters SET value = value + 1 WHERE name = 'revision'");
      this.change = { revision: await readRevision(this.sql), subjects: new Set() };
    }
    this.change.subjects.add(collection.subject(record));
    return this.change.revision;
  }
}

export async function readRevision(sql: Sql): Promise<number> {
  const [row] = await sql.rows<{ value: number }>("SELECT value FROM counters WHERE name = 'revision'");
  if (!row) throw new Error('the store has no revision counter');
  return row.value;
}
