import { EventEmitter } from 'node:events';
import type { LiveConfig } from '../config/live-config.js';
import type { Name } from '../core/names.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import { type Hold, isPending } from '../store/hold.js';
import type { Metrics } from '../telemetry/metrics.js';

/** A status that the hold has reached, or an approval that was given or has ended. */
export type Step = Hold['status'] | 'approved' | 'approval_lapsed';

/** Returns the changes to make to the hold as it is in the transaction, or nothing to leave it alone. */
export type HoldUpdate = (hold: Hold) => Partial<Hold> | undefined;

/** For changes that were worked out from `seen`, and must not apply if the hold has changed since. */
export function ifUnchanged(seen: Hold, changes: Partial<Hold>): HoldUpdate {
  return (hold) => (hold.version === seen.version ? changes : undefined);
}

function stepsBetween(before: Hold, after: Hold): Step[] {
  const steps: Step[] = [];
  if (after.approvals.length > before.approvals.length) steps.push('approved');
  if (after.approvals.length < before.approvals.length) steps.push('approval_lapsed');
  if (after.status !== before.status) steps.push(after.status);
  return steps;
}

function receiptOf(step: Step, hold: Hold, by: Name | undefined): ReceiptFields {
  const { id, actor, action, posture, floor, bodySha256, response, approvals } = hold;
  const needs = step === 'approved' ? approvals.at(-1)?.needs : hold.needs;
  return {
    event: 'hold',
    step,
    hold: id,
    actor: actor.name,
    by,
    service: hold.service,
    action,
    posture,
    floor,
    needs: needs?.length ? needs : undefined,
    body_sha256: bodySha256,
    detail: response ? { status: response.status } : hold.follows && { follows: hold.follows.hold },
  };
}

/** Every change of a hold goes through here, so that each step is stored with its receipt, counted and announced. */
export class HoldSteps extends EventEmitter<{ step: [step: Step | 'created', hold: Hold] }> {
  constructor(
    private readonly committer: Committer,
    private readonly config: LiveConfig,
    private readonly metrics: Pick<Metrics, 'holdSteps'>,
  ) {
    super();
    // Each call that waits for its hold listens here.
    this.setMaxListeners(0);
  }

  /** Returns the changed hold, or nothing if it was left alone or does not exist. */
  update(id: string, update: HoldUpdate, by?: Name): Promise<Hold | undefined> {
    return this.committer.change((context) => this.updateIn(context, id, update, by));
  }

  /** As `update`, but as part of a larger change. */
  async updateIn(context: ChangeContext, id: string, update: HoldUpdate, by?: Name): Promise<Hold | undefined> {
    const { transaction, addReceipt, afterCommit } = context;
    const before = await transaction.hold(id);
    const changes = before && update(before);
    if (!before || !changes) return undefined;
    const finishes = changes.status !== undefined && !isPending({ status: changes.status });
    const keptUntil = Date.now() + this.config.current.config.limits.finished_hold_ttl * 1000;
    const after = await transaction.updateHold(before, finishes ? { ...changes, dueAt: keptUntil } : changes);
    for (const step of stepsBetween(before, after)) {
      addReceipt(receiptOf(step, after, by));
      afterCommit(() => {
        this.announce(step, after);
      });
    }
    return after;
  }

  announce(step: Step | 'created', hold: Hold): void {
    this.metrics.holdSteps.inc({ step });
    this.emit('step', step, hold);
  }
}
