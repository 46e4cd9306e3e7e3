import type { Database } from '../database.js';
import { type ColumnTypes, migrate, type Migration } from '../migrations.js';
import { FUNCTIONS } from './functions.js';
import { createNamespace, type Namespace } from './namespace.js';

const TYPES: ColumnTypes = { key: 'TEXT COLLATE "C"', bytes: 'BYTEA' };

/** The tables and functions that only PostgreSQL has. Append only: a released table is never edited. */
const POSTGRES_MIGRATIONS: readonly Migration[] = [
  ({ key, bytes }) => [
    `CREATE TABLE proofs (signed_at BIGINT, id ${bytes}, PRIMARY KEY (signed_at, id))`,
    `CREATE TABLE proof_tallies (
       actor ${key}, starts_at BIGINT, writer INT, count BIGINT NOT NULL, PRIMARY KEY (actor, starts_at, writer))`,
    "INSERT INTO counters (name, value) VALUES ('proof_horizon', 0)",
    'CREATE TABLE evidence_changes (revision BIGINT PRIMARY KEY, subjects json NOT NULL)',
    `CREATE TABLE chains (
       id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name ${key} UNIQUE, seq BIGINT NOT NULL, head TEXT,
       pruned_through BIGINT NOT NULL DEFAULT 0, bytes BIGINT NOT NULL DEFAULT 0,
       written_at TIMESTAMPTZ NOT NULL DEFAULT now())`,
    'CREATE TABLE receipts (chain_id BIGINT, last_seq BIGINT, lines TEXT NOT NULL, PRIMARY KEY (chain_id, last_seq))',
    `CREATE TABLE replicas (id ${key} PRIMARY KEY, policy TEXT NOT NULL, chain ${key}, seen_at TIMESTAMPTZ NOT NULL)`,
    'CREATE TABLE agent (name TEXT NOT NULL)',
  ],
  // A database from 0.1.0 keeps that release's functions beside these, so its replicas run on during an upgrade.
  () => [...FUNCTIONS],
];

export async function migratePostgres(database: Database, namespace: Namespace): Promise<void> {
  await database.transaction((sql) => createNamespace(sql, namespace));
  await migrate(database, TYPES);
  await migrate(database, TYPES, POSTGRES_MIGRATIONS, 'postgres_schema');
}
