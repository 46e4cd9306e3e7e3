import { InputError } from '../core/input-error.js';
import type { Database } from './database.js';

/** The column types that databases spell differently. `key` must sort byte by byte. */
export interface ColumnTypes {
  key: string;
  bytes: string;
}

export type Migration = (types: ColumnTypes) => string[];

/** Append only: a released migration is never edited. */
const MIGRATIONS: readonly Migration[] = [
  ({ key, bytes }) => [
    `CREATE TABLE records (
       kind ${key} NOT NULL, id ${key} NOT NULL, subject ${key} NOT NULL, data TEXT NOT NULL,
       revision BIGINT, discard_at BIGINT, PRIMARY KEY (kind, id))`,
    'CREATE INDEX records_by_subject ON records (subject, kind)',
    'CREATE INDEX records_by_revision ON records (revision)',
    'CREATE INDEX records_by_discard ON records (discard_at)',
    `CREATE TABLE holds (
       id ${key} PRIMARY KEY, actor ${key} NOT NULL, status TEXT NOT NULL, repeat_key TEXT,
       due_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, data TEXT NOT NULL)`,
    'CREATE INDEX holds_by_status ON holds (status, id)',
    'CREATE INDEX holds_by_actor ON holds (actor, status, id)',
    'CREATE INDEX holds_by_expiry ON holds (status, expires_at)',
    'CREATE INDEX holds_by_repeat_key ON holds (repeat_key)',
    `CREATE TABLE held_requests (id ${key} PRIMARY KEY, head TEXT NOT NULL, body ${bytes} NOT NULL)`,
    `CREATE TABLE hold_usage (pool ${key} PRIMARY KEY, count BIGINT NOT NULL, bytes BIGINT NOT NULL)`,
    `CREATE TABLE quotas (id ${key} PRIMARY KEY, used BIGINT NOT NULL, resets_at BIGINT NOT NULL)`,
    "INSERT INTO counters (name, value) VALUES ('revision', 0)",
  ],
  ({ key }) => [
    `CREATE TABLE messages (
       seq BIGINT PRIMARY KEY, id ${key} NOT NULL UNIQUE, sender ${key} NOT NULL, recipient ${key} NOT NULL,
       type TEXT NOT NULL, session_id TEXT, repeat_key TEXT, status TEXT NOT NULL, responses BIGINT NOT NULL,
       leased_until BIGINT NOT NULL, expires_at BIGINT NOT NULL, bytes BIGINT NOT NULL, data TEXT NOT NULL)`,
    'CREATE INDEX messages_by_status ON messages (recipient, status, seq, leased_until, expires_at)',
    'CREATE INDEX messages_by_recipient ON messages (recipient, seq)',
    'CREATE INDEX messages_by_sender ON messages (sender, seq)',
    'CREATE INDEX messages_by_expiry ON messages (expires_at)',
    'CREATE INDEX messages_by_repeat_key ON messages (repeat_key) WHERE repeat_key IS NOT NULL',
    `CREATE TABLE message_bytes (sender ${key} PRIMARY KEY, bytes BIGINT NOT NULL)`,
  ],
  ({ key }) => [`ALTER TABLE holds ADD COLUMN owner ${key}`, 'ALTER TABLE holds ADD COLUMN kept_request TEXT'],
];

/** Brings a database up to date in one transaction. `counter` names the row that holds its version. */
export async function migrate(
  database: Database,
  types: ColumnTypes,
  migrations: readonly Migration[] = MIGRATIONS,
  counter = 'schema',
): Promise<void> {
  await database.transaction(async (sql) => {
    await sql.run('CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)');
    await sql.run('INSERT INTO counters (name, value) VALUES (?, 0) ON CONFLICT DO NOTHING', [counter]);
    const [found] = await sql.rows<{ value: number }>('SELECT value FROM counters WHERE name = ?', [counter]);
    const version = found?.value ?? 0;
    if (version > migrations.length) {
      throw new InputError(
        `the store has format ${version}, and this cortexgate knows only up to ${migrations.length}: upgrade it`,
      );
    }
    for (const statement of migrations.slice(version).flatMap((migration) => migration(types)))
      await sql.run(statement);
    if (version < migrations.length)
      await sql.run('UPDATE counters SET value = ? WHERE name = ?', [migrations.length, counter]);
  });
}
