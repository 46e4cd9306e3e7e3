import { andThen, type Eventually } from '../core/eventually.js';
import { asRefusal, Refusal } from '../core/refusal.js';
import { type Challenges, looksLikeChallenge } from '../evidence/challenges.js';
import type { Documents } from '../evidence/documents/documents.js';
import { isReceipted } from '../policy/decide.js';
import type { Decision } from '../policy/verdict.js';
import { type Proof, type ReplayKey, prove } from '../proof/prove.js';
import type { Committer, Settled } from '../receipts/committer.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Preconditions } from '../store/preconditions.js';
import type { Charge } from '../store/store.js';
import { agentHeaders } from './agent-headers.js';
import { quotasOf, refusalFor } from './charges.js';
import { type Classified, partyRefusal, questionOf, unsigned } from './classify.js';
import type { Door } from './door.js';
import type { Inbound } from './inbound.js';
import type { Judge } from './judge.js';
import { issuePermit, type Permit } from './permit.js';
import { decisionReceipt, newPetition, type Petition, postureOfPetition } from './petition.js';
import { applyShadow, isWaived } from './shadow.js';

/**
 * `assess` finds out what is to be done. Then `admitAtOnce`, or failing that `admit`, `reject` or the hold queue,
 * spends the proof and writes the receipt.
 */
export class Admission {
  constructor(
    private readonly judge: Judge,
    private readonly committer: Committer,
    private readonly challenges: Challenges,
    private readonly documents: Documents,
  ) {}

  /** Never throws: an error becomes the petition's refusal. The steps stand in the order of refusals. */
  async assess(inbound: Inbound, door: Door): Promise<Petition> {
    const { snapshot, request } = inbound;
    const started = performance.now();
    const petition = newPetition(inbound);
    try {
      const proving = prove(request, { gateway: snapshot.config.name, schemes: door.schemes }, door.lookUp, Date.now());
      const proof = proving instanceof Promise ? await proving : proving;
      if (!proof && !door.isOpen()) throw unsigned();
      const challenged =
        proof !== undefined && looksLikeChallenge(proof.nonce) && (await this.answersChallenge(petition, proof, door));
      const caller = proof && { name: proof.signer.name, bound: proof.bound, challenged };
      petition.proof = proof;
      petition.caller = caller;

      petition.classified = door.classify(caller?.name);
      const refusal = partyRefusal(snapshot, petition.classified, caller?.name);
      if (refusal) throw refusal;
      const weighing = this.weigh(petition, petition.classified);
      if (weighing instanceof Promise) await weighing;
    } catch (error) {
      const refusal = asRefusal(error);
      petition.refusal = refusal.code === 'no_route' && !petition.proof ? unsigned() : refusal;
    }
    if (snapshot.config.mode === 'shadow' && door.canShadow) applyShadow(petition, door);
    petition.assessedIn = (performance.now() - started) / 1000;
    return petition;
  }

  /**
   * Admits a request in one step of the store, together with its `companions`, if each verdict is a plain admit and
   * the preconditions hold. Otherwise it spends only the challenge, which may change the verdict. Throws a `Refusal`.
   */
  async admitAtOnce(
    petition: Petition,
    premisesOf: (petition: Petition) => Preconditions | undefined,
    companions: readonly Petition[] = [],
  ): Promise<Permit | undefined> {
    const { proof, question, inbound } = petition;
    const all = [petition, ...companions];
    if (proof && question && all.every(isPlainAdmit)) {
      const charge = {
        preconditions: premisesOf(petition),
        challenge: challengeToSpend(petition),
        proof: proof.replayKey,
        quotas: quotasOf(all),
      };
      const receipts = isReceipted(question) ? all.map((each) => decisionReceipt(each, 'admit')) : [];
      petition.unsettled = true;
      const settled = await this.committer.settle(inbound.snapshot, charge, receipts);
      if (settled.denial?.cause !== 'mistaken') {
        conclude(petition, settled, all);
        return permitFor(petition, 'admit');
      }
      petition.unsettled = false;
    }
    await this.spendChallenge(petition);
    return undefined;
  }

  /** Spends the Airlock attestation that an admission rests on. If another request got there first, this one is judged again. */
  async spendAirlock(petition: Petition): Promise<void> {
    while (petition.airlock && petition.classified && petition.judgement?.verdict.decision === 'admit') {
      await this.spend(petition);
      if (await this.documents.spendAirlock(petition.airlock)) petition.airlock = undefined;
      else await this.weigh(petition, petition.classified);
    }
  }

  /** Throws a `Refusal` unless the verdict lets the request through, the proof is new and the receipt is written. */
  async admit(petition: Petition): Promise<Permit> {
    const { proof, question, judgement, refusal, airlock, shadowed } = petition;
    if (refusal) throw refusal;
    const decision = judgement?.verdict.decision;
    if (!question || !decision || !(shadowed || (decision === 'admit' && !airlock)))
      throw new Error('only an admitted request gets a permit');
    await this.spend(petition, proof && isReceipted(question) ? decisionReceipt(petition, decision) : undefined);
    return permitFor(petition, decision);
  }

  /** The permit that shadow mode gives a request whose rejection has been recorded, if it gives one. */
  waive(petition: Petition, refusal: Refusal): Permit | undefined {
    return petition.shadowed && isWaived(refusal) ? permitFor(petition, 'reject') : undefined;
  }

  /** Records a rejection, and gives the refusal to answer with: a replayed proof comes before any later refusal. */
  async reject(petition: Petition, refusal: Refusal): Promise<Refusal> {
    // After a failed write the proof may be spent already, and spending it again would call an honest request a replay.
    if (petition.unsettled) darken(petition);
    if (!petition.proof) return refusal;
    const receipted = !petition.question || isReceipted(petition.question);
    try {
      await this.spendChallenge(petition);
      const receipt = { ...decisionReceipt(petition, 'reject'), code: refusal.code };
      await this.spend(petition, receipted ? receipt : undefined, { counted: false });
      return refusal;
    } catch (error) {
      darken(petition);
      return asRefusal(error);
    }
  }

  /** Spends the proof, unless that is done, and writes the receipt in the same step. Gives the receipt's id. */
  async spend(petition: Petition, fields?: ReceiptFields, { counted = true } = {}): Promise<string | undefined> {
    if (challengeToSpend(petition)) throw new Error('a posture counts on a challenge that is not spent');
    const limited = counted ? [petition] : [];
    const charge: Charge = petition.spent ? {} : { proof: petition.proof?.replayKey, quotas: quotasOf(limited) };
    if (!charge.proof && !charge.quotas && !fields) return undefined;

    petition.unsettled = !petition.spent;
    const settled = await this.committer.settle(petition.inbound.snapshot, charge, fields && [fields]);
    return conclude(petition, settled, limited);
  }

  private weigh(petition: Petition, classified: Classified): Eventually<void> {
    const { caller, inbound } = petition;
    const { snapshot, request } = inbound;
    const { intent, recipient } = classified;
    const found =
      intent.requireAirlock && caller && request.body
        ? this.documents.findAirlock(snapshot, caller.name, recipient, request.body.sha256)
        : undefined;
    const judged = andThen(found, (airlock) => {
      petition.airlock = airlock;
      petition.question = questionOf(classified, caller, airlock !== undefined);
      return this.judge.judge(snapshot, petition.question);
    });
    return andThen(judged, (judgement) => {
      petition.judgement = judgement;
      const { code, reason } = judgement.verdict;
      if (code) petition.refusal = new Refusal(code, reason);
    });
  }

  /** Whether the proof's nonce earns C2, as far as is known yet. Unless that is final, `petition.challenge` is left set. */
  private async answersChallenge(petition: Petition, proof: Proof, door: Door): Promise<boolean> {
    const { snapshot } = petition.inbound;
    const challenge = await this.challenges.markIn(proof);
    if (!challenge) return false;
    if (!door.admitsAtOnce) return !(await this.committer.settle(snapshot, { challenge })).denial;
    petition.challenge = challenge;
    return true;
  }

  /** A challenge earns C2 once. After that it is just the caller's own nonce, and the request is judged again. */
  private async spendChallenge(petition: Petition): Promise<void> {
    const { caller, classified, judgement, inbound } = petition;
    const challenge = challengeToSpend(petition);
    if (!challenge || !caller) return;
    petition.unsettled = true;
    if ((await this.committer.settle(inbound.snapshot, { challenge })).denial) {
      petition.caller = { ...caller, challenged: false };
      if (classified && judgement) await this.weigh(petition, classified);
    }
    petition.challenge = undefined;
    petition.unsettled = false;
  }
}

/** Shadow mode spends no evidence. */
function challengeToSpend({ challenge, shadowed }: Petition): ReplayKey | undefined {
  return shadowed ? undefined : challenge;
}

function isPlainAdmit({ judgement, refusal, airlock }: Petition): boolean {
  return judgement?.verdict.decision === 'admit' && !refusal && !airlock;
}

/** Notes on the petition what became of its charge. Gives its receipt's id, or throws the refusal for a denial. */
function conclude(petition: Petition, settled: Settled, limited: readonly Petition[]): string | undefined {
  petition.unsettled = false;
  petition.challenge = undefined;
  petition.spent = true;
  if (!settled.denial) return (petition.receipt = settled.receipt);
  if (settled.denial.cause !== 'over_quota') darken(petition);
  throw refusalFor(settled.denial, limited);
}

function permitFor(petition: Petition, decision: Decision): Permit {
  const { inbound, proof, classified, question, receipt, shadowed } = petition;
  return issuePermit({
    snapshot: inbound.snapshot,
    actor: proof?.signer,
    question,
    action: classified?.intent.action,
    posture: postureOfPetition(petition),
    receipt,
    shadow: shadowed ? decision : undefined,
    method: inbound.request.method,
    target: inbound.target.raw,
    headers: agentHeaders(inbound, classified?.call.json ?? false),
    body: inbound.request.body?.bytes,
  });
}

/** A proof that could not be spent proves nothing: its request is dark, and learns nothing that the signer would. */
function darken(petition: Petition): void {
  petition.proof = petition.caller = petition.judgement = undefined;
}
