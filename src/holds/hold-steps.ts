import { EventEmitter } from 'node:events';
import type { LiveConfig } from '../config/live-config.js';
import type { Name } from '../core/names.js';
import type { Committer } from '../receipts/committer.js';
import { type Hold, isPending } from '../store/hold.js';
import type { Store, Transaction } from '../store/store.js';
import type { Metrics } from '../telemetry/metrics.js';

/** A status that the hold has reached, or an approval that was given or has ended. */
export type Step = Hold['status'] | 'approved' | 'approval_lapsed';

/** Gives the changes to make, or nothing to leave the hold alone. It runs within the transaction. */
export type Change = (
  hold: Hold,
  transaction: Transaction,
) => Partial<Hold> | undefined | Promise<Partial<Hold> | undefined>;

/** For a change that was worked out from `seen`, and must not apply if the hold has changed since. */
export function ifStill(seen: Hold, changes: Partial<Hold>): Change {
  return (hold) => (hold.version === seen.version ? changes : undefined);
}

/** Every change of a hold goes through here, so that each step is atomic, receipted, counted and announced. */
export class HoldSteps extends EventEmitter<{ step: [step: Step | 'created', hold: Hold] }> {
  constructor(
    private readonly store: Store,
    private readonly committer: Committer,
    private readonly config: LiveConfig,
    private readonly metrics: Metrics,
  ) {
    super();
    // Each call that waits for its hold listens here.
    this.setMaxListeners(0);
  }

  /** Gives the hold as changed, or nothing if it was left alone or does not exist. */
  async change(id: string, change: Change, by?: Name): Promise<Hold | undefined> {
    const changed = await this.store.transaction(async (transaction) => {
      const before = await transaction.hold(id);
      const changes = before && (await change(before, transaction));
      if (!before || !changes) return undefined;
      const finishes = changes.status !== undefined && !isPending({ status: changes.status });
      const keptUntil = Date.now() + this.config.current.config.limits.finished_hold_ttl * 1000;
      return {
        before,
        after: await transaction.updateHold(before, finishes ? { ...changes, dueAt: keptUntil } : changes),
      };
    });
    if (!changed) return undefined;
    const { before, after } = changed;
    if (after.approvals.length > before.approvals.length) await this.record('approved', after, by);
    if (after.approvals.length < before.approvals.length) await this.record('approval_lapsed', after);
    if (after.status !== before.status) await this.record(after.status, after, by);
    return after;
  }

  announce(step: Step | 'created', hold: Hold): void {
    this.metrics.holdSteps.inc({ step });
    this.emit('step', step, hold);
  }

  private async record(step: Step, hold: Hold, by?: Name): Promise<void> {
    const { id, actor, action, posture, floor, bodySha256, response, approvals } = hold;
    const needs = step === 'approved' ? approvals.at(-1)?.needs : hold.needs;
    const receipt = this.committer.recordDone({
      event: 'hold',
      step,
      hold: id,
      actor: actor.name,
      by,
      action,
      posture,
      floor,
      needs: needs?.length ? needs : undefined,
      body_sha256: bodySha256,
      detail: response && { status: response.status },
    });
    this.announce(step, hold);
    await receipt;
  }
}
