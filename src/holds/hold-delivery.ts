import { setMaxListeners } from 'node:events';
import type { Reconsideration } from '../admission/reconsider.js';
import type { LiveConfig } from '../config/live-config.js';
import { BackgroundTask } from '../core/background-task.js';
import type { Name } from '../core/names.js';
import type { Upstream } from '../upstream/upstream.js';
import { type Hold, isPending, PENDING_STATUSES } from '../store/hold.js';
import type { Store } from '../store/store.js';
import { changesFor } from './hold-review.js';
import { type Change, type HoldSteps, ifStill } from './hold-steps.js';

const MOST_AT_ONCE = 16;
const LEASE_MILLISECONDS = 6000;
const LONGEST_BACKOFF_MILLISECONDS = 60_000;

function retryLater({ attempts }: Hold, reason: string): Partial<Hold> {
  return { reason, dueAt: Date.now() + Math.min(1000 * 2 ** (attempts - 1), LONGEST_BACKOFF_MILLISECONDS) };
}

function outcomeOf(hold: Hold, response: Hold['response']): Partial<Hold> {
  if (!response) return retryLater(hold, 'The agent could not be reached. Delivery will be tried again.');
  const answered = `The agent answered ${response.status}.`;
  if (response.status >= 500 || response.status === 429)
    return { ...retryLater(hold, `${answered} Delivery will be tried again.`), response };
  return { status: response.status >= 400 ? 'failed' : 'delivered', reason: answered, response };
}

/**
 * Delivers released holds, at least once each, and ends those whose time is up. A replica takes a hold on a lease
 * that it keeps renewing, so another takes over if it dies. One sender's holds go one at a time, oldest first.
 */
export class HoldDelivery {
  readonly task: BackgroundTask;
  private readonly underWay = new Map<Name, Promise<void>>();
  private readonly stopping = new AbortController();

  constructor(
    private readonly store: Store,
    private readonly reconsideration: Reconsideration,
    private readonly steps: HoldSteps,
    private readonly upstream: Upstream,
    private readonly config: LiveConfig,
    private readonly onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.expireOverdue().then(() => this.startDue()), onError);
    setMaxListeners(MOST_AT_ONCE, this.stopping.signal);
    steps.on('step', (step) => {
      if (step === 'released') this.task.request();
    });
  }

  /** Waits for deliveries under way. Those that `deadline` cuts short are tried again after the next start. */
  async stop(deadline: AbortSignal): Promise<void> {
    await this.task.stop();
    const abort = (): void => {
      this.stopping.abort();
    };
    if (deadline.aborted) abort();
    deadline.addEventListener('abort', abort);
    await Promise.all(this.underWay.values());
  }

  private async expireOverdue(): Promise<void> {
    const now = Date.now();
    const overdue = await this.store.holds({ statuses: PENDING_STATUSES, expiredBy: now, limit: 200 });
    const expire: Change = (hold) => {
      if (!isPending(hold) || hold.expiresAt > now || (hold.delivering && hold.dueAt > now)) return undefined;
      return hold.attempts > 0 && hold.status === 'released'
        ? { status: 'failed', reason: 'The agent did not take it before its time was up.' }
        : { status: 'expired', reason: 'Its time ran out.' };
    };
    await Promise.all(overdue.map((hold) => this.steps.change(hold.id, expire)));
  }

  private async startDue(): Promise<void> {
    while (this.underWay.size < MOST_AT_ONCE && !this.task.isStopped) {
      const now = Date.now();
      const [due] = await this.store.holds({
        statuses: ['released'],
        dueBy: now,
        exceptActors: [...this.underWay.keys()],
        limit: 1,
      });
      if (!due || due.expiresAt <= now) return;
      const lease = { delivering: true, attempts: due.attempts + 1, dueAt: now + LEASE_MILLISECONDS };
      const taken = await this.steps.change(due.id, ifStill(due, lease));
      if (!taken) continue;
      const delivery = this.deliver(taken)
        .catch(this.onError)
        .finally(() => {
          this.underWay.delete(taken.actor.name);
          this.task.request();
        });
      this.underWay.set(taken.actor.name, delivery);
    }
  }

  private async deliver(hold: Hold): Promise<void> {
    const whileOurs =
      (changes: Partial<Hold>): Change =>
      (current) =>
        current.status === 'released' && current.attempts === hold.attempts && current.delivering ? changes : undefined;
    const lost = new AbortController();
    const renewal = setInterval(() => {
      this.steps.change(hold.id, whileOurs({ dueAt: Date.now() + LEASE_MILLISECONDS })).then((renewed) => {
        if (!renewed) lost.abort();
      }, this.onError);
    }, LEASE_MILLISECONDS / 3);
    const abort = (): void => {
      lost.abort();
    };
    this.stopping.signal.addEventListener('abort', abort);
    try {
      const outcome = await this.attempt(hold, lost.signal).catch((error: unknown) => {
        this.onError(error);
        return retryLater(hold, 'The gateway could not decide on it just now. Delivery will be tried again.');
      });
      await this.steps.change(hold.id, whileOurs({ ...outcome, delivering: undefined }));
    } finally {
      clearInterval(renewal);
      this.stopping.signal.removeEventListener('abort', abort);
    }
  }

  private async attempt(hold: Hold, signal: AbortSignal): Promise<Partial<Hold>> {
    const request = await this.store.heldRequest(hold.id);
    if (!request) throw new Error(`the request of hold ${hold.id} is not in the store`);
    const { permit, ...reconsidered } = await this.reconsideration.permitDelivery(this.config.current, hold, request);
    if (!permit) return changesFor(hold, reconsidered) ?? {};
    const response = await this.upstream.deliver(permit, signal).catch(() => undefined);
    return { ...reconsidered.standing, ...outcomeOf(hold, response) };
  }
}
