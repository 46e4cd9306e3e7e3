import { Mutex } from '../../core/mutex.js';
import type { LocalReplica } from '../archive.js';
import type { Sql } from '../database.js';
import { type Loss, StateLossError } from '../loss.js';
import { JOINING, readSeenInStore, type SeenInStore, writeSeenInStore } from '../shared-store-file.js';
import { raiseRevisionAbove } from './changes.js';

/** A chain is deleted only after 10 idle minutes. Half of that is left for the difference between the clocks. */
const IDLE_BEFORE_DELETION_MILLISECONDS = 5 * 60_000;

/** The start of the statement that stops every replica until an operator accepts the loss. The values follow. */
export const INSERT_LOSS = 'INSERT INTO records (kind, id, subject, data)';
const REPORTED_LOSS = "SELECT data FROM records WHERE kind = 'loss' AND id = ''";
const counter = (name: string): string => `coalesce((SELECT value FROM counters WHERE name = '${name}'), 0)`;

interface Found {
  loss: string | null;
  seq: number;
  revision: number;
  accepted_at: number;
  chains_deleted_at: number;
}

/** The loss that a replica or a back-up has recorded in the database, if no operator has accepted it yet. */
export async function reportedLosses(sql: Sql): Promise<Loss[]> {
  return (await sql.rows<{ data: string }>(REPORTED_LOSS)).map(({ data }) => JSON.parse(data) as Loss);
}

/** Lets the replicas go on, and refuses the proofs dated before `refuseBefore`. Run it in a transaction. */
export async function acceptLoss(sql: Sql, refuseBefore: number): Promise<void> {
  await sql.run("UPDATE counters SET value = greatest(value, ?) WHERE name = 'proof_horizon'", [refuseBefore]);
  await sql.run(
    `INSERT INTO counters (name, value) VALUES ('loss_accepted_at', floor(extract(epoch FROM now()) * 1000))
     ON CONFLICT (name) DO UPDATE SET value = greatest(counters.value + 1, excluded.value)`,
  );
  await sql.run("DELETE FROM records WHERE kind = 'loss'");
}

/**
 * Finds out whether the database has less than this replica knows to have been committed there: its receipts, which go to
 * the database first, and the revisions of evidence that it has seen. An acceptance covers all that was known before it.
 */
export class LossDetector {
  loss: StateLossError | undefined;
  /** The database lacks receipts of this replica, and may be given them. */
  needsUpload = false;
  private seen: SeenInStore;
  private saved: string;
  private handledAcceptance = 0;
  private readonly checks = new Mutex();

  constructor(private readonly replica: LocalReplica) {
    const seen = readSeenInStore(replica.stateFolder);
    this.saved = JSON.stringify(seen);
    this.seen = { revision: 0, acceptedAt: JOINING, ...seen, chain: replica.chain.id };
  }

  /** Throws a `StateLossError` while a loss is not accepted. `knownRevision` must have been read before this call. */
  check(sql: Sql, knownRevision: number): Promise<void> {
    return this.checks.run(async () => {
      const loss = await this.compare(sql, Math.max(knownRevision, this.seen.revision));
      this.loss = loss && new StateLossError([loss]);
      if (this.loss) throw this.loss;
      // A file that is behind shows fewer losses and no false one, so a full disk need not stop the replica here.
      await this.save().catch(() => undefined);
    });
  }

  async save(): Promise<void> {
    const text = JSON.stringify(this.seen);
    if (text !== this.saved) await writeSeenInStore(this.replica.stateFolder, this.seen);
    this.saved = text;
  }

  private async compare(sql: Sql, revision: number): Promise<Loss | undefined> {
    const { id, seq } = this.replica.chain;
    const [found] = await sql.rows<Found>(
      `SELECT (${REPORTED_LOSS}) AS loss, coalesce((SELECT seq FROM chains WHERE name = ?), 0) AS seq,
              ${counter('revision')} AS revision, ${counter('loss_accepted_at')} AS accepted_at,
              ${counter('chains_deleted_at')} AS chains_deleted_at`,
      [id],
    );
    if (!found) throw new Error('the database did not say what it has');
    if (found.loss !== null) return JSON.parse(found.loss) as Loss;

    const lacksReceipts = found.seq < seq;
    if (found.accepted_at > this.seen.acceptedAt) {
      await this.followAcceptance(sql, found.accepted_at, revision);
    } else {
      const chainWasDeleted = lacksReceipts && this.wasDeleted(found);
      const causes = [
        lacksReceipts && !chainWasDeleted && `has ${found.seq} of the ${seq} receipts of chain ${id}`,
        found.revision < revision && `has ${found.revision} of the ${revision} changes of evidence`,
        found.accepted_at < this.seen.acceptedAt && 'is from before the last loss that was accepted',
      ].filter(Boolean);
      if (causes.length > 0) return this.report(sql, `the database ${causes.join(', and ')}`);
      if (chainWasDeleted) {
        this.seen = { ...this.seen, acceptedAt: JOINING };
        this.handledAcceptance = found.accepted_at;
      }
    }
    this.needsUpload = lacksReceipts;
    this.seen = {
      ...this.seen,
      revision: Math.max(revision, found.revision),
      acceptedAt: lacksReceipts ? this.seen.acceptedAt : found.accepted_at,
    };
    // An upload that a crash cuts short must not look like a loss at the next start.
    if (lacksReceipts) await this.save();
    return undefined;
  }

  private async followAcceptance(sql: Sql, acceptedAt: number, revision: number): Promise<void> {
    if (this.seen.acceptedAt === JOINING || this.handledAcceptance === acceptedAt) return;
    await raiseRevisionAbove(sql, revision);
    this.handledAcceptance = acceptedAt;
    this.replica.onLossAccepted(acceptedAt);
  }

  /** Whether the chain is missing because the clean-up deleted it while this replica was stopped. */
  private wasDeleted({ seq, chains_deleted_at }: Found): boolean {
    return seq === 0 && this.replica.chain.lastWrittenAt() + IDLE_BEFORE_DELETION_MILLISECONDS < chains_deleted_at;
  }

  /** Stores the loss, so that replicas which cannot see it stop too. */
  private async report(sql: Sql, cause: string): Promise<Loss> {
    const loss: Loss = { part: 'store', cause };
    await sql.run(`${INSERT_LOSS} VALUES ('loss', '', '', ?) ON CONFLICT DO NOTHING`, [JSON.stringify(loss)]);
    return loss;
  }
}
