import { codeOf } from '../../core/input-error.js';
import type { LocalReplica, SealedBatch } from '../archive.js';
import { Conflict, type Denial, type GroupTransaction, type Locking, type UsageBatch } from '../commit.js';
import type { Sql } from '../database.js';
import type { Loss, StateLossError } from '../loss.js';
import { SqlStore } from '../sql-store.js';
import type { Store } from '../store.js';
import { holdChainLock, requireOnlyWriter } from './chain-lock.js';
import { changeIn, changeInRows, changeSince, publishChange, WENT_BACK } from './changes.js';
import type { DatabaseTarget } from './connections.js';
import { acceptLoss, LossDetector, reportedLosses } from './loss-detector.js';
import { PostgresArchive } from './postgres-archive.js';
import type { PostgresDatabase } from './postgres-database.js';
import { PostgresTransaction } from './postgres-transaction.js';
import { ReplicaRegistry } from './replica-registry.js';
import { RevisionPoller } from './revision-poller.js';
import { CAP_PASSED, SharedTransaction } from './shared-transaction.js';
import { deleteExpiredUsage, spend } from './spending.js';

/** The store that replicas share. */
export class PostgresStore extends SqlStore implements Store {
  readonly archive: PostgresArchive;
  private readonly registry: ReplicaRegistry;
  private readonly poller: RevisionPoller;
  /** The chain whose lock the polling connection holds. */
  private lockedChain: string | undefined;

  constructor(
    target: DatabaseTarget,
    protected override readonly database: PostgresDatabase,
    revision: number,
  ) {
    super(database, revision);
    this.registry = new ReplicaRegistry(database);
    this.archive = new PostgresArchive(database, this.registry);
    this.poller = new RevisionPoller(target, {
      poll: (sql) => this.catchUp(sql),
      onOutage: (outage) => {
        database.suspend(outage);
      },
      onRecovery: () => {
        database.resume();
        this.registry.awaitHeartbeats();
        // Work that the listeners began before the outage may have failed.
        this.notifyListeners(undefined);
      },
    });
  }

  start(): Promise<void> {
    return this.poller.start();
  }

  async watch(replica: LocalReplica): Promise<void> {
    const detector = new LossDetector(replica);
    // The folder is marked before anything is stored, so that `store` cannot be removed from the config unnoticed.
    await detector.save();
    await this.poller.withConnection((sql) => requireOnlyWriter(sql, replica));
    this.lockedChain = replica.chain.id;
    this.archive.detector = detector;
    await this.poller.withConnection((sql) => this.catchUp(sql));
  }

  get loss(): StateLossError | undefined {
    return this.archive.detector?.loss;
  }

  losses(): Promise<Loss[]> {
    return reportedLosses(this.database);
  }

  acceptLoss(refuseBefore: number): Promise<void> {
    return this.database.transaction((sql) => acceptLoss(sql, refuseBefore));
  }

  override revision(): number {
    this.poller.requireFresh();
    return this.knownRevision;
  }

  async transaction<T>(
    work: (transaction: GroupTransaction) => Promise<T>,
    locking: Locking = 'exclusive',
  ): Promise<T> {
    const committed = this.database.transactionWith(locking, async (sql) => {
      const storeReceipts = (batch: SealedBatch): Promise<void> => this.archive.append(batch, sql);
      const shared = locking === 'shared' ? new SharedTransaction(sql, storeReceipts) : undefined;
      const { result, subjects } = await (shared ?? new PostgresTransaction(sql, storeReceipts)).run(work);
      const since = subjects.length > 0 ? this.knownRevision : undefined;
      const published = since === undefined ? [] : publishChange(subjects, since);
      return { result: { result, since }, last: [...(shared?.finalStatements() ?? []), ...published] };
    });
    const { result: done, rows } = await committed.catch((error: unknown) => {
      throw codeOf(error) === CAP_PASSED ? new Conflict('exclusive') : error;
    });
    if (done.since !== undefined) this.advanceTo(changeInRows(rows, done.since));
    return done.result;
  }

  /** One round trip, unless a usage is denied: then the receipts of the others are signed again and stored after it. */
  async spend(batch: UsageBatch): Promise<(Denial | undefined)[]> {
    const [since, sentAt] = [this.knownRevision, performance.now()];
    const { denials, changes } = await spend(this.database, batch, since);
    if (changes.revision < since) throw new Error(WENT_BACK);
    this.advanceTo(changeIn(changes, since));
    this.poller.confirm(sentAt);
    const resealed = denials.some(Boolean) && batch.seal(denials);
    if (resealed) await this.archive.append(resealed);
    return denials;
  }

  /** Every commit is synced already. */
  sync(): Promise<void> {
    return Promise.resolve();
  }

  announce(policy: string): Promise<void> {
    return this.registry.announce(policy);
  }

  replicasAgree(policy: string): Promise<boolean> {
    return this.registry.agreesOn(policy);
  }

  override async cleanUp(now: number, finishedHoldsKept: number): Promise<void> {
    await deleteExpiredUsage(this.database, now);
    await this.registry.cleanUp();
    await super.cleanUp(now, finishedHoldsKept);
  }

  override async close(): Promise<void> {
    // A heartbeat that cannot be removed expires by itself.
    await this.registry.leave().catch(() => undefined);
    await this.poller.stop();
    await super.close();
  }

  private async catchUp(sql: Sql): Promise<void> {
    // The lock is taken at every poll, because the connection may be a new one.
    if (this.lockedChain !== undefined) await holdChainLock(sql, this.lockedChain);
    await this.archive.detector?.check(sql, this.knownRevision);
    const since = this.knownRevision;
    const change = await changeSince(sql, since);
    if (change.revision < since) throw new Error(WENT_BACK);
    this.advanceTo(change);
  }
}
