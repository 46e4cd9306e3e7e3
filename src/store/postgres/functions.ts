/** Adds a batch only where it continues the chain, so that a late or repeated write can neither fork it nor leave a gap. */
const APPEND = `
CREATE OR REPLACE FUNCTION cortexgate_append(batch_chain TEXT, batch_first BIGINT, batch_last BIGINT, batch_head TEXT, batch_lines TEXT)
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

/** The revision, and the subjects of the changes after `since`. Those are null unless every change is still recorded. */
const CHANGES = `
CREATE FUNCTION cortexgate_changes(since BIGINT) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
  latest BIGINT := (SELECT value FROM counters WHERE name = 'revision');
BEGIN
  RETURN json_build_object('revision', latest, 'changes', (
    SELECT json_agg(subjects) FROM evidence_changes WHERE revision > since HAVING count(*) = latest - since));
END $$`;

/**
 * Spends the replay keys of the usages that are not denied yet, and returns `causes` with the new denials added.
 * `proof_tallies` counts keys per 5 s: all of them under '', and each actor's while the memory is over half full.
 * Each connection has its own rows there, so replicas do not wait for each other to count.
 */
const SPEND_KEYS = `
CREATE FUNCTION cortexgate_spend_keys(replay_keys json, capacity BIGINT, INOUT causes TEXT[]) LANGUAGE plpgsql AS $$
DECLARE
  remembered BIGINT := (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = '');
  dates BIGINT[] := '{}';
  ordinals INT[] := '{}';
  deleted_before BIGINT;
  replay_key RECORD;
BEGIN
  FOR replay_key IN
    SELECT ordinal, decode(id, 'hex') AS id, signed_at, actor
    FROM json_to_recordset(replay_keys) AS given (ordinal INT, id TEXT, signed_at BIGINT, actor TEXT)
    WHERE causes[ordinal] IS NULL ORDER BY 3, 2, 1
  LOOP
    IF remembered * 2 >= capacity THEN
      IF (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = replay_key.actor) >= capacity - remembered THEN
        PERFORM FROM proofs WHERE signed_at = replay_key.signed_at AND id = replay_key.id;
        causes[replay_key.ordinal] := CASE WHEN FOUND THEN 'replayed' ELSE 'memory_full' END;
        CONTINUE;
      END IF;
    END IF;
    INSERT INTO proofs (signed_at, id) VALUES (replay_key.signed_at, replay_key.id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
      causes[replay_key.ordinal] := 'replayed';
      CONTINUE;
    END IF;
    remembered := remembered + 1;
    dates := dates || replay_key.signed_at;
    ordinals := ordinals || replay_key.ordinal;
    IF remembered * 2 > capacity THEN
      INSERT INTO proof_tallies VALUES (replay_key.actor, replay_key.signed_at / 5 * 5, pg_backend_pid(), 1)
      ON CONFLICT (actor, starts_at, writer) DO UPDATE SET count = proof_tallies.count + 1;
    END IF;
  END LOOP;
  INSERT INTO proof_tallies SELECT '', signed_at / 5 * 5, pg_backend_pid(), count(*) FROM unnest(dates) AS signed_at GROUP BY 2
  ON CONFLICT (actor, starts_at, writer) DO UPDATE SET count = proof_tallies.count + excluded.count;

  -- Read after the inserts, so that a key which was accepted only because its row had been deleted is refused here.
  SELECT value INTO STRICT deleted_before FROM counters WHERE name = 'proof_horizon';
  FOR spent IN 1 .. cardinality(dates) LOOP
    IF dates[spent] < deleted_before THEN causes[ordinals[spent]] := 'forgotten'; END IF;
  END LOOP;
END $$`;

/**
 * Spends each usage that has no cause of denial in `causes` yet, and appends the receipts if none is denied.
 * Every caller locks challenges, then proofs, then quotas, each in sorted order, so no two can deadlock.
 */
const COMMIT = `
CREATE FUNCTION cortexgate_commit(
  causes TEXT[], usages json, capacity BIGINT,
  batch_chain TEXT, batch_first BIGINT, batch_last BIGINT, batch_head TEXT, batch_lines TEXT)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  retry_afters BIGINT[] := array_fill(NULL::BIGINT, ARRAY[cardinality(causes)]);
  now_ms BIGINT := floor(extract(epoch FROM clock_timestamp()) * 1000);
  challenged TEXT[];
  limited RECORD;
  used_up_until BIGINT;
  denied json;
BEGIN
  IF json_array_length(usages -> 'challenges') > 0 THEN
    challenged := cortexgate_spend_keys(usages -> 'challenges', capacity, causes);
    FOR ordinal IN 1 .. cardinality(causes) LOOP
      IF challenged[ordinal] IS DISTINCT FROM causes[ordinal] THEN causes[ordinal] := 'challenge_used'; END IF;
    END LOOP;
  END IF;
  causes := cortexgate_spend_keys(usages -> 'proofs', capacity, causes);

  FOR limited IN
    SELECT quota, min(period) AS period
    FROM json_to_recordset(usages -> 'quotas') AS given (ordinal INT, quota TEXT, period BIGINT)
    WHERE causes[ordinal] IS NULL GROUP BY quota ORDER BY quota COLLATE "C"
  LOOP
    INSERT INTO quotas AS kept (id, used, resets_at) VALUES (limited.quota, 0, now_ms + limited.period)
    ON CONFLICT (id) DO UPDATE SET
      used = CASE WHEN kept.resets_at <= now_ms THEN 0 ELSE kept.used END,
      resets_at = CASE WHEN kept.resets_at <= now_ms THEN excluded.resets_at ELSE least(kept.resets_at, excluded.resets_at) END;
  END LOOP;
  FOR limited IN
    SELECT ordinal, array_agg(quota) AS ids, array_agg(allowed) AS allowances
    FROM json_to_recordset(usages -> 'quotas') AS given (ordinal INT, quota TEXT, allowed BIGINT)
    WHERE causes[ordinal] IS NULL GROUP BY ordinal ORDER BY ordinal
  LOOP
    SELECT max(resets_at) INTO used_up_until FROM quotas
    WHERE id = ANY (limited.ids) AND used >= limited.allowances[array_position(limited.ids, id)];
    IF used_up_until IS NULL THEN
      UPDATE quotas SET used = used + 1 WHERE id = ANY (limited.ids);
    ELSE
      causes[limited.ordinal] := 'over_quota';
      retry_afters[limited.ordinal] := ceil((used_up_until - now_ms) / 1000.0);
    END IF;
  END LOOP;

  SELECT json_agg(json_build_object('ordinal', ordinal, 'cause', cause, 'retry_after', retry_after)) INTO denied
  FROM unnest(causes, retry_afters) WITH ORDINALITY AS outcome (cause, retry_after, ordinal) WHERE cause IS NOT NULL;
  IF denied IS NULL AND batch_chain IS NOT NULL THEN
    PERFORM cortexgate_append(batch_chain, batch_first, batch_last, batch_head, batch_lines);
  END IF;
  RETURN denied;
END $$`;

/** Only what must be atomic across replicas or save a round trip. To change a released function, add a migration. */
export const FUNCTIONS: readonly string[] = [APPEND, CHANGES, SPEND_KEYS, COMMIT];
