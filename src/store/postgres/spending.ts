import { FRESH_SECONDS, type ReplayKey } from '../../proof/prove.js';
import type { Sql } from '../database.js';
import { repeatKeyColumn } from '../hold.js';
import type { Preconditions } from '../preconditions.js';
import type { Charge, Denial, Quota, SealedBatch } from '../store.js';
import { escapeText } from './connections.js';
import type { News } from './changes.js';
import { batchParameters } from './postgres-archive.js';

const PROOFS_A_DELETE = 20_000;
/** A replica whose clock is behind by less than this refuses no fresh proof as forgotten. */
const SKEW_SECONDS = 10;

interface Settled {
  denied: { place: number; cause: Denial['cause']; wait: number }[] | null;
  news: News;
}

function markRow(place: number, { id, signedAt, actor }: ReplayKey): object {
  return { place, id: id.toString('hex'), signed_at: Math.floor(signedAt), actor };
}

function quotaRow(place: number, { key, rate }: Quota): object {
  return { place, quota: escapeText(key), allowed: rate.count, period: Math.ceil(rate.seconds * 1000) };
}

function premiseRow(place: number, { noHold, record }: Preconditions): object {
  return {
    place,
    ...(noHold && {
      statuses: noHold.statuses,
      ...(noHold.repeatKey === undefined
        ? { actor: noHold.actor }
        : { repeat_key: escapeText(repeatKeyColumn(noHold.actor, noHold.repeatKey)) }),
    }),
    ...(record && {
      kind: record.collection.kind,
      id: escapeText(record.id),
      fields: record.fields,
      outlasting: Math.floor(record.outlasting),
    }),
  };
}

/** A list for each part of the charges. `place` is the charge's own, from 1. */
function chargeRows(charges: readonly Charge[]): object {
  const rows: Record<keyof Charge, object[]> = { preconditions: [], challenge: [], proof: [], quotas: [] };
  charges.forEach(({ preconditions, challenge, proof, quotas = [] }, index) => {
    if (preconditions) rows.preconditions.push(premiseRow(index + 1, preconditions));
    if (challenge) rows.challenge.push(markRow(index + 1, challenge));
    if (proof) rows.proof.push(markRow(index + 1, proof));
    for (const quota of quotas) rows.quotas.push(quotaRow(index + 1, quota));
  });
  return { count: charges.length, ...rows };
}

/** One round trip. `guess` is stored if, and only if, nothing is denied. */
export async function spend(
  sql: Sql,
  { charges, capacity }: { charges: readonly Charge[]; capacity: number },
  guess: SealedBatch | undefined,
  since: number,
): Promise<{ denials: (Denial | undefined)[]; news: News }> {
  const [settled] = await sql.rows<Settled>('SELECT * FROM cortexgate_settle(?, ?, ?, ?, ?, ?, ?, ?)', [
    JSON.stringify(chargeRows(charges)),
    capacity,
    since,
    ...(guess ? batchParameters(guess) : [null, null, null, null, null]),
  ]);
  if (!settled) throw new Error('the database did not say what it spent');
  const denials = charges.map((): Denial | undefined => undefined);
  for (const { place, cause, wait } of settled.denied ?? [])
    denials[place - 1] = cause === 'over_quota' ? { cause, retryAfter: wait } : { cause };
  return { denials, news: settled.news };
}

/**
 * Drops the proofs that are stale by both the database's clock and this replica's, and the quotas that have run out.
 * The horizon rises with the deletion, and only to the newest date that was deleted, so that clocks which jump ahead
 * and come back lock nobody out. Rows that `spend` has locked are left for next time.
 */
export async function forgetSpent(sql: Sql, now: number): Promise<void> {
  const [clock] = await sql.rows<{ now: number }>('SELECT floor(extract(epoch FROM now()) * 1000)::BIGINT AS now');
  if (!clock) throw new Error('the database did not tell the time');
  const staleBefore = Math.floor((Math.min(now, clock.now) / 1000 - FRESH_SECONDS - SKEW_SECONDS) / 5) * 5;
  for (let deleted = PROOFS_A_DELETE; deleted === PROOFS_A_DELETE;) {
    const [row] = await sql.rows<{ deleted: number }>(
      `WITH gone AS (
         DELETE FROM proofs WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM proofs WHERE signed_at < ? ORDER BY signed_at LIMIT ? FOR UPDATE SKIP LOCKED))
         RETURNING signed_at)
       UPDATE counters SET value = greatest(value, (SELECT max(signed_at) + 1 FROM gone))
       WHERE name = 'proof_horizon' AND EXISTS (SELECT FROM gone) RETURNING (SELECT count(*) FROM gone) AS deleted`,
      [staleBefore, PROOFS_A_DELETE],
    );
    deleted = row?.deleted ?? 0;
  }
  await sql.run(
    `DELETE FROM proof_tallies WHERE ctid = ANY (ARRAY(
       SELECT ctid FROM proof_tallies WHERE starts_at < ? FOR UPDATE SKIP LOCKED))`,
    [staleBefore],
  );
  await sql.run('DELETE FROM quotas WHERE id IN (SELECT id FROM quotas WHERE resets_at <= ? FOR UPDATE SKIP LOCKED)', [
    clock.now,
  ]);
}
