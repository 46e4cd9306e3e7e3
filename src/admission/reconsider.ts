import { ownerOf, type Snapshot } from '../config/snapshot.js';
import { headerFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import type { Directory } from '../evidence/directory.js';
import type { Documents } from '../evidence/documents/documents.js';
import { type AirlockDocument, attesterStands } from '../evidence/documents/records.js';
import { classesOf } from '../policy/decide.js';
import type { Approvable } from '../policy/facts.js';
import type { Decision, Question, Verdict } from '../policy/verdict.js';
import type { Signer } from '../proof/keys.js';
import { parseTarget } from '../protocols/target.js';
import type { Committer } from '../receipts/committer.js';
import type { Approval, HeldRequest, Hold, HoldVerdict } from '../store/hold.js';
import { classify, noRoute, partyRefusal } from './classify.js';
import type { Judge } from './judge.js';
import { issuePermit, type Permit } from './permit.js';
import { pathInReceipt, verdictFields } from './petition.js';

export interface Reconsidered {
  decision: Decision;
  standing: HoldVerdict;
  judged?: { question: Question; verdict: Verdict; airlock?: AirlockDocument };
}

export interface PassUse {
  /** Of the body that is sent now. */
  sha256: string;
  /** Uses the pass up. It succeeds at most once. */
  take(): Promise<boolean>;
}

export function standingOf({ intent, recipient, declaredClass }: Question, verdict: Verdict): HoldVerdict {
  const { classes, posture, floor, needs, reason } = verdict;
  return { action: intent.action, recipient, declaredClass, classes, posture, floor, needs, reason };
}

/** What the held request asks under this config. Without the request, it is taken to ask what it did before. */
function subjectOf(
  snapshot: Snapshot,
  hold: Hold,
  request?: HeldRequest,
): Pick<Question, 'intent' | 'recipient' | 'declaredClass'> {
  if (!request) {
    const intent = snapshot.intents.get(hold.action);
    if (!intent) throw noRoute();
    return { intent, recipient: hold.recipient, declaredClass: hold.declaredClass };
  }
  const { method, actor } = hold;
  const target = parseTarget(request.target);
  const match = snapshot.routes.soleMatch(method, target.segments);
  const classified = classify(
    snapshot,
    { method, target, headers: headerFields(request.headers), body: request.body },
    match,
    actor.name,
  );
  // Delivery would skip the checks of the protocol's own path, and nobody would be there for the answer.
  if (match?.entry.adapter && !hold.pass) throw noRoute();
  const refusal = partyRefusal(snapshot, classified, actor.name);
  if (refusal) throw refusal;
  return { intent: classified.intent, recipient: classified.recipient, declaredClass: classified.call.declaredClass };
}

/** Decides again on a request whose proof was spent earlier: a hold, or an answer that is still streaming. */
export class Reconsideration {
  constructor(
    private readonly judge: Judge,
    private readonly directory: Directory,
    private readonly committer: Committer,
    private readonly documents: Documents,
    /** False while what counts against a signer may be only that this replica's config is older than another's. */
    private readonly mayEnd: (snapshot: Snapshot, signer: Signer) => Promise<boolean>,
  ) {}

  /** Never cached. Throws where it cannot tell, which leaves the hold as it is. */
  async ofHold(snapshot: Snapshot, hold: Hold, request?: HeldRequest): Promise<Reconsidered> {
    const reconsidered = await this.decideOn(snapshot, hold, request);
    if (reconsidered.decision === 'reject' && !(await this.mayEnd(snapshot, hold.actor)))
      throw new Refusal('unavailable', 'The replicas have different configs, so this hold waits until they agree.');
    return reconsidered;
  }

  private async decideOn(snapshot: Snapshot, hold: Hold, request?: HeldRequest): Promise<Reconsidered> {
    const rejected = (reason: string): Reconsidered => {
      const { action, recipient, declaredClass, classes, posture, floor } = hold;
      return {
        decision: 'reject',
        standing: { action, recipient, declaredClass, classes, posture, floor, needs: [], reason },
      };
    };
    if (!(await this.directory.stands(snapshot, hold.actor)))
      return rejected("The sender's key was revoked, rotated or removed.");
    const subject = orRefusal(() => subjectOf(snapshot, hold, request));
    if (subject instanceof Refusal) return rejected(subject.reason);

    const context = { snapshot, directory: this.directory };
    const spentEarlier = hold.airlockedBy !== undefined && (await attesterStands(hold.airlockedBy, 'airlock', context));
    const needsAirlock = subject.intent.requireAirlock && !spentEarlier;
    const airlock = needsAirlock
      ? await this.documents.findAirlock(snapshot, hold.actor.name, subject.recipient, hold.bodySha256)
      : undefined;
    const question: Question = {
      ...subject,
      airlocked: spentEarlier || airlock !== undefined,
      caller: { name: hold.actor.name, bound: hold.bound, challenged: hold.challenged },
      holdable: true,
      approved: await this.approvedNeeds(snapshot, hold, subject),
    };
    const { verdict } = await this.judge.afresh(snapshot, question);
    return {
      decision: verdict.decision,
      standing: standingOf(question, verdict),
      judged: { question, verdict, airlock },
    };
  }

  /** The decision just before delivery. Gives a permit, with its receipt written, or the verdict that stands in its way. */
  async permitDelivery(
    snapshot: Snapshot,
    hold: Hold,
    request: HeldRequest,
  ): Promise<Reconsidered & { permit?: Permit }> {
    if (hold.pass) throw new Error('a pass is never delivered');
    return this.permit(snapshot, hold, { ...request, headers: [...request.headers, 'idempotency-key', hold.id] });
  }

  /** As for a delivery, but `request` is the try that is open now. There is no permit unless the pass could be taken. */
  permitPass(
    snapshot: Snapshot,
    hold: Hold,
    request: HeldRequest,
    use: PassUse,
  ): Promise<Reconsidered & { permit?: Permit }> {
    return this.permit(snapshot, hold, request, use);
  }

  /** The approvals of people who have since lost their key or their role. */
  async lapsedApprovals(snapshot: Snapshot, { approvals, actor }: Hold): Promise<Approval[]> {
    const lapsed: Approval[] = [];
    for (const approval of approvals) {
      const stands = await this.approverStands(snapshot, approval, actor.name);
      if (!stands && (await this.mayEnd(snapshot, approval.by))) lapsed.push(approval);
    }
    return lapsed;
  }

  private async permit(
    snapshot: Snapshot,
    hold: Hold,
    request: HeldRequest,
    use?: PassUse,
  ): Promise<Reconsidered & { permit?: Permit }> {
    const reconsidered = await this.ofHold(snapshot, hold, request);
    if (reconsidered.decision !== 'admit' || !reconsidered.judged) return reconsidered;
    const { question, verdict, airlock } = reconsidered.judged;
    if (airlock && !(await this.spendAirlockOn(hold, airlock))) return this.permit(snapshot, hold, request, use);
    if (use && !(await use.take())) return reconsidered;
    const receipt = await this.committer.record(
      {
        event: 'hold',
        step: use ? 'pass_used' : 'delivering',
        hold: hold.id,
        actor: hold.actor.name,
        action: question.intent.action,
        decision: 'admit',
        ...verdictFields(verdict),
        method: hold.method,
        path: pathInReceipt(hold.path),
        recipient: question.recipient,
        body_sha256: use?.sha256 ?? hold.bodySha256,
        detail: { attempt: use ? undefined : hold.attempts, approved: question.approved },
      },
      snapshot,
    );
    const terms = { snapshot, actor: hold.actor, question, posture: verdict.posture, receipt, method: hold.method };
    return { ...reconsidered, permit: issuePermit({ ...request, ...terms }) };
  }

  /** Whether the caller behind a permit is still who it was. */
  async actorStands(snapshot: Snapshot, { actor }: Permit): Promise<boolean> {
    return !actor || this.directory.stands(snapshot, actor);
  }

  /** Whether the request behind a permit would be admitted now. What it spent, or was given once, it keeps. */
  async stillAdmits(snapshot: Snapshot, { question, method, target, headers, body, actor }: Permit): Promise<boolean> {
    if (!question) return false;
    const parsed = parseTarget(target);
    const request = { method, target: parsed, headers: headerFields(headers), body };
    const classified = orRefusal(() =>
      classify(snapshot, request, snapshot.routes.soleMatch(method, parsed.segments), actor?.name),
    );
    if (classified instanceof Refusal || partyRefusal(snapshot, classified, actor?.name)) return false;
    const approved = classified.intent.action === question.intent.action ? question.approved : undefined;
    const { verdict } = await this.judge.afresh(snapshot, { ...question, intent: classified.intent, approved });
    return verdict.decision === 'admit';
  }

  private spendAirlockOn({ id }: Hold, airlock: AirlockDocument): Promise<boolean> {
    return this.documents.spendAirlock(airlock, async (transaction) => {
      const hold = await transaction.hold(id);
      if (hold) await transaction.updateHold(hold, { airlockedBy: airlock.signers[0] });
    });
  }

  private async approverStands(snapshot: Snapshot, { by, role }: Approval, actor: Name): Promise<boolean> {
    const hasRole = role === 'owner' ? ownerOf(snapshot, actor) === by.name : snapshot.config.operators.has(by.name);
    return hasRole && this.directory.stands(snapshot, by);
  }

  private async approvedNeeds(
    snapshot: Snapshot,
    { approvals, actor }: Hold,
    { intent, declaredClass }: Pick<Question, 'intent' | 'declaredClass'>,
  ): Promise<Approvable[]> {
    const classes = classesOf(intent, declaredClass);
    const covers = (approval: Approval): boolean =>
      approval.action === intent.action && classes.every((name) => approval.classes.includes(name));
    const needs = new Set<Approvable>();
    for (const approval of approvals.filter(covers)) {
      if (await this.approverStands(snapshot, approval, actor.name)) for (const need of approval.needs) needs.add(need);
    }
    return [...needs];
  }
}
