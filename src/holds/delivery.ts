import type { Permit } from '../admission/permit.js';
import type { RequestSource } from '../admission/source.js';
import type { LiveConfig } from '../config/live-config.js';
import type { Lease, LeasedQueue } from '../core/lease-loop.js';
import type { Name } from '../core/names.js';
import { mailboxOperation } from '../protocols/mailbox.js';
import { type Hold, type HoldReader, isPending, PENDING_STATUSES } from '../store/hold.js';
import type { Delivery } from '../upstream/upstream.js';
import { type HoldReevaluator, requestOfHold } from './reevaluator.js';
import { changesFor } from './review.js';
import { type HoldSteps, type HoldUpdate, ifUnchanged } from './steps.js';

const RETRYING = 'Delivery will be tried again.';

function changesAfter({ expiresAt }: Hold, delivery: Delivery | undefined): Partial<Hold> {
  if (!delivery) return { reason: `The agent could not be reached. ${RETRYING}` };
  const { response, retryAt = 0 } = delivery;
  const reason = `The agent answered ${response.status}.`;
  if (response.status >= 500 || response.status === 429)
    return { reason: `${reason} ${RETRYING}`, response, dueAt: Math.min(retryAt, expiresAt) };
  return { status: response.status >= 400 ? 'failed' : 'delivered', reason, response };
}

function whileLeased({ attempts }: Hold, changes: Partial<Hold>): HoldUpdate {
  return (hold) => (hold.status === 'released' && hold.attempts === attempts && hold.delivering ? changes : undefined);
}

/** The released holds, as a queue for the lease loop. A sender's hold waits until its older ones have been delivered or ended. */
export class HoldDelivery implements LeasedQueue<Hold, Partial<Hold>> {
  readonly maxBackoffMilliseconds = 60_000;

  constructor(
    private readonly store: HoldReader,
    private readonly reevaluator: HoldReevaluator,
    private readonly steps: HoldSteps,
    private readonly upstream: { deliver(permit: Permit, signal: AbortSignal): Promise<Delivery> },
    private readonly mailbox: { deliver(permit: Permit): Promise<Delivery> },
    private readonly config: LiveConfig,
  ) {}

  async take(busy: readonly Name[], until: number): Promise<Lease<Hold> | undefined> {
    const now = Date.now();
    const filter = { statuses: ['released'], dueBy: now, exceptActors: busy, firstOfActor: true, limit: 1 } as const;
    const [due] = await this.store.holds(filter);
    if (!due || due.expiresAt <= now) return undefined;
    const lease = { delivering: true, attempts: due.attempts + 1, dueAt: until };
    const job = await this.steps.update(due.id, ifUnchanged(due, lease));
    return job ? { job, name: job.actor.name, attempts: job.attempts } : this.take(busy, until);
  }

  async renew(hold: Hold, until: number): Promise<boolean> {
    return (await this.steps.update(hold.id, whileLeased(hold, { dueAt: until }))) !== undefined;
  }

  async attempt(hold: Hold, signal: AbortSignal): Promise<Partial<Hold>> {
    if (hold.pass) throw new Error('a pass is never delivered');
    const stored = await this.store.heldRequest(hold.id);
    if (!stored) throw new Error(`the request of hold ${hold.id} is not in the store`);
    const { outcome, ...reevaluation } = await this.reevaluator.admit(
      requestOfHold(this.config.current, hold, stored),
      hold,
      { effects: this.recordAirlock(hold), forwardedHeaders: () => [...stored.headers, 'idempotency-key', hold.id] },
    );
    if (outcome.type !== 'permit') return changesFor(hold, reevaluation) ?? {};
    const delivery = mailboxOperation(outcome.request.route)
      ? await this.mailbox.deliver(outcome.permit)
      : await this.upstream.deliver(outcome.permit, signal).catch(() => undefined);
    return { ...reevaluation.verdict, ...changesAfter(hold, delivery) };
  }

  async finish(hold: Hold, result: Partial<Hold> | undefined, retryAt: number): Promise<void> {
    const changes = result ?? { reason: `The gateway could not decide on it just now. ${RETRYING}` };
    const dueAt = Math.max(retryAt, changes.dueAt ?? 0);
    await this.steps.update(hold.id, whileLeased(hold, { ...changes, dueAt, delivering: undefined }));
  }

  async expireOverdue(): Promise<void> {
    const now = Date.now();
    const overdue = await this.store.holds({ statuses: PENDING_STATUSES, expiredBy: now, limit: 200 });
    const expire: HoldUpdate = (hold) => {
      if (!isPending(hold) || hold.expiresAt > now || (hold.delivering && hold.dueAt > now)) return undefined;
      return hold.attempts > 0 && hold.status === 'released'
        ? { status: 'failed', reason: 'The agent did not take it before its time was up.' }
        : { status: 'expired', reason: 'Its time ran out.' };
    };
    await Promise.all(overdue.map((hold) => this.steps.update(hold.id, expire)));
  }

  /** Notes on the hold that an attestation was spent on it, so that further attempts need no other. */
  private recordAirlock({ id }: Hold): RequestSource['effects'] {
    return ({ airlock, evaluation }) => {
      if (!airlock || evaluation.verdict.decision !== 'admit') return undefined;
      return async (context) => {
        await this.steps.updateIn(context, id, () => ({ airlockedBy: airlock.signers[0] }));
        return undefined;
      };
    };
  }
}
