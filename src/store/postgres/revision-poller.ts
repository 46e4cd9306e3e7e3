import type pg from 'pg';
import { causeOf } from '../../core/input-error.js';
import type { Sql } from '../database.js';
import { createPool, sqlOn } from './connections.js';

const POLL_MILLISECONDS = 150;
/** A change made elsewhere takes effect here within this long, because nothing older is trusted. */
const TRUST_MILLISECONDS = 1000;

interface PollerEvents {
  /** Brings the replica up to date. */
  poll(sql: Sql): Promise<void>;
  lost(outage: Error): void;
  regained(): void;
}

/** Knows whether this replica is up to date. It polls on a connection of its own, which no load can keep waiting. */
export class RevisionPoller {
  private readonly pool: pg.Pool;
  private outage: Error | undefined;
  private confirmedAt = -Infinity;
  private timer: NodeJS.Timeout | undefined;
  private polling: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;

  constructor(
    url: string,
    private readonly events: PollerEvents,
  ) {
    this.pool = createPool(url, { name: 'cortexgate-revision', size: 1, statementMilliseconds: 2000 });
  }

  /** Throws if the first poll fails. */
  async start(): Promise<void> {
    await this.poll();
    if (this.outage) throw this.outage;
  }

  /** `askedAt` is when, by `performance.now()`, the question went out: the answer may be as old as that. */
  confirm(askedAt: number): void {
    this.confirmedAt = Math.max(this.confirmedAt, askedAt);
  }

  require(): void {
    if (this.outage) throw this.outage;
    if (performance.now() - this.confirmedAt >= TRUST_MILLISECONDS)
      throw new Error('the database has not been heard from for a second');
  }

  stop(): Promise<void> {
    clearTimeout(this.timer);
    return (this.stopping ??= Promise.resolve(this.polling).then(() => this.pool.end()));
  }

  private async poll(): Promise<void> {
    const askedAt = performance.now();
    try {
      await this.events.poll(sqlOn(this.pool));
      this.confirm(askedAt);
      const wasLost = this.outage !== undefined;
      this.outage = undefined;
      if (wasLost) this.events.regained();
    } catch (error) {
      this.outage = Object.assign(new Error(`the database is out of reach: ${causeOf(error)}`), { code: 'OUTAGE' });
      this.events.lost(this.outage);
    }
    if (!this.stopping) this.timer = setTimeout(() => void (this.polling = this.poll()), POLL_MILLISECONDS).unref();
  }
}
