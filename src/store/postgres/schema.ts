import type { Database } from '../database.js';
import { type ColumnTypes, migrate, type Migration } from '../migrations.js';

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

/**
 * Every caller locks proofs and then quotas, each in sorted order, so no two can deadlock.
 * Tallies count the proofs of each 5 s: all of them under '', and an actor's own while the memory is over half full.
 * Each connection has its own rows there, so replicas do not wait for each other to count.
 */
const SPEND = `
CREATE FUNCTION cortexgate_spend(charges json, capacity BIGINT) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  causes TEXT[] := array_fill(NULL::TEXT, ARRAY[json_array_length(charges)]);
  waits BIGINT[] := array_fill(NULL::BIGINT, ARRAY[json_array_length(charges)]);
  remembered BIGINT := (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = '');
  now_ms BIGINT := floor(extract(epoch FROM clock_timestamp()) * 1000);
  dates BIGINT[] := '{}';
  places INT[] := '{}';
  horizon BIGINT;
  charge RECORD;
  tally quotas;
BEGIN
  FOR charge IN
    SELECT place, decode(id, 'hex') AS id, signed_at, actor
    FROM json_to_recordset(charges) AS given (place INT, id TEXT, signed_at BIGINT, actor TEXT)
    WHERE id IS NOT NULL ORDER BY 3, 2, 1
  LOOP
    IF remembered * 2 >= capacity THEN
      IF (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = charge.actor) >= capacity - remembered THEN
        PERFORM FROM proofs WHERE signed_at = charge.signed_at AND id = charge.id;
        causes[charge.place] := CASE WHEN FOUND THEN 'replayed' ELSE 'memory_full' END;
        CONTINUE;
      END IF;
    END IF;
    INSERT INTO proofs (signed_at, id) VALUES (charge.signed_at, charge.id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
      causes[charge.place] := 'replayed';
      CONTINUE;
    END IF;
    remembered := remembered + 1;
    dates := dates || charge.signed_at;
    places := places || charge.place;
    IF remembered * 2 > capacity THEN
      INSERT INTO proof_tallies VALUES (charge.actor, charge.signed_at / 5 * 5, pg_backend_pid(), 1)
      ON CONFLICT (actor, starts_at, writer) DO UPDATE SET count = proof_tallies.count + 1;
    END IF;
  END LOOP;
  INSERT INTO proof_tallies SELECT '', signed_at / 5 * 5, pg_backend_pid(), count(*) FROM unnest(dates) AS signed_at GROUP BY 2
  ON CONFLICT (actor, starts_at, writer) DO UPDATE SET count = proof_tallies.count + excluded.count;

  -- Read after the inserts: where one went in because its twin had been deleted, this sees that deletion's horizon.
  SELECT value INTO STRICT horizon FROM counters WHERE name = 'proof_horizon';
  FOR spent IN 1 .. cardinality(dates) LOOP
    IF dates[spent] < horizon THEN causes[places[spent]] := 'forgotten'; END IF;
  END LOOP;

  FOR charge IN
    SELECT * FROM json_to_recordset(charges) AS given (place INT, quota TEXT, allowed BIGINT, period BIGINT)
    WHERE quota IS NOT NULL AND causes[place] IS NULL ORDER BY quota COLLATE "C", place
  LOOP
    INSERT INTO quotas AS kept (id, used, resets_at) VALUES (charge.quota, 0, now_ms + charge.period)
    ON CONFLICT (id) DO UPDATE SET
      used = CASE WHEN kept.resets_at <= now_ms THEN 0 ELSE kept.used END,
      resets_at = CASE WHEN kept.resets_at <= now_ms THEN excluded.resets_at ELSE least(kept.resets_at, excluded.resets_at) END
    RETURNING * INTO tally;
    IF tally.used < charge.allowed THEN
      UPDATE quotas SET used = used + 1 WHERE id = charge.quota;
    ELSE
      causes[charge.place] := 'over_quota';
      waits[charge.place] := ceil((tally.resets_at - now_ms) / 1000.0);
    END IF;
  END LOOP;

  RETURN (SELECT json_agg(json_build_object('place', place, 'cause', cause, 'wait', wait))
          FROM unnest(causes, waits) WITH ORDINALITY AS outcome (cause, wait, place) WHERE cause IS NOT NULL);
END $$`;

const SETTLE = `
CREATE FUNCTION cortexgate_settle(
  charges json, capacity BIGINT, since BIGINT,
  batch_chain TEXT, batch_first BIGINT, batch_last BIGINT, batch_head TEXT, batch_lines TEXT,
  OUT denied json, OUT news json) LANGUAGE plpgsql AS $$
BEGIN
  denied := cortexgate_spend(charges, capacity);
  IF denied IS NULL AND batch_chain IS NOT NULL THEN
    PERFORM cortexgate_append(batch_chain, batch_first, batch_last, batch_head, batch_lines);
  END IF;
  news := cortexgate_news(since);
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
    SPEND,
    SETTLE,
  ],
];

export async function migratePostgres(database: Database): Promise<void> {
  await migrate(database, TYPES);
  await migrate(database, TYPES, POSTGRES_MIGRATIONS, 'postgres_schema');
}
