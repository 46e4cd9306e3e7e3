import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../core/input-error.js';
import type { LocalReplica } from '../archive.js';
import type { Sql } from '../database.js';

/** A running replica polls several times in this time. */
const WATCH_MILLISECONDS = 1500;
const WATCH_STEP_MILLISECONDS = 100;

/** An advisory lock takes two positive 32-bit numbers. A chain's name is 16 hex digits of a hash. */
function lockKeys(chain: string): number[] {
  return [chain.slice(0, 8), chain.slice(8)].map((digits) => parseInt(digits, 16) >>> 1);
}

/** Shows, for as long as the connection lasts, that it belongs to a replica that writes this chain. It never waits. */
export function holdChainLock(sql: Sql, chain: string): Promise<void> {
  return sql.run('SELECT pg_try_advisory_lock_shared(?, ?)', lockKeys(chain));
}

/** The connections that hold the lock, and when each last ran a statement. */
function holders(sql: Sql, chain: string): Promise<{ pid: number; address: string | null; used_at: string }[]> {
  return sql.rows(
    `SELECT pid, host(client_addr) AS address, query_start::text AS used_at FROM pg_locks JOIN pg_stat_activity USING (pid)
     WHERE locktype = 'advisory' AND database = datid AND datname = current_database() AND objsubid = 2
       AND classid = ? AND objid = ? AND pid <> pg_backend_pid()`,
    lockKeys(chain),
  );
}

/**
 * Throws if a running replica has the same receipt key. The server can keep the connection of a crashed replica open
 * for long, so a holder of the lock counts only if it still runs statements. `sql` must be one connection.
 */
export async function requireOnlyWriter(sql: Sql, { chain, stateFolder }: LocalReplica): Promise<void> {
  // Replicas that start together take turns, so that exactly one of them goes on.
  const [first = 0, second = 0] = lockKeys(chain.id);
  const turn = [-first - 1, second];
  await sql.run('SELECT pg_advisory_lock(?, ?)', turn);
  try {
    const before = await holders(sql, chain.id);
    const deadline = performance.now() + WATCH_MILLISECONDS;
    for (let now = before; now.length > 0 && performance.now() < deadline;) {
      await sleep(WATCH_STEP_MILLISECONDS);
      now = await holders(sql, chain.id);
      const running = now.find(({ pid, used_at }) => !before.some((old) => old.pid === pid && old.used_at === used_at));
      if (!running) continue;
      throw new InputError(
        `a running replica, which reaches the database from ${running.address ?? 'its own host'}, has the same receipt ` +
          `key: its state folder and ${stateFolder} are copies of one. Give each replica an empty state folder of its own`,
      );
    }
    await holdChainLock(sql, chain.id);
  } finally {
    await sql.run('SELECT pg_advisory_unlock(?, ?)', turn);
  }
}
