/** The places of the charges whose preconditions are false. */
const MISTAKEN = `
CREATE FUNCTION cortexgate_mistaken(preconditions json) RETURNS SETOF INT LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY SELECT place
  FROM json_to_recordset(preconditions)
    AS given (place INT, actor TEXT, repeat_key TEXT, statuses TEXT[], kind TEXT, id TEXT, fields jsonb, outlasting BIGINT)
  WHERE (SELECT status FROM holds WHERE repeat_key = given.repeat_key ORDER BY holds.id DESC LIMIT 1) = ANY (statuses)
     OR given.actor IS NOT NULL AND (
       SELECT true FROM holds WHERE actor = given.actor AND status = ANY (statuses) LIMIT 1)
     OR given.kind IS NOT NULL AND (
       SELECT coalesce(discard_at > outlasting, true) AND data::jsonb @> fields
       FROM records WHERE kind = given.kind AND id = given.id) IS NOT TRUE;
END $$`;

/**
 * Spends the marks of the charges that have no cause of denial yet, and gives the causes with its own added.
 * Tallies count the marks of each 5 s: all of them under '', and an actor's own while the memory is over half full.
 * Each connection has its own rows there, so replicas do not wait for each other to count.
 */
const SPEND_MARKS = `
CREATE FUNCTION cortexgate_spend_marks(marks json, capacity BIGINT, INOUT causes TEXT[]) LANGUAGE plpgsql AS $$
DECLARE
  remembered BIGINT := (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = '');
  dates BIGINT[] := '{}';
  places INT[] := '{}';
  horizon BIGINT;
  mark RECORD;
BEGIN
  FOR mark IN
    SELECT place, decode(id, 'hex') AS id, signed_at, actor
    FROM json_to_recordset(marks) AS given (place INT, id TEXT, signed_at BIGINT, actor TEXT)
    WHERE causes[place] IS NULL ORDER BY 3, 2, 1
  LOOP
    IF remembered * 2 >= capacity THEN
      IF (SELECT coalesce(sum(count), 0) FROM proof_tallies WHERE actor = mark.actor) >= capacity - remembered THEN
        PERFORM FROM proofs WHERE signed_at = mark.signed_at AND id = mark.id;
        causes[mark.place] := CASE WHEN FOUND THEN 'replayed' ELSE 'memory_full' END;
        CONTINUE;
      END IF;
    END IF;
    INSERT INTO proofs (signed_at, id) VALUES (mark.signed_at, mark.id) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
      causes[mark.place] := 'replayed';
      CONTINUE;
    END IF;
    remembered := remembered + 1;
    dates := dates || mark.signed_at;
    places := places || mark.place;
    IF remembered * 2 > capacity THEN
      INSERT INTO proof_tallies VALUES (mark.actor, mark.signed_at / 5 * 5, pg_backend_pid(), 1)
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
END $$`;

/** Every caller locks challenges, then proofs, then quotas, each in sorted order, so no two can deadlock. */
const SPEND = `
CREATE FUNCTION cortexgate_spend(charges json, capacity BIGINT) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
  causes TEXT[] := array_fill(NULL::TEXT, ARRAY[(charges ->> 'count')::INT]);
  waits BIGINT[] := array_fill(NULL::BIGINT, ARRAY[cardinality(causes)]);
  now_ms BIGINT := floor(extract(epoch FROM clock_timestamp()) * 1000);
  mistaken INT;
  charge RECORD;
  used_up_until BIGINT;
BEGIN
  IF json_array_length(charges -> 'preconditions') > 0 THEN
    FOR mistaken IN SELECT cortexgate_mistaken(charges -> 'preconditions') LOOP causes[mistaken] := 'mistaken'; END LOOP;
  END IF;
  IF json_array_length(charges -> 'challenge') > 0 THEN
    causes := cortexgate_spend_marks(charges -> 'challenge', capacity, causes);
    FOR place IN 1 .. cardinality(causes) LOOP
      IF causes[place] IS NOT NULL THEN causes[place] := 'mistaken'; END IF;
    END LOOP;
  END IF;
  causes := cortexgate_spend_marks(charges -> 'proof', capacity, causes);

  FOR charge IN
    SELECT quota, min(period) AS period
    FROM json_to_recordset(charges -> 'quotas') AS given (place INT, quota TEXT, period BIGINT)
    WHERE causes[place] IS NULL GROUP BY quota ORDER BY quota COLLATE "C"
  LOOP
    INSERT INTO quotas AS kept (id, used, resets_at) VALUES (charge.quota, 0, now_ms + charge.period)
    ON CONFLICT (id) DO UPDATE SET
      used = CASE WHEN kept.resets_at <= now_ms THEN 0 ELSE kept.used END,
      resets_at = CASE WHEN kept.resets_at <= now_ms THEN excluded.resets_at ELSE least(kept.resets_at, excluded.resets_at) END;
  END LOOP;
  FOR charge IN
    SELECT place, array_agg(quota) AS ids, array_agg(allowed) AS allowances
    FROM json_to_recordset(charges -> 'quotas') AS given (place INT, quota TEXT, allowed BIGINT)
    WHERE causes[place] IS NULL GROUP BY place ORDER BY place
  LOOP
    SELECT max(resets_at) INTO used_up_until FROM quotas
    WHERE id = ANY (charge.ids) AND used >= charge.allowances[array_position(charge.ids, id)];
    IF used_up_until IS NULL THEN
      UPDATE quotas SET used = used + 1 WHERE id = ANY (charge.ids);
    ELSE
      causes[charge.place] := 'over_quota';
      waits[charge.place] := ceil((used_up_until - now_ms) / 1000.0);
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

/** `Store.settle` as one statement. These belong to the first migration: once released, they are never edited. */
export const SETTLE_FUNCTIONS: readonly string[] = [MISTAKEN, SPEND_MARKS, SPEND, SETTLE];
