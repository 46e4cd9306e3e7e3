import { EventEmitter } from 'node:events';
import type { LiveConfig } from '../config/live-config.js';
import { ownerOf } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import { type Hold, type HoldStep, isPending } from '../store/hold.js';
import type { Metrics } from '../telemetry/metrics.js';
import { keptRequest, newSteps, withSteps } from './story.js';

export type Step = HoldStep['step'];

/** Returns the changes to make to the hold as it is in the transaction, or nothing to leave it alone. */
export type HoldUpdate = (hold: Hold) => Partial<Hold> | undefined;

/** Runs in the transaction of each change to a hold. `by` is the person who made it, if one did. */
export type HoldObserver = (context: ChangeContext, before: Hold, after: Hold, by: Name | undefined) => Promise<void>;

/** For changes that were worked out from `seen`, and must not apply if the hold has changed since. */
export function ifUnchanged(seen: Hold, changes: Partial<Hold>): HoldUpdate {
  return (hold) => (hold.version === seen.version ? changes : undefined);
}

function receiptOf(
  { step, by, note, reason, needs: ofStep }: HoldStep,
  hold: Hold,
  owner: Name | undefined,
): ReceiptFields {
  const { id, actor, action, posture, floor, bodySha256, response } = hold;
  const needs = ofStep ?? hold.needs;
  return {
    event: 'hold',
    step,
    hold: id,
    actor: actor.name,
    owner,
    by,
    note,
    service: hold.service,
    action,
    posture,
    floor,
    needs: needs.length > 0 ? needs : undefined,
    rule: hold.rules?.[0] ?? hold.steps?.[0]?.rules?.[0],
    reason: step === 'released' ? undefined : reason,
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
    private readonly observers: readonly HoldObserver[],
  ) {
    super();
    // Each call that waits for its hold listens here.
    this.setMaxListeners(0);
  }

  /** Returns the changed hold, or nothing if it was left alone or does not exist. */
  update(id: string, update: HoldUpdate, by?: Name): Promise<Hold | undefined> {
    return this.committer.change((context) => this.updateIn(context, id, update, by), 'shared');
  }

  /** As `update`, but as part of a larger change. */
  async updateIn(context: ChangeContext, id: string, update: HoldUpdate, by?: Name): Promise<Hold | undefined> {
    const { transaction, addReceipt, afterCommit } = context;
    const before = await transaction.hold(id);
    const changes = before && update(before);
    if (!before || !changes) return undefined;
    const snapshot = this.config.current;
    const owner = ownerOf(snapshot, before.actor.name);
    const taken = newSteps(before, changes, by);
    const stored = { ...changes, steps: withSteps(before, taken) };
    if (changes.status !== undefined && !isPending({ status: changes.status })) {
      const request = await transaction.heldRequest(id);
      stored.dueAt = Date.now() + snapshot.config.limits.finished_hold_ttl * 1000;
      stored.finished = before.finished ?? { owner };
      if (request) await transaction.keepRequest(id, keptRequest(request));
    }
    const after = await transaction.updateHold(before, stored);
    for (const step of taken) {
      addReceipt(receiptOf(step, after, owner));
      afterCommit(() => {
        this.announce(step.step, after);
      });
    }
    for (const observe of this.observers) await observe(context, before, after, by);
    return after;
  }

  announce(step: Step | 'created', hold: Hold): void {
    this.metrics.holdSteps.inc({ step });
    this.emit('step', step, hold);
  }
}
