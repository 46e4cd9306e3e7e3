import type pg from 'pg';
import { causeOf } from '../../core/input-error.js';
import type { Sql } from '../database.js';
import { StateLossError } from '../loss.js';
import { createPool, type DatabaseTarget, sqlOn } from './connections.js';

const POLL_MILLISECONDS = 150;
/** Another replica's change takes effect here within this time, because an older revision is not used. */
const MAX_STALE_MILLISECONDS = 1000;

interface PollerEvents {
  /** Brings the replica up to date. */
  poll(sql: Sql): Promise<void>;
  onOutage(outage: Error): void;
  onRecovery(): void;
}

/** Keeps this replica up to date. It polls on its own connection, so that load cannot delay it. */
export class RevisionPoller {
  private readonly pool: pg.Pool;
  private outage: Error | undefined;
  private confirmedAt = -Infinity;
  private timer: NodeJS.Timeout | undefined;
  private polling: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    target: DatabaseTarget,
    private readonly events: PollerEvents,
  ) {
    this.pool = createPool(target, { name: 'cortexgate-revision', size: 1, statementMilliseconds: 2000 });
  }

  /** Throws if the first poll fails. */
  async start(): Promise<void> {
    await this.poll();
    if (this.outage) throw this.outage;
  }

  /** Runs `work` on the polling connection. Polls go on meanwhile, between its statements. */
  withConnection(work: (sql: Sql) => Promise<void>): Promise<void> {
    return work(sqlOn(this.pool));
  }

  /** `sentAt` is when the query was sent, by `performance.now()`. Its result may be that old. */
  confirm(sentAt: number): void {
    this.confirmedAt = Math.max(this.confirmedAt, sentAt);
  }

  requireFresh(): void {
    if (this.outage) throw this.outage;
    if (performance.now() - this.confirmedAt >= MAX_STALE_MILLISECONDS)
      throw new Error('the database has not been heard from for a second');
  }

  stop(): Promise<void> {
    clearTimeout(this.timer);
    return (this.stopping ??= Promise.resolve(this.polling).then(() => this.pool.end()));
  }

  private async poll(): Promise<void> {
    const sentAt = performance.now();
    try {
      await this.events.poll(sqlOn(this.pool));
      this.confirm(sentAt);
      const wasLost = this.outage !== undefined;
      this.outage = undefined;
      if (wasLost) this.events.onRecovery();
    } catch (error) {
      this.outage =
        error instanceof StateLossError
          ? error
          : Object.assign(new Error(`the database is out of reach: ${causeOf(error)}`), { code: 'OUTAGE' });
      this.events.onOutage(this.outage);
    }
    if (!this.stopping) this.timer = setTimeout(() => void (this.polling = this.poll()), POLL_MILLISECONDS).unref();
  }
}
