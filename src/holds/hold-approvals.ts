import { newId } from '../core/ids.js';
import { Refusal } from '../core/refusal.js';
import { GRANTS } from '../evidence/relations.js';
import type { Approvable } from '../policy/facts.js';
import type { Signer } from '../proof/keys.js';
import type { Committer } from '../receipts/committer.js';
import { type Approval, type Hold, isPending } from '../store/hold.js';
import type { Store } from '../store/store.js';
import type { HoldReview } from './hold-review.js';
import type { Change, HoldSteps } from './hold-steps.js';

const MOST_APPROVALS = 32;

/** The caller has checked that this person may decide on this hold's actor. */
export interface Ruling {
  by: Signer;
  role: Approval['role'];
  note?: string;
  /** The version that the person saw. */
  version?: number;
  forSeconds?: number;
}

function requireVersion(hold: Hold, { version }: Ruling): void {
  if (version === undefined || version === hold.version) return;
  throw new Refusal(
    'conflict',
    `The hold has changed since version ${version}. Look at version ${hold.version}, and decide again.`,
  );
}

function approvableBy(role: Approval['role'], { needs }: Hold): Approvable[] {
  const within: Approvable[] = role === 'operator' ? ['relation', 'snaft', 'approval'] : ['approval'];
  return within.filter((need) => needs.includes(need));
}

function approvalOf(hold: Hold, ruling: Ruling): Approval | undefined {
  const { by, role, note } = ruling;
  if (by.name === hold.actor.name)
    throw new Refusal('denied', 'No actor approves its own hold. Ask its owner, or another operator.');
  if (hold.status === 'released' || hold.status === 'delivered') return undefined;
  const status = hold.status === 'held' && Date.now() >= hold.expiresAt ? 'expired' : hold.status;
  if (status !== 'held') throw new Refusal('conflict', `The hold is ${status}, and can no longer be approved.`);
  requireVersion(hold, ruling);
  const needs = approvableBy(role, hold);
  const isRepeat = hold.approvals.some(
    (earlier) =>
      earlier.by.key === by.key &&
      earlier.action === hold.action &&
      needs.every((need) => earlier.needs.includes(need)) &&
      hold.classes.every((name) => earlier.classes.includes(name)),
  );
  if (isRepeat && ruling.forSeconds === undefined) return undefined;
  if (needs.length > 0 && hold.approvals.length < MOST_APPROVALS) {
    return { by, role, action: hold.action, classes: hold.classes, needs, at: Date.now(), note };
  }
  if (hold.approvals.some((earlier) => earlier.by.name === by.name)) return undefined;
  throw new Refusal(
    'denied',
    `The hold needs ${hold.needs.join(' and ')}, for which an ${role}'s approval cannot stand in.`,
  );
}

/** What people decide about holds. */
export class HoldApprovals {
  constructor(
    private readonly store: Store,
    private readonly steps: HoldSteps,
    private readonly review: HoldReview,
    private readonly committer: Committer,
  ) {}

  /** Gives the hold as it then is: released, or still held for what the approval could not supply. */
  async approve(hold: Hold, ruling: Ruling): Promise<Hold> {
    const { by, forSeconds } = ruling;
    if (forSeconds !== undefined && ruling.role !== 'operator')
      throw new Refusal('denied', 'Only an operator approves for a while.');
    let granted: Record<string, unknown> | undefined;
    const approve: Change = async (current, transaction) => {
      const approval = approvalOf(current, ruling);
      if (!approval) return undefined;
      // `approval` is never granted ahead: an action that asks first asks each time.
      const needs = approval.needs.filter((need) => need !== 'approval');
      if (forSeconds !== undefined && needs.length > 0) {
        const { actor, action, recipient } = current;
        const grant = { id: newId('g'), action, needs, recipient, expiresAt: Date.now() + forSeconds * 1000 };
        await transaction.put(GRANTS.collection, { ...grant, actor, by });
        granted = grant;
      }
      return { approvals: [...current.approvals, approval], note: ruling.note ?? current.note };
    };
    const approved = await this.steps.change(hold.id, approve, by.name);
    if (granted)
      await this.committer.record({
        event: 'evidence',
        step: 'grant_made',
        actor: hold.actor.name,
        by: by.name,
        detail: granted,
      });
    return this.review.reviewOne(approved ?? (await this.latest(hold)));
  }

  async reject(hold: Hold, ruling: Ruling): Promise<Hold> {
    const reject: Change = (current) => {
      if (current.status === 'rejected') return undefined;
      if (!isPending(current))
        throw new Refusal('conflict', `The hold is ${current.status}, and can no longer be rejected.`);
      if (current.delivering && Date.now() < current.dueAt)
        throw new Refusal('conflict', 'The hold is being delivered at this moment.');
      requireVersion(current, ruling);
      return { status: 'rejected', note: ruling.note, reason: `An ${ruling.role} rejected it.` };
    };
    return (await this.steps.change(hold.id, reject, ruling.by.name)) ?? this.latest(hold);
  }

  private async latest(hold: Hold): Promise<Hold> {
    return (await this.store.hold(hold.id)) ?? hold;
  }
}
