import type { Name } from '../core/names.js';
import type { Sql, SqlValue } from './database.js';
import {
  type HeldRequest,
  type Hold,
  type HoldFilter,
  type HoldReader,
  type HoldsOfOwner,
  type HoldStatus,
  type HoldTotals,
  NEVER_DUE,
  PENDING_STATUSES,
  repeatKeyColumn,
  type ShownRequest,
} from './hold.js';
import type { SqlCondition } from './preconditions.js';
import type { Collection, RecordFilter, RecordReader } from './records.js';
import { SqlMessages } from './sql-messages.js';

/** A condition and its parameter or parameters. It is left out where there is no parameter. */
type Condition = [clause: string, parameter: SqlValue | readonly string[] | undefined];

function where(conditions: Condition[]): SqlCondition {
  const clauses = ['1 = 1'];
  const parameters: SqlValue[] = [];
  for (const [clause, parameter] of conditions) {
    if (parameter === undefined) continue;
    const values = (Array.isArray(parameter) ? parameter : [parameter]) as SqlValue[];
    // SQL has no empty list. No name is empty, so ('') matches nothing either.
    clauses.push(clause.replace('?', values.map(() => '?').join(', ') || "''"));
    parameters.push(...values);
  }
  return [clauses.join(' AND '), parameters];
}

function recordsWhere({ kind }: Collection<never>, subject?: string, after?: string): SqlCondition {
  return where([
    ['kind = ?', kind],
    ['subject = ?', subject],
    ['id > ?', after],
  ]);
}

function ownedBy({ owner, agents, agentsBeforeUpgrade }: HoldsOfOwner): SqlCondition {
  const [pending, ofPending] = where([
    ['status IN (?)', PENDING_STATUSES],
    ['actor IN (?)', agents],
  ]);
  const [old, ofOld] = where([
    ['owner IS NULL AND status NOT IN (?)', PENDING_STATUSES],
    ['actor IN (?)', agentsBeforeUpgrade],
  ]);
  return [`(owner = ? OR (${pending}) OR (${old}))`, [owner, ...ofPending, ...ofOld]];
}

const NO_LIMIT = Number.MAX_SAFE_INTEGER;
const NO_OLDER_DELIVERY = `NOT EXISTS (SELECT 1 FROM holds AS older
  WHERE older.actor = holds.actor AND older.status = 'released' AND older.id < holds.id AND older.due_at < ?)`;

/** The store's reads, in the SQL that SQLite and PostgreSQL share. */
export class SqlReader implements RecordReader, HoldReader {
  readonly messages: SqlMessages;

  constructor(protected readonly sql: Sql) {
    this.messages = new SqlMessages(sql);
  }

  async get<T>({ kind }: Collection<T>, id: string): Promise<T | undefined> {
    return (await this.select<T>('SELECT data FROM records WHERE kind = ? AND id = ?', [kind, id]))[0];
  }

  list<T>(collection: Collection<T>, { subject, after, limit = NO_LIMIT }: RecordFilter = {}): Promise<T[]> {
    const [clause, parameters] = recordsWhere(collection, subject, after);
    return this.select(`SELECT data FROM records WHERE ${clause} ORDER BY id LIMIT ?`, [...parameters, limit]);
  }

  async count(collection: Collection<never>, subject?: string): Promise<number> {
    const [clause, parameters] = recordsWhere(collection, subject);
    const statement = `SELECT COUNT(*) AS total FROM records WHERE ${clause}`;
    const [row] = await this.sql.rows<{ total: number }>(statement, parameters);
    return row?.total ?? 0;
  }

  async evidenceAbout(subject: string): Promise<<T>(collection: Collection<T>) => T[]> {
    const rows = await this.sql.rows<{ kind: string; data: string }>(
      'SELECT kind, data FROM records WHERE subject = ? AND revision IS NOT NULL',
      [subject],
    );
    return <T>({ kind }: Collection<T>) =>
      rows.filter((row) => row.kind === kind).map(({ data }) => JSON.parse(data) as T);
  }

  async subjectsSince(revision: number): Promise<string[]> {
    const statement = 'SELECT DISTINCT subject FROM records WHERE revision > ?';
    return (await this.sql.rows<{ subject: string }>(statement, [revision])).map(({ subject }) => subject);
  }

  async mentions(name: Name): Promise<boolean> {
    const statement = `SELECT 1 AS found FROM records WHERE subject = ? UNION ALL SELECT 1 FROM holds WHERE actor = ?
      UNION ALL SELECT 1 FROM messages WHERE sender = ? OR recipient = ? LIMIT 1`;
    return (await this.sql.rows(statement, [name, name, name, name])).length > 0;
  }

  async hold(id: string): Promise<Hold | undefined> {
    return (await this.select<Hold>('SELECT data FROM holds WHERE id = ?', [id]))[0];
  }

  async holdByRepeatKey(actor: Name, repeatKey: string): Promise<Hold | undefined> {
    const statement = 'SELECT data FROM holds WHERE repeat_key = ? ORDER BY id DESC LIMIT 1';
    return (await this.select<Hold>(statement, [repeatKeyColumn(actor, repeatKey)]))[0];
  }

  holds(filter: HoldFilter): Promise<Hold[]> {
    const [clause, parameters] = where([
      ['status IN (?)', filter.statuses],
      ['actor IN (?)', filter.actors],
      ['actor NOT IN (?)', filter.exceptActors],
      ['due_at <= ?', filter.dueBy],
      ['expires_at <= ?', filter.expiredBy],
      [NO_OLDER_DELIVERY, filter.firstOfActor ? NEVER_DUE : undefined],
      [filter.newestFirst ? 'id < ?' : 'id > ?', filter.after],
    ]);
    const { limit = NO_LIMIT } = filter;
    const order = filter.expiredBy === undefined ? `id${filter.newestFirst ? ' DESC' : ''}` : 'expires_at';
    const [owned, ofOwner] = filter.ofOwner ? ownedBy(filter.ofOwner) : where([]);
    const statement = `SELECT data FROM holds WHERE ${clause} AND ${owned} ORDER BY ${order} LIMIT ?`;
    return this.select(statement, [...parameters, ...ofOwner, limit]);
  }

  async countHolds(status: HoldStatus, actors?: readonly Name[]): Promise<number> {
    const [clause, parameters] = where([
      ['status = ?', status],
      ['actor IN (?)', actors],
    ]);
    const [row] = await this.sql.rows<{ total: number }>(
      `SELECT COUNT(*) AS total FROM holds WHERE ${clause}`,
      parameters,
    );
    return row?.total ?? 0;
  }

  async actorsWithHolds(): Promise<Name[]> {
    return (await this.sql.rows<{ actor: Name }>('SELECT DISTINCT actor FROM holds', [])).map(({ actor }) => actor);
  }

  async heldRequest(id: string): Promise<HeldRequest | undefined> {
    const [row] = await this.sql.rows<{ head: string; body: ArrayBuffer }>(
      'SELECT head, body FROM held_requests WHERE id = ?',
      [id],
    );
    return row && { ...(JSON.parse(row.head) as Omit<HeldRequest, 'body'>), body: Buffer.from(row.body) };
  }

  async keptRequest(id: string): Promise<ShownRequest | undefined> {
    const statement = 'SELECT kept_request AS data FROM holds WHERE id = ? AND kept_request IS NOT NULL';
    return (await this.select<ShownRequest>(statement, [id]))[0];
  }

  async holdUsage(actor?: Name): Promise<Record<Hold['pool'] | 'actor', HoldTotals>> {
    const rows = await this.sql.rows<HoldTotals & { pool: string }>(
      "SELECT pool, count, bytes FROM hold_usage WHERE pool IN ('related', 'strangers', ?)",
      [actor ?? ''],
    );
    const of = (pool: string | undefined): HoldTotals => {
      const { count = 0, bytes = 0 } = rows.find((row) => row.pool === pool) ?? {};
      return { count, bytes };
    };
    return { related: of('related'), strangers: of('strangers'), actor: of(actor) };
  }

  private async select<T>(statement: string, parameters: SqlValue[]): Promise<T[]> {
    return (await this.sql.rows<{ data: string }>(statement, parameters)).map(({ data }) => JSON.parse(data) as T);
  }
}
