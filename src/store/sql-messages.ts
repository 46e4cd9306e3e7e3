import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Name } from '../core/names.js';
import type { Database, Sql, SqlValue } from './database.js';
import type { HistoryFilter, Message, MessagePage, MessageStatus, MessageWriter, StoredMessage } from './message.js';

/** The row of `message_bytes` that has the total. No name is empty. */
const EVERYONE = '';
const UNREAD = "recipient = ? AND status = 'pending' AND leased_until <= ? AND expires_at > ?";
/** Deleting is done in short transactions, because every other change waits for each of them. */
const DELETED_PER_TRANSACTION = 200;
const TRANSACTIONS_PER_CLEAN_UP = 100;

interface Row {
  status: MessageStatus;
  responses: number;
  leased_until: number;
  data: string;
}

interface Size {
  seq: number;
  bytes: number;
}

const placeholders = (values: readonly SqlValue[]): string => values.map(() => '?').join(', ');

/** A session id is any text. As JSON it has no NUL or lone surrogate, which PostgreSQL cannot store. */
const sessionColumn = (sessionId: string): string => JSON.stringify(sessionId);

function addBytes(sql: Sql, sender: string, bytes: number): Promise<void> {
  return sql.run(
    `INSERT INTO message_bytes (sender, bytes) VALUES (?, ?), (?, ?)
     ON CONFLICT (sender) DO UPDATE SET bytes = message_bytes.bytes + excluded.bytes`,
    [EVERYONE, bytes, sender, bytes],
  );
}

/** The mailboxes, in the SQL that SQLite and PostgreSQL share. Write only through a transaction's `Sql`. */
export class SqlMessages implements MessageWriter {
  constructor(private readonly sql: Sql) {}

  async byId(id: string, now: number): Promise<StoredMessage | undefined> {
    return (await this.select('id = ? AND expires_at > ?', [id, now], now))[0];
  }

  async byRepeatKey(key: string, now: number): Promise<StoredMessage | undefined> {
    return (await this.select('repeat_key = ? AND expires_at > ?', [key, now], now))[0];
  }

  async unread(recipient: Name, { limit, maxBytes }: MessagePage, now: number): Promise<StoredMessage[]> {
    const statement = `SELECT seq, bytes FROM messages WHERE ${UNREAD} ORDER BY seq LIMIT ?`;
    return this.page(await this.sql.rows<Size>(statement, [recipient, now, now, limit]), maxBytes, recipient, now);
  }

  async countUnread(recipient: Name, now: number): Promise<number> {
    const statement = `SELECT COUNT(*) AS total FROM messages WHERE ${UNREAD}`;
    return (await this.sql.rows<{ total: number }>(statement, [recipient, now, now]))[0]?.total ?? 0;
  }

  async hasUnread(recipient: Name, atLeast: number, now: number): Promise<boolean> {
    // No more can be unread than there are numbers from the oldest to the newest, and finding those two counts no rows.
    const end = (which: string): string =>
      `(SELECT ${which}(seq) FROM messages WHERE recipient = ? AND status = 'pending')`;
    const span = `SELECT COALESCE(${end('MAX')} - ${end('MIN')} + 1, 0) AS most`;
    const [row] = await this.sql.rows<{ most: number }>(span, [recipient, recipient]);
    if (row && row.most < atLeast) return false;
    const statement = `SELECT 1 AS found FROM messages WHERE ${UNREAD} LIMIT 1 OFFSET ?`;
    return atLeast === 0 || (await this.sql.rows(statement, [recipient, now, now, atLeast - 1])).length > 0;
  }

  async history(actor: Name, filter: HistoryFilter & MessagePage, now: number): Promise<StoredMessage[]> {
    const { sessionId, type, offset, limit, maxBytes } = filter;
    const session = sessionId === undefined ? [] : [sessionColumn(sessionId)];
    const newest = (party: string): string =>
      `SELECT seq, bytes FROM (
         SELECT seq, bytes FROM messages WHERE ${party} = ? AND expires_at > ?
         ${session.length > 0 ? 'AND session_id = ?' : ''} ${type ? 'AND type = ?' : ''} ORDER BY seq DESC LIMIT ?
       ) AS by_${party}`;
    const parameters = [actor, now, ...session, ...(type ? [type] : []), offset + limit];
    const sizes = await this.sql.rows<Size>(
      `${newest('sender')} UNION ${newest('recipient')} ORDER BY seq DESC LIMIT ? OFFSET ?`,
      [...parameters, ...parameters, limit, offset],
    );
    return (await this.page(sizes, maxBytes, actor, now)).reverse();
  }

  async withPending(senders: readonly Name[], now: number): Promise<Name[]> {
    const stored = await this.sql.rows<{ sender: Name }>('SELECT sender FROM message_bytes');
    const [wanted, found] = [new Set(senders), [] as Name[]];
    const statement = "SELECT 1 FROM messages WHERE sender = ? AND status = 'pending' AND expires_at > ? LIMIT 1";
    for (const { sender } of stored)
      if (wanted.has(sender) && (await this.sql.rows(statement, [sender, now])).length > 0) found.push(sender);
    return found;
  }

  async bytesUsed(sender: Name): Promise<{ total: number; sender: number }> {
    const statement = 'SELECT sender, bytes FROM message_bytes WHERE sender IN (?, ?)';
    const rows = await this.sql.rows<{ sender: string; bytes: number }>(statement, [EVERYONE, sender]);
    const of = (name: string): number => rows.find((row) => row.sender === name)?.bytes ?? 0;
    return { total: of(EVERYONE), sender: of(sender) };
  }

  /** `seq` gives the order of arrival, which ids do not: a message that was held keeps the id of its hold. */
  async insert(message: Message): Promise<void> {
    const { id, sender, recipient, type, sessionId, repeat, expiresAt } = message;
    const data = JSON.stringify(message);
    const [bytes, session] = [Buffer.byteLength(data), sessionId === undefined ? null : sessionColumn(sessionId)];
    await this.sql.run(
      `INSERT INTO messages
         (seq, status, responses, leased_until, id, sender, recipient, type, session_id, repeat_key, bytes, expires_at, data)
       VALUES ((SELECT COALESCE(MAX(seq), 0) + 1 FROM messages), 'pending', 0, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      [id, sender, recipient, type, session, repeat?.key ?? null, bytes, Math.ceil(expiresAt), data],
    );
    await addBytes(this.sql, sender, bytes);
  }

  lease(ids: readonly string[], until: number): Promise<void> {
    return this.sql.run(`UPDATE messages SET leased_until = ? WHERE id IN (${placeholders(ids)})`, [until, ...ids]);
  }

  markRead(ids: readonly string[]): Promise<void> {
    return this.sql.run(
      `UPDATE messages SET status = 'read' WHERE status = 'pending' AND id IN (${placeholders(ids)})`,
      ids,
    );
  }

  noteResponse(id: string): Promise<void> {
    return this.sql.run("UPDATE messages SET status = 'responded', responses = responses + 1 WHERE id = ?", [id]);
  }

  async rejectPending(sender: Name): Promise<number> {
    const pending = "sender = ? AND status = 'pending'";
    const statement = `SELECT COUNT(*) AS total FROM messages WHERE ${pending}`;
    const [row] = await this.sql.rows<{ total: number }>(statement, [sender]);
    await this.sql.run(`UPDATE messages SET status = 'rejected' WHERE ${pending}`, [sender]);
    return row?.total ?? 0;
  }

  /**
   * Sizes are read first, so that a page of large messages is never in memory whole. The `seq` of a deleted message can
   * be used again between the two reads, so the second names the actor too.
   */
  private async page(sizes: readonly Size[], maxBytes: number, actor: Name, now: number): Promise<StoredMessage[]> {
    let total = 0;
    const seqs = sizes.filter(({ bytes }, index) => (total += bytes) <= maxBytes || index === 0).map(({ seq }) => seq);
    if (seqs.length === 0) return [];
    const condition = `seq IN (${placeholders(seqs)}) AND ? IN (sender, recipient)`;
    return this.select(condition, [...seqs, actor], now);
  }

  private async select(condition: string, parameters: readonly SqlValue[], now: number): Promise<StoredMessage[]> {
    const statement = `SELECT status, responses, leased_until, data FROM messages WHERE ${condition} ORDER BY seq`;
    return (await this.sql.rows<Row>(statement, parameters)).map(({ status, responses, leased_until, data }) => ({
      ...(JSON.parse(data) as Message),
      status: status === 'pending' && leased_until > now ? 'read' : status,
      responses,
    }));
  }
}

/** Returns whether more may have expired. */
async function deleteSome(sql: Sql, now: number): Promise<boolean> {
  const expired = await sql.rows<Size & { sender: string }>(
    'SELECT seq, sender, bytes FROM messages WHERE expires_at <= ? ORDER BY expires_at LIMIT ?',
    [now, DELETED_PER_TRANSACTION],
  );
  if (expired.length === 0) return false;
  const seqs = expired.map(({ seq }) => seq);
  await sql.run(`DELETE FROM messages WHERE seq IN (${placeholders(seqs)})`, seqs);
  const freed = new Map<string, number>();
  for (const { sender, bytes } of expired) freed.set(sender, (freed.get(sender) ?? 0) + bytes);
  for (const [sender, bytes] of freed) await addBytes(sql, sender, -bytes);
  await sql.run('DELETE FROM message_bytes WHERE bytes = 0');
  return expired.length === DELETED_PER_TRANSACTION;
}

export async function deleteExpiredMessages(database: Database, now: number): Promise<void> {
  if ((await database.rows('SELECT 1 FROM messages WHERE expires_at <= ? LIMIT 1', [now])).length === 0) return;
  for (let left = TRANSACTIONS_PER_CLEAN_UP; left > 0; left--) {
    if (!(await database.transaction((sql) => deleteSome(sql, now)))) return;
    await nextTurn();
  }
}
