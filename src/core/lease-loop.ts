import { BackgroundTask } from './background-task.js';
import type { Name } from './names.js';

const MAX_CONCURRENT = 16;
const LEASE_MILLISECONDS = 6000;

export interface Lease<Job> {
  job: Job;
  /** A replica runs one job at a time for each name. */
  name: Name;
  /** Counts this attempt too. */
  attempts: number;
}

/** Jobs in the store that must be done at least once, by one replica at a time. */
export interface LeasedQueue<Job, Result> {
  maxBackoffMilliseconds: number;
  /** Leases a job that is due, and that is not for one of the `busy` names. */
  take(busy: readonly Name[], until: number): Promise<Lease<Job> | undefined>;
  /** Returns false if the job is no longer this replica's. */
  renew(job: Job, until: number): Promise<boolean>;
  attempt(job: Job, signal: AbortSignal): Promise<Result>;
  /** Ends the lease. `result` is absent if the attempt threw. A job that is to be tried again is due at `retryAt`. */
  finish(job: Job, result: Result | undefined, retryAt: number): Promise<void>;
}

/** Works through a queue. It renews each lease while the job runs, so another replica takes over if this one dies. */
export class LeaseLoop<Job, Result> {
  /** Starts the jobs that are due. */
  readonly task: BackgroundTask;
  private readonly running = new Map<Name, { finished: Promise<void>; attempt: AbortController }>();

  constructor(
    private readonly queue: LeasedQueue<Job, Result>,
    private readonly onError: (error: unknown) => void,
  ) {
    this.task = new BackgroundTask(() => this.startDue(), onError);
  }

  /** Waits for the running jobs. Those that `deadline` cuts short are tried again after the next start. */
  async stop(deadline: AbortSignal): Promise<void> {
    await this.task.stop();
    const abort = (): void => {
      for (const { attempt } of this.running.values()) attempt.abort();
    };
    if (deadline.aborted) abort();
    deadline.addEventListener('abort', abort);
    await Promise.all([...this.running.values()].map(({ finished }) => finished));
  }

  private async startDue(): Promise<void> {
    while (this.running.size < MAX_CONCURRENT && !this.task.isStopped) {
      const lease = await this.queue.take([...this.running.keys()], Date.now() + LEASE_MILLISECONDS);
      if (!lease) return;
      const attempt = new AbortController();
      const finished = this.run(lease, attempt)
        .catch(this.onError)
        .finally(() => {
          this.running.delete(lease.name);
          this.task.request();
        });
      this.running.set(lease.name, { finished, attempt });
    }
  }

  private async run({ job, attempts }: Lease<Job>, attempt: AbortController): Promise<void> {
    const { queue } = this;
    const renewal = setInterval(() => {
      queue.renew(job, Date.now() + LEASE_MILLISECONDS).then((renewed) => {
        if (!renewed) attempt.abort();
      }, this.onError);
    }, LEASE_MILLISECONDS / 3);
    let result: Result | undefined;
    try {
      result = await queue.attempt(job, attempt.signal);
    } catch (error) {
      this.onError(error);
    }
    clearInterval(renewal);
    await queue.finish(job, result, Date.now() + Math.min(1000 * 2 ** (attempts - 1), queue.maxBackoffMilliseconds));
  }
}
