import { randomUUID } from 'node:crypto';
import type { Sql } from '../database.js';

/** A replica counts as running for this long after its last heartbeat, by the database's clock. */
export const IS_RUNNING = "seen_at > now() - interval '20 seconds'";
/** After an outage every heartbeat is old, so the other replicas get this long to send a new one. */
const HEARTBEAT_GRACE_MILLISECONDS = 6000;

/** The replicas that are running, and the config that each has. */
export class ReplicaRegistry {
  /** The receipt chain that this replica writes. */
  chain: string | null = null;
  private readonly id = randomUUID();
  private graceEndsAt = 0;

  constructor(private readonly sql: Sql) {}

  announce(policy: string): Promise<void> {
    return this.sql.run(
      `INSERT INTO replicas (id, policy, chain, seen_at) VALUES (?, ?, ?, now())
       ON CONFLICT (id) DO UPDATE SET policy = excluded.policy, chain = excluded.chain, seen_at = excluded.seen_at`,
      [this.id, policy, this.chain],
    );
  }

  async agreesOn(policy: string): Promise<boolean> {
    const others = await this.sql.rows(`SELECT 1 FROM replicas WHERE policy <> ? AND ${IS_RUNNING} LIMIT 1`, [policy]);
    return others.length === 0 && performance.now() >= this.graceEndsAt;
  }

  awaitHeartbeats(): void {
    this.graceEndsAt = performance.now() + HEARTBEAT_GRACE_MILLISECONDS;
  }

  cleanUp(): Promise<void> {
    return this.sql.run(
      `DELETE FROM replicas WHERE id IN
         (SELECT id FROM replicas WHERE seen_at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)`,
    );
  }

  leave(): Promise<void> {
    return this.sql.run('DELETE FROM replicas WHERE id = ?', [this.id]);
  }
}
