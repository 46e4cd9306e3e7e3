import { newId } from '../core/ids.js';
import { Refusal } from '../core/refusal.js';
import { GRANTS } from '../evidence/relations.js';
import type { Approvable } from '../policy/facts.js';
import type { Signer } from '../proof/keys.js';
import type { ChangeContext, Committer } from '../receipts/committer.js';
import { type Approval, type Hold, type HoldReader, isPending } from '../store/hold.js';
import type { HoldReview } from './review.js';
import type { HoldSteps, HoldUpdate } from './steps.js';

const MAX_APPROVALS = 32;

/** The caller has checked that this person may decide on this hold's actor. */
export interface PersonDecision {
  by: Signer;
  role: Approval['role'];
  note?: string;
  /** The version that the person saw. */
  version?: number;
  forSeconds?: number;
}

function requireVersion(hold: Hold, { version }: PersonDecision): void {
  if (version === undefined || version === hold.version) return;
  throw new Refusal(
    'conflict',
    `The hold has changed since version ${version}. Look at version ${hold.version}, and decide again.`,
  );
}

function approvableBy(role: Approval['role'], { needs }: Hold): Approvable[] {
  const approvable: Approvable[] = role === 'operator' ? ['relation', 'snaft', 'approval'] : ['approval'];
  return approvable.filter((need) => needs.includes(need));
}

function approvalOf(hold: Hold, decision: PersonDecision): Approval | undefined {
  const { by, role, note } = decision;
  if (by.name === hold.actor.name)
    throw new Refusal('denied', 'No actor approves its own hold. Ask its owner, or another operator.');
  if (hold.status === 'released' || hold.status === 'delivered') {
    const isOwn = hold.approvals.some((earlier) => earlier.by.name === by.name);
    if (isOwn || decision.version === undefined || decision.version === hold.version) return undefined;
    const others = [...new Set(hold.approvals.map((earlier) => earlier.by.name))].join(' and ');
    const how = others ? `approved by ${others}` : 'released without an approval';
    throw new Refusal('conflict', `The hold has just been ${how}, so your decision was not recorded.`);
  }
  const status = hold.status === 'held' && Date.now() >= hold.expiresAt ? 'expired' : hold.status;
  if (status !== 'held') throw new Refusal('conflict', `The hold is ${status}, and can no longer be approved.`);
  requireVersion(hold, decision);
  const needs = approvableBy(role, hold);
  const isRepeat = hold.approvals.some(
    (earlier) =>
      earlier.by.key === by.key &&
      earlier.action === hold.action &&
      needs.every((need) => earlier.needs.includes(need)) &&
      hold.classes.every((name) => earlier.classes.includes(name)) &&
      (hold.rules ?? []).every((name) => earlier.rules?.includes(name)),
  );
  if (isRepeat && decision.forSeconds === undefined) return undefined;
  if (needs.length > 0 && hold.approvals.length < MAX_APPROVALS) {
    return { by, role, action: hold.action, classes: hold.classes, rules: hold.rules, needs, at: Date.now(), note };
  }
  if (hold.approvals.some((earlier) => earlier.by.name === by.name)) return undefined;
  throw new Refusal(
    'denied',
    `The hold needs ${hold.needs.join(' and ')}, for which an ${role}'s approval cannot stand in.`,
  );
}

/** Grants the needs of the hold's newest approval for `seconds`. `approval` is left out, because `ask_first` asks each time. */
async function grantFor(context: ChangeContext, hold: Hold, by: Signer, seconds: number): Promise<void> {
  const { actor, action, recipient, approvals } = hold;
  const needs = approvals.at(-1)?.needs.filter((need) => need !== 'approval') ?? [];
  if (needs.length === 0) return;
  const grant = { id: newId('g'), action, needs, recipient, expiresAt: Date.now() + seconds * 1000 };
  await context.transaction.put(GRANTS.collection, { ...grant, actor, by });
  context.addReceipt({ event: 'evidence', step: 'grant_made', actor: actor.name, by: by.name, detail: grant });
}

export class HoldApprovals {
  constructor(
    private readonly store: HoldReader,
    private readonly steps: HoldSteps,
    private readonly review: HoldReview,
    private readonly committer: Committer,
  ) {}

  /** Returns the hold as it is afterwards: released, or still held for what the approval could not supply. */
  async approve(hold: Hold, decision: PersonDecision): Promise<Hold> {
    const { by, forSeconds } = decision;
    if (forSeconds !== undefined && decision.role !== 'operator')
      throw new Refusal('denied', 'Only an operator approves for a while.');
    const approved = await this.committer.change(async (context) => {
      const addApproval: HoldUpdate = (current) => {
        const approval = approvalOf(current, decision);
        return approval && { approvals: [...current.approvals, approval], note: decision.note ?? current.note };
      };
      const changed = await this.steps.updateIn(context, hold.id, addApproval, by.name);
      if (changed && forSeconds !== undefined) await grantFor(context, changed, by, forSeconds);
      return changed;
    }, 'shared');
    return this.review.reviewOne(approved ?? (await this.latest(hold)));
  }

  async reject(hold: Hold, decision: PersonDecision): Promise<Hold> {
    const reject: HoldUpdate = (current) => {
      if (current.status === 'rejected') {
        if (decision.version === undefined || decision.note === current.note) return undefined;
        throw new Refusal('conflict', 'The hold has just been rejected, so your note was not recorded.');
      }
      if (!isPending(current))
        throw new Refusal('conflict', `The hold is ${current.status}, and can no longer be rejected.`);
      if (current.delivering && Date.now() < current.dueAt)
        throw new Refusal('conflict', 'The hold is being delivered at this moment.');
      requireVersion(current, decision);
      return { status: 'rejected', note: decision.note, reason: `An ${decision.role} rejected it.` };
    };
    return (await this.steps.update(hold.id, reject, decision.by.name)) ?? this.latest(hold);
  }

  private async latest(hold: Hold): Promise<Hold> {
    return (await this.store.hold(hold.id)) ?? hold;
  }
}
