import type { ChainEnd, ChainSpan, ReceiptArchive, SealedBatch } from '../archive.js';
import type { Database, Sql, SqlValue } from '../database.js';
import type { LossDetector } from './loss-detector.js';
import { IS_RUNNING, type ReplicaRegistry } from './replica-registry.js';

const BATCHES_PER_PAGE = 100;
const BATCHES_PER_DELETE = 2000;
/** A chain without a name is no longer read or written. `cleanUp` deletes its rows in batches. */
const DROP = 'UPDATE chains SET name = NULL, pruned_through = seq';

export function batchParameters({ chain, firstSeq, lastSeq, head, text }: SealedBatch): SqlValue[] {
  return [chain, firstSeq, lastSeq, head, text];
}

export class PostgresArchive implements ReceiptArchive {
  /** Set once the replica's own state is known. */
  detector: LossDetector | undefined;

  constructor(
    private readonly database: Database,
    private readonly registry?: ReplicaRegistry,
  ) {}

  async chains(): Promise<string[]> {
    const rows = await this.database.rows<{ name: string }>(
      'SELECT name FROM chains WHERE name IS NOT NULL AND head IS NOT NULL ORDER BY name',
    );
    return rows.map(({ name }) => name);
  }

  async *batches(chain: string, afterSeq = 0): AsyncIterable<string> {
    const [found] = await this.database.rows<{ id: number; seq: number; pruned_through: number }>(
      'SELECT id, seq, pruned_through FROM chains WHERE name = ?',
      [chain],
    );
    if (!found) return;
    for (let after = Math.max(afterSeq, found.pruned_through); after < found.seq;) {
      const page = await this.database.rows<{ last_seq: number; lines: string }>(
        'SELECT last_seq, lines FROM receipts WHERE chain_id = ? AND last_seq > ? ORDER BY last_seq LIMIT ?',
        [found.id, after, BATCHES_PER_PAGE],
      );
      for (const { lines } of page) yield lines;
      after = page.at(-1)?.last_seq ?? found.seq;
    }
  }

  async spans(): Promise<ChainSpan[]> {
    const rows = await this.database.rows<{ name: string; seq: number; pruned_through: number; start: string | null }>(
      `SELECT name, seq, pruned_through,
         (SELECT substr(lines, 1, 32) FROM receipts WHERE chain_id = id AND last_seq > pruned_through ORDER BY last_seq LIMIT 1) AS start
       FROM chains WHERE name IS NOT NULL AND head IS NOT NULL ORDER BY name`,
    );
    return rows.flatMap(({ name, seq, pruned_through, start }) => {
      const firstSeq = Number(/\d+/.exec(start ?? '')?.[0] ?? pruned_through + 1);
      return start === null ? [] : { chain: name, firstSeq, lastSeq: seq };
    });
  }

  async lines({ chain, firstSeq, lastSeq }: ChainSpan): Promise<string[]> {
    const batches = await this.database.rows<{ last_seq: number; lines: string }>(
      `WITH chain AS (SELECT id, seq FROM chains WHERE name = ?)
       SELECT last_seq, lines FROM receipts WHERE chain_id = (SELECT id FROM chain) AND last_seq >= ? AND last_seq <= coalesce(
         (SELECT min(last_seq) FROM receipts WHERE chain_id = (SELECT id FROM chain) AND last_seq >= ?), (SELECT seq FROM chain))
       ORDER BY last_seq`,
      [chain, firstSeq, lastSeq],
    );
    return batches.flatMap(({ last_seq, lines }) => {
      const texts = lines.replace(/\n$/, '').split('\n');
      const before = last_seq - texts.length;
      return texts.slice(Math.max(0, firstSeq - before - 1), Math.max(0, lastSeq - before));
    });
  }

  async open(chain: string): Promise<ChainEnd> {
    if (this.registry) this.registry.chain = chain;
    // As an update, this waits for a write of the chain that is still under way.
    const [end] = await this.database.rows<ChainEnd>(
      'INSERT INTO chains (name, seq) VALUES (?, 0) ON CONFLICT (name) DO UPDATE SET written_at = now() RETURNING seq, head',
      [chain],
    );
    if (!end) throw new Error(`the database did not open chain ${chain}`);
    return end;
  }

  get needsUpload(): boolean {
    return this.detector?.needsUpload ?? false;
  }

  async requireNoLoss(): Promise<void> {
    await this.detector?.check(this.database, 0);
  }

  restart(chain: string, afterSeq: number): Promise<void> {
    return this.database.transaction(async (sql) => {
      await sql.run(`${DROP} WHERE name = ?`, [chain]);
      await sql.run('INSERT INTO chains (name, seq) VALUES (?, ?)', [chain, afterSeq]);
    });
  }

  append(batch: SealedBatch, sql: Sql = this.database): Promise<void> {
    return sql.run('SELECT cortexgate_append(?, ?, ?, ?, ?)', batchParameters(batch));
  }

  prune(chain: string, throughSeq: number): Promise<void> {
    return this.database.run('UPDATE chains SET pruned_through = greatest(pruned_through, ?) WHERE name = ?', [
      throughSeq,
      chain,
    ]);
  }

  /** The time of a deletion is kept, so that a replica that comes back does not take its missing chain for a loss. */
  async cleanUp(capBytes: number): Promise<void> {
    await this.database.transaction((sql) =>
      sql.run(
        `WITH dropped AS (${DROP} WHERE id IN (
           SELECT id FROM (
             SELECT id, head, sum(bytes) OVER (ORDER BY written_at DESC, id DESC) - bytes AS newer FROM chains
             WHERE name IS NOT NULL AND written_at < now() - interval '10 minutes'
               AND NOT EXISTS (SELECT FROM replicas WHERE chain = chains.name AND ${IS_RUNNING})) AS stopped
           WHERE newer >= ? OR head IS NULL) RETURNING head)
         INSERT INTO counters (name, value)
         SELECT 'chains_deleted_at', floor(extract(epoch FROM now()) * 1000) FROM dropped WHERE head IS NOT NULL LIMIT 1
         ON CONFLICT (name) DO UPDATE SET value = excluded.value`,
        [Math.ceil(capBytes)],
      ),
    );
    const pruned = await this.database.rows<{ id: number; pruned_through: number }>(
      `SELECT id, pruned_through FROM chains
       WHERE (SELECT min(last_seq) FROM receipts WHERE chain_id = id) <= pruned_through`,
    );
    for (const { id, pruned_through } of pruned) await this.deleteThrough(id, pruned_through);
    await this.database.transaction((sql) =>
      sql.run('DELETE FROM chains WHERE name IS NULL AND NOT EXISTS (SELECT FROM receipts WHERE chain_id = id)'),
    );
  }

  private async deleteThrough(id: number, throughSeq: number): Promise<void> {
    for (let deleted = BATCHES_PER_DELETE; deleted === BATCHES_PER_DELETE;) {
      const [row] = await this.database.rows<{ deleted: number }>(
        `WITH removed AS (
           DELETE FROM receipts WHERE ctid = ANY (ARRAY(
             SELECT ctid FROM receipts WHERE chain_id = ? AND last_seq <= ? ORDER BY last_seq LIMIT ? FOR UPDATE SKIP LOCKED))
           RETURNING octet_length(lines) AS bytes)
         UPDATE chains SET bytes = bytes - (SELECT coalesce(sum(bytes), 0) FROM removed) WHERE id = ?
         RETURNING (SELECT count(*) FROM removed) AS deleted`,
        [id, throughSeq, BATCHES_PER_DELETE, id],
      );
      deleted = row?.deleted ?? 0;
    }
  }
}
