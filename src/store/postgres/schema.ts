import type { Database } from '../database.js';
import { type ColumnTypes, migrate, type Migration } from '../migrations.js';
import { SETTLE_FUNCTIONS } from './functions.js';

const TYPES: ColumnTypes = { key: 'TEXT COLLATE "C"', bytes: 'BYTEA' };

/** Adds a batch only where it continues the chain, so that a late or repeated write can neither fork it nor leave a gap. */
const APPEND = `
CREATE FUNCTION cortexgate_append(batch_chain TEXT, batch_first BIGINT, batch_last BIGINT, batch_head TEXT, batch_lines TEXT)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  found_id BIGINT;
BEGIN
  UPDATE chains SET seq = batch_last, head = batch_head, bytes = bytes + octet_length(batch_lines), written_at = now()
  WHERE name = batch_chain AND seq = batch_first - 1 RETURNING id INTO found_id;
  IF NOT FOUND THEN
    RAISE EXCEPTION 'receipt % does not continue chain % as the database has it', batch_first, batch_chain;
  END IF;
  INSERT INTO receipts (chain_id, last_seq, lines) VALUES (found_id, batch_last, batch_lines);
END $$`;

/** The revision, and the names that evidence has changed about since an earlier one: null unless every change is on record. */
const NEWS = `
CREATE FUNCTION cortexgate_news(since BIGINT) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  latest BIGINT := (SELECT value FROM counters WHERE name = 'revision');
BEGIN
  RETURN json_build_object('revision', latest, 'changes', (
    SELECT json_agg(subjects) FROM evidence_changes WHERE revision > since HAVING count(*) = latest - since));
END $$`;

/** What only PostgreSQL keeps. Append only: a released migration, and a function that it names, is never edited. */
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
    APPEND,
    NEWS,
    ...SETTLE_FUNCTIONS,
  ],
];

export async function migratePostgres(database: Database): Promise<void> {
  await migrate(database, TYPES);
  await migrate(database, TYPES, POSTGRES_MIGRATIONS, 'postgres_schema');
}
