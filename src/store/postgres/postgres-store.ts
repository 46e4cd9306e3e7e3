import type { Sql } from '../database.js';
import { type EvidenceChange, SqlStore } from '../sql-store.js';
import type { Denial, Settlement } from '../store.js';
import { RevisionPoller } from './revision-poller.js';
import { changeIn, changeSince, skipPast } from './changes.js';
import { PostgresArchive } from './postgres-archive.js';
import type { PostgresDatabase } from './postgres-database.js';
import { ReplicaRegistry } from './replica-registry.js';
import { forgetSpent, spend } from './spending.js';

const CHANGES_KEPT = 1000;

/** The store that replicas share. */
export class PostgresStore extends SqlStore {
  readonly archive: PostgresArchive;
  private readonly roster: ReplicaRegistry;
  private readonly contact: RevisionPoller;

  constructor(url: string, database: PostgresDatabase, revision: number) {
    super(database, revision);
    this.roster = new ReplicaRegistry(database);
    this.archive = new PostgresArchive(database, this.roster);
    this.contact = new RevisionPoller(url, {
      poll: (sql) => this.catchUp(sql),
      lost: (outage) => {
        database.suspend(outage);
      },
      regained: () => {
        database.resume();
        this.roster.regroup();
        // What the listeners began before the outage may have failed.
        this.tellListeners(undefined);
      },
    });
  }

  start(): Promise<void> {
    return this.contact.start();
  }

  override revision(): number {
    this.contact.require();
    return this.knownRevision;
  }

  async settle(settlement: Settlement): Promise<(Denial | undefined)[]> {
    const guess = settlement.seal(settlement.charges.map(() => undefined));
    const [since, askedAt] = [this.knownRevision, performance.now()];
    const { denials, news } = await spend(this.database, settlement, guess, since);
    this.advanceTo(changeIn(news, since));
    if (news.revision >= since) this.contact.confirm(askedAt);
    if (denials.some(Boolean)) {
      const batch = settlement.seal(denials);
      if (batch) await this.archive.append(batch);
    }
    return denials;
  }

  /** Every commit is synced already. */
  sync(): Promise<void> {
    return Promise.resolve();
  }

  announce(policy: string): Promise<void> {
    return this.roster.announce(policy);
  }

  replicasAgree(policy: string): Promise<boolean> {
    return this.roster.agreesOn(policy);
  }

  override async tidy(now: number, finishedHoldsKept: number): Promise<void> {
    await forgetSpent(this.database, now);
    await this.roster.tidy();
    await super.tidy(now, finishedHoldsKept);
  }

  override async close(): Promise<void> {
    // A heartbeat that cannot be removed runs out by itself.
    await this.roster.leave().catch(() => undefined);
    await this.contact.stop();
    await super.close();
  }

  /** `subjectsSince` cannot tell of a record that was removed, so each change is put on record for the other replicas. */
  protected override async publish(sql: Sql, { revision, subjects }: EvidenceChange): Promise<EvidenceChange> {
    await sql.run(
      `WITH old AS (DELETE FROM evidence_changes WHERE revision <= ?)
       INSERT INTO evidence_changes (revision, subjects) VALUES (?, ?)`,
      [revision - CHANGES_KEPT, revision, JSON.stringify(subjects)],
    );
    return changeSince(sql, this.knownRevision);
  }

  private async catchUp(sql: Sql): Promise<void> {
    const since = this.knownRevision;
    let change = await changeSince(sql, since);
    if (change.revision < since) {
      await skipPast(sql, since);
      change = { ...(await changeSince(sql, since)), subjects: undefined };
    }
    this.advanceTo(change);
  }
}
