import { FRESH_SECONDS, type ReplayKey } from '../../proof/prove.js';
import type { Denial, Usage, UsageBatch } from '../commit.js';
import type { Sql } from '../database.js';
import { conditionOf } from '../preconditions.js';
import type { Changes } from './changes.js';
import { escapeText } from './connections.js';
import { batchParameters } from './postgres-archive.js';

const PROOFS_PER_DELETE = 20_000;
/** A replica whose clock is behind by less than this refuses no fresh proof as forgotten. */
const SKEW_SECONDS = 10;

/** The JSON that `cortexgate_commit` takes: a list of rows for each part. `ordinal` numbers the usages from 1. */
function usageRows(usages: readonly Usage[]): object {
  const keyRow = (ordinal: number, key: ReplayKey | undefined): object[] =>
    key ? [{ ordinal, id: key.id.toString('hex'), signed_at: Math.floor(key.signedAt), actor: key.actor }] : [];
  return {
    challenges: usages.flatMap(({ challenge }, index) => keyRow(index + 1, challenge)),
    proofs: usages.flatMap(({ proof }, index) => keyRow(index + 1, proof)),
    quotas: usages.flatMap(({ quotas = [] }, index) =>
      quotas.map(({ key, rate }) => ({
        ordinal: index + 1,
        quota: escapeText(key),
        allowed: rate.count,
        period: Math.ceil(rate.seconds * 1000),
      })),
    ),
  };
}

interface Spent {
  denied: { ordinal: number; cause: Denial['cause']; retry_after: number }[] | null;
  changes: Changes;
}

/** One statement. It also stores the receipts if no usage is denied, and reads the evidence changes after `since`. */
export async function spend(
  sql: Sql,
  batch: UsageBatch,
  since: number,
): Promise<{ denials: (Denial | undefined)[]; changes: Changes }> {
  const { usages, capacity } = batch;
  const denials = usages.map((): Denial | undefined => undefined);
  const receipts = batch.seal([...denials]);
  const conditions = usages.map(({ preconditions }) => preconditions && conditionOf(preconditions, 'data::json'));
  const causes = conditions.map((condition) =>
    condition ? `CASE WHEN NOT (${condition[0]}) THEN 'precondition_failed' END` : 'NULL',
  );
  const [spent] = await sql.rows<Spent>(
    `SELECT cortexgate_commit(ARRAY[${causes.join()}]::TEXT[], ?, ?, ?, ?, ?, ?, ?) AS denied,
            cortexgate_changes(?) AS changes`,
    [
      ...conditions.flatMap((condition) => condition?.[1] ?? []),
      JSON.stringify(usageRows(usages)),
      capacity,
      ...(receipts ? batchParameters(receipts) : [null, null, null, null, null]),
      since,
    ],
  );
  if (!spent) throw new Error('the database did not say what it spent');
  for (const { ordinal, cause, retry_after } of spent.denied ?? [])
    denials[ordinal - 1] = cause === 'over_quota' ? { cause, retryAfter: retry_after } : { cause };
  return { denials, changes: spent.changes };
}

/**
 * Deletes the proofs that are stale by both the database's clock and this replica's, and the expired quotas.
 * Proofs dated before the counter `proof_horizon` are refused. It rises only to the newest date that was deleted, so a
 * clock that jumps ahead and comes back locks nobody out. Rows that `spend` has locked are left for next time.
 */
export async function deleteExpiredUsage(sql: Sql, now: number): Promise<void> {
  const [clock] = await sql.rows<{ now: number }>('SELECT floor(extract(epoch FROM now()) * 1000)::BIGINT AS now');
  if (!clock) throw new Error('the database did not tell the time');
  const staleBefore = Math.floor((Math.min(now, clock.now) / 1000 - FRESH_SECONDS - SKEW_SECONDS) / 5) * 5;
  for (let deleted = PROOFS_PER_DELETE; deleted === PROOFS_PER_DELETE;) {
    const [row] = await sql.rows<{ deleted: number }>(
      `WITH removed AS (
         DELETE FROM proofs WHERE ctid = ANY (ARRAY(
           SELECT ctid FROM proofs WHERE signed_at < ? ORDER BY signed_at LIMIT ? FOR UPDATE SKIP LOCKED))
         RETURNING signed_at)
       UPDATE counters SET value = greatest(value, (SELECT max(signed_at) + 1 FROM removed))
       WHERE name = 'proof_horizon' AND EXISTS (SELECT FROM removed) RETURNING (SELECT count(*) FROM removed) AS deleted`,
      [staleBefore, PROOFS_PER_DELETE],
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
