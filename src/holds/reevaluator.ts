import { admit, assess, type Outcome } from '../admission/admit.js';
import type { Evaluator } from '../admission/evaluator.js';
import { noRoute } from '../admission/refusals.js';
import {
  type Classification,
  decidingAction,
  decidingRuling,
  type EvaluatedRequest,
  type RequestSoFar,
  offlineRequest,
  type ProvenRequest,
  type ReceivedRequest,
} from '../admission/request.js';
import { classifyByRoute } from '../admission/routes.js';
import type { RequestSource } from '../admission/source.js';
import { ownerOf, type Snapshot } from '../config/snapshot.js';
import { Refusal } from '../core/refusal.js';
import type { Directory } from '../evidence/directory.js';
import { mayAttest } from '../evidence/documents/records.js';
import { isStricter } from '../policy/autonomy.js';
import type { Decision } from '../policy/verdict.js';
import { isFromIssuer, type Signer } from '../proof/keys.js';
import type { Committer } from '../receipts/committer.js';
import type { Approval, HeldRequest, Hold, HoldVerdict } from '../store/hold.js';

export interface Reevaluation {
  decision: Decision;
  verdict: HoldVerdict;
}

export function holdVerdictOf(request: Evaluated): HoldVerdict {
  const { actions, recipient, evaluation } = request;
  const { classes, posture, floor, needs, reason, findings } = evaluation.verdict;
  const { intent, declaredClass } = actions[evaluation.decidingIndex] ?? actions[0];
  const { shown, approvalsNeeded = 1 } = decidingRuling(request) ?? {};
  const rules = findings.filter(({ tier }) => !isStricter('ask_first', tier)).map(({ name }) => name);
  return {
    ...{ action: intent.action, recipient, declaredClass, classes, posture, floor, needs, reason, shown },
    rules: rules.length > 0 ? rules : undefined,
    approvalsNeeded: approvalsNeeded > 1 ? approvalsNeeded : undefined,
  };
}

type Evaluated = Pick<EvaluatedRequest, 'actions' | 'recipient' | 'evaluation' | 'rulings'>;

export function requestOfHold(snapshot: Snapshot, hold: Hold, { target, headers, body }: HeldRequest): ReceivedRequest {
  return offlineRequest(snapshot, {
    method: hold.method,
    target,
    headers,
    body,
    sha256: hold.bodySha256,
    service: hold.service,
  });
}

function classifyAgain(request: ProvenRequest, hold: Hold): Classification {
  const classification = classifyByRoute(request);
  // A delivery would skip the checks of an MCP or A2A route, and no caller would be there for the response.
  if (classification.route?.adapter && !hold.pass) throw noRoute();
  const [first, ...additional] = classification.actions;
  return { ...classification, actions: [{ ...first, holdable: true }, ...additional] };
}

/** Sends a held request through admission again, uncached. If it cannot decide, it throws and the hold is unchanged. */
export class HoldReevaluator {
  constructor(
    private readonly evaluator: Evaluator,
    private readonly directory: Directory,
    private readonly committer: Committer,
    /** False while a signer may seem invalid only because this replica's config is older than another's. */
    private readonly mayEndPermanently: (snapshot: Snapshot, signer: Signer) => Promise<boolean>,
  ) {}

  /** Stores nothing. */
  async assess(snapshot: Snapshot, hold: Hold, stored: HeldRequest): Promise<Reevaluation> {
    const request = await this.withHold(requestOfHold(snapshot, hold, stored), hold);
    return this.reevaluationOf(hold, await assess(request, this.sourceFor(hold)));
  }

  /** Decides just before a hold is delivered or a pass is used. */
  async admit(
    request: ReceivedRequest,
    hold: Hold,
    extras: Pick<RequestSource, 'effects' | 'forwardedHeaders'>,
  ): Promise<Reevaluation & { outcome: Outcome }> {
    const source = { ...this.sourceFor(hold), ...extras };
    const outcome = await admit(await this.withHold(request, hold), source, this.committer);
    const refusal = outcome.type === 'refusal' ? outcome.refusal : undefined;
    return { ...(await this.reevaluationOf(hold, { ...outcome.request, refusal })), outcome };
  }

  /** The approvals of people who have since lost their key or their role. */
  async lapsedApprovals(snapshot: Snapshot, hold: Hold): Promise<Approval[]> {
    const valid = await this.validApprovals(snapshot, hold);
    const lapsed: Approval[] = [];
    for (const approval of hold.approvals)
      if (!valid.includes(approval) && (await this.mayEndPermanently(snapshot, approval.by))) lapsed.push(approval);
    return lapsed;
  }

  private sourceFor(hold: Hold): RequestSource {
    const { actor, bound, challenged } = hold;
    return {
      authenticate: async ({ snapshot }) => {
        if (await this.directory.isValid(snapshot, actor))
          return { name: actor.name, bound, challenged, bearer: isFromIssuer(actor) || undefined, signer: actor };
        throw new Refusal('bad_proof', "The sender's key was revoked, rotated or removed.");
      },
      classify: (request) => classifyAgain(request, hold),
      evaluator: this.evaluator,
    };
  }

  private async withHold(request: ReceivedRequest, hold: Hold): Promise<ReceivedRequest> {
    const [{ snapshot }, attester] = [request, hold.airlockedBy];
    const airlocked =
      attester !== undefined &&
      mayAttest(snapshot, attester.name, 'airlock') &&
      (await this.directory.isValid(snapshot, attester));
    return { ...request, airlocked, hold: { ...hold, approvals: await this.validApprovals(snapshot, hold) } };
  }

  private async validApprovals(snapshot: Snapshot, { approvals, actor }: Hold): Promise<Approval[]> {
    const valid: Approval[] = [];
    for (const approval of approvals) {
      const { by, role } = approval;
      const hasRole =
        role === 'owner' ? ownerOf(snapshot, actor.name) === by.name : snapshot.config.operators.has(by.name);
      if (hasRole && (await this.directory.isValid(snapshot, by))) valid.push(approval);
    }
    return valid;
  }

  private async reevaluationOf(hold: Hold, request: RequestSoFar): Promise<Reevaluation> {
    const { snapshot, actions, recipient, evaluation, rulings, refusal } = request;
    if (refusal?.code === 'unavailable') throw refusal;
    const decision = evaluation?.verdict.decision ?? 'reject';
    if (decision === 'reject' && !(await this.mayEndPermanently(snapshot, hold.actor)))
      throw new Refusal('unavailable', 'The replicas have different configs, so this hold waits until they agree.');
    if (actions && recipient && evaluation && decidingAction(request)?.holdable)
      return { decision, verdict: holdVerdictOf({ actions, recipient, evaluation, rulings }) };
    const { action, declaredClass, classes, posture, floor } = hold;
    const unchanged = { action, recipient: hold.recipient, declaredClass, classes, posture, floor };
    return { decision, verdict: { ...unchanged, needs: [], reason: refusal?.reason ?? hold.reason } };
  }
}
