import type { Snapshot } from '../config/snapshot.js';
import { asRefusal, orRefusal, Refusal } from '../core/refusal.js';
import { type Challenges, looksLikeChallenge } from '../evidence/challenges.js';
import type { Documents } from '../evidence/documents/documents.js';
import { isReceipted } from '../policy/decide.js';
import type { Decision } from '../policy/verdict.js';
import { type Proof, prove } from '../proof/prove.js';
import type { Ledger } from '../receipts/ledger.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Charge, Denial } from '../store/store.js';
import { agentHeaders } from './agent-headers.js';
import { type Classified, partyRefusal, questionOf, unsigned } from './classify.js';
import type { Door } from './door.js';
import type { Inbound } from './inbound.js';
import type { Judge } from './judge.js';
import { issuePermit, type Permit } from './permit.js';
import { decisionReceipt, type Petition, postureOfPetition } from './petition.js';
import { applyShadow, isWaived, shadows } from './shadow.js';

function refusalFor(denial: Denial): Refusal {
  switch (denial.cause) {
    case 'replayed':
      return new Refusal('replayed_proof', 'This proof has been used. Sign each request afresh, with a new nonce.');
    case 'forgotten':
      return new Refusal(
        'stale_proof',
        "Proofs of this date can no longer be checked for reuse. Check the gateway's clock, and sign again.",
      );
    case 'memory_full':
      return new Refusal('unavailable', 'The replay memory has no room for more of your proofs. Slow down.', {
        retryAfter: 5,
      });
    case 'over_quota':
      return new Refusal(
        'rate_limited',
        `This action's rate limit is used up. Try again in ${denial.retryAfter} s.`,
        denial,
      );
  }
}

/** `assess` finds out what is to be done. Then `admit` or `reject`, or the hold queue, spends the proof and writes the receipt. */
export class Admission {
  constructor(
    private readonly judge: Judge,
    private readonly ledger: Ledger,
    private readonly challenges: Challenges,
    private readonly documents: Documents,
  ) {}

  /** Never throws: an error becomes the petition's refusal. The steps stand in the order of refusals. */
  async assess(inbound: Inbound, door: Door): Promise<Petition> {
    const { snapshot, request } = inbound;
    const petition: Petition = { inbound };
    try {
      const proof = await prove(
        request,
        { gateway: snapshot.config.name, schemes: door.schemes },
        door.lookUp,
        Date.now(),
      );
      if (!proof && !door.isOpen()) throw unsigned();
      const challenged =
        proof !== undefined && looksLikeChallenge(proof.nonce) && (await this.spendChallenge(snapshot, proof, door));
      const caller = proof && { name: proof.signer.name, bound: proof.bound, challenged };
      petition.proof = proof;
      petition.caller = caller;

      petition.classified = door.classify(caller?.name);
      const refusal = partyRefusal(snapshot, petition.classified, caller?.name);
      if (refusal) throw refusal;
      await this.weigh(petition, petition.classified);
    } catch (error) {
      const refusal = asRefusal(error);
      petition.refusal = refusal.code === 'no_route' && !petition.proof ? unsigned() : refusal;
    }
    if (snapshot.config.mode === 'shadow' && door.canShadow) applyShadow(petition, door);
    return petition;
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
    const { proof, classified, inbound } = petition;
    const rate = counted ? classified?.intent.rateLimit : undefined;
    const quota = rate && { key: `${proof?.signer.name ?? ''} ${classified?.intent.action}`, rate };
    const charge: Charge = petition.spent ? {} : { proof: proof?.mark, quota };
    if (!charge.proof && !charge.quota && !fields) return undefined;

    petition.unsettled = !petition.spent;
    const settled = await this.ledger.settle(inbound.snapshot, charge, fields);
    petition.unsettled = false;
    petition.spent = true;
    if (!settled.denial) return (petition.receipt = settled.receipt);
    if (settled.denial.cause !== 'over_quota') darken(petition);
    throw refusalFor(settled.denial);
  }

  private async weigh(petition: Petition, classified: Classified): Promise<void> {
    const { caller, inbound } = petition;
    const { snapshot, request } = inbound;
    if (classified.intent.requireAirlock && caller && request.body) {
      petition.airlock = await this.documents.findAirlock(
        snapshot,
        caller.name,
        classified.recipient,
        request.body.sha256,
      );
    }
    petition.question = questionOf(classified, caller, petition.airlock !== undefined);
    petition.judgement = await this.judge.judge(snapshot, petition.question);
    const { code, reason } = petition.judgement.verdict;
    if (code) petition.refusal = new Refusal(code, reason);
  }

  /** A challenge earns C2 once. After that it is just the caller's own nonce. */
  private async spendChallenge(snapshot: Snapshot, proof: Proof, door: Door): Promise<boolean> {
    const mark = await this.challenges.markIn(proof);
    if (!mark) return false;
    if (snapshot.config.mode === 'shadow' && door.canShadow) {
      const classified = orRefusal(() => door.classify(proof.signer.name));
      if (classified instanceof Refusal || shadows(snapshot, classified)) return true;
    }
    return !(await this.ledger.settle(snapshot, { proof: mark })).denial;
  }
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
