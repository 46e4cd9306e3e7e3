import type { SealedBatch } from './archive.js';
import type { GroupTransaction } from './commit.js';
import type { Sql, SqlValue } from './database.js';
import {
  type HeldRequest,
  type Hold,
  type HoldCap,
  type HoldTotals,
  isPending,
  repeatKeyColumn,
  type ShownRequest,
} from './hold.js';
import type { SqlCondition } from './preconditions.js';
import type { Collection } from './records.js';
import { SqlReader } from './sql-reader.js';

/** The columns of `holds` that can change: status, repeat_key, due_at, expires_at and data. */
function mutableColumns(hold: Hold): SqlValue[] {
  const repeatKey = hold.repeatKey === undefined ? null : repeatKeyColumn(hold.actor.name, hold.repeatKey);
  return [hold.status, repeatKey, Math.ceil(hold.dueAt), Math.ceil(hold.expiresAt), JSON.stringify(hold)];
}

/** What a changed record has for its revision until `RAISE_REVISION` has run. */
const NEXT_REVISION = -1;

/** These run last in a transaction that has changed evidence, so that it locks the counter for as short a time as it can. */
export const RAISE_REVISION = [
  "UPDATE counters SET value = value + 1 WHERE name = 'revision'",
  `UPDATE records SET revision = (SELECT value FROM counters WHERE name = 'revision') WHERE revision = ${NEXT_REVISION}`,
];

/** Keeps running totals, so that checking a cap does not count 100,000 rows. Only an actor's name has a dot, so no pool collides with one. */
export function addToUsage(added: readonly (readonly [pool: string, totals: HoldTotals])[]): SqlCondition {
  return [
    `INSERT INTO hold_usage (pool, count, bytes) VALUES ${added.map(() => '(?, ?, ?)').join(', ')}
     ON CONFLICT (pool) DO UPDATE SET count = hold_usage.count + excluded.count, bytes = hold_usage.bytes + excluded.bytes`,
    added.flatMap(([pool, { count, bytes }]) => [pool, count, bytes]),
  ];
}

/** A hold that begins or ceases to be pending. */
export interface UsageChange {
  hold: Hold;
  sign: 1 | -1;
  caps?: readonly HoldCap[];
}

export class SqlTransaction extends SqlReader implements GroupTransaction {
  /** The subject of each piece of evidence that this transaction has changed. */
  private readonly changed: string[] = [];
  /** Set when failed work could not be undone. The transaction must then not be committed. */
  private broken = false;

  /** Savepoints and writes of holds go to `holdSql`. */
  constructor(
    sql: Sql,
    readonly storeReceipts: (batch: SealedBatch) => Promise<void>,
    protected readonly holdSql = sql,
  ) {
    super(sql);
  }

  /** Returns the result of `work`, and the subjects of the evidence that it has changed. */
  async run<T>(work: (transaction: GroupTransaction) => Promise<T>): Promise<{ result: T; subjects: string[] }> {
    const result = await work(this);
    if (this.broken) throw new Error('a failed change could not be undone');
    return { result, subjects: [...new Set(this.changed)] };
  }

  async savepoint<T>(work: () => Promise<T>): Promise<T> {
    const { length } = this.changed;
    await this.holdSql.run('SAVEPOINT before_work');
    try {
      return await work();
    } catch (error) {
      this.changed.length = length;
      await this.holdSql.run('ROLLBACK TO before_work').catch(() => (this.broken = true));
      throw error;
    }
  }

  /** Enough for a store that runs one transaction at a time. */
  getForUpdate<T>(collection: Collection<T>, id: string): Promise<T | undefined> {
    return this.get(collection, id);
  }

  async put<T>(collection: Collection<T>, record: T): Promise<void> {
    const revision = this.noteChange(collection, record);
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
    this.noteChange(collection, record);
    await this.sql.run('DELETE FROM records WHERE kind = ? AND id = ?', [collection.kind, collection.id(record)]);
  }

  async insertHold(hold: Hold, { body, ...head }: HeldRequest, caps?: readonly HoldCap[]): Promise<void> {
    await this.holdSql.run(
      'INSERT INTO holds (id, actor, status, repeat_key, due_at, expires_at, data) VALUES (?, ?, ?, ?, ?, ?, ?)',
      [hold.id, hold.actor.name, ...mutableColumns(hold)],
    );
    await this.holdSql.run('INSERT INTO held_requests (id, head, body) VALUES (?, ?, ?)', [
      hold.id,
      JSON.stringify(head),
      body,
    ]);
    await this.countUsage({ hold, sign: 1, caps });
  }

  async updateHold(hold: Hold, changes: Partial<Hold>): Promise<Hold> {
    const next: Hold = { ...hold, ...changes, version: hold.version + 1 };
    await this.holdSql.run(
      'UPDATE holds SET status = ?, repeat_key = ?, due_at = ?, expires_at = ?, data = ?, owner = ? WHERE id = ?',
      [...mutableColumns(next), next.finished ? (next.finished.owner ?? '') : null, hold.id],
    );
    if (isPending(hold) && !isPending(next)) {
      await this.holdSql.run('DELETE FROM held_requests WHERE id = ?', [hold.id]);
      await this.countUsage({ hold, sign: -1 });
    }
    return next;
  }

  keepRequest(id: string, request: ShownRequest): Promise<void> {
    return this.holdSql.run('UPDATE holds SET kept_request = ? WHERE id = ?', [JSON.stringify(request), id]);
  }

  protected countUsage({ hold: { pool, actor, bytes }, sign }: UsageChange): Promise<void> {
    const totals = { count: sign, bytes: sign * bytes };
    return this.holdSql.run(...addToUsage([pool, actor.name].map((name) => [name, totals])));
  }

  private noteChange<T>(collection: Collection<T>, record: T): number | null {
    if (!collection.isEvidence?.(record)) return null;
    this.changed.push(collection.subject(record));
    return NEXT_REVISION;
  }
}

export async function readRevision(sql: Sql): Promise<number> {
  const [row] = await sql.rows<{ value: number }>("SELECT value FROM counters WHERE name = 'revision'");
  if (!row) throw new Error('the store has no revision counter');
  return row.value;
}
