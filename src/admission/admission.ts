import { asRefusal, Refusal } from '../core/refusal.js';
import { isReceipted } from '../policy/decide.js';
import { prove } from '../proof/prove.js';
import type { Ledger } from '../receipts/ledger.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Charge, Denial } from '../store/store.js';
import { agentHeaders } from './agent-headers.js';
import { partyRefusal, questionOf, unsigned } from './classify.js';
import type { Door } from './door.js';
import type { Inbound } from './inbound.js';
import type { Judge } from './judge.js';
import { issuePermit, type Permit } from './permit.js';
import { decisionReceipt, type Petition, postureOfPetition } from './petition.js';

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

/** `assess` finds out and changes nothing. Then `admit` or `reject`, or the hold queue, spends the proof and writes the receipt. */
export class Admission {
  constructor(
    private readonly judge: Judge,
    private readonly ledger: Ledger,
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
      const caller = proof && { name: proof.signer.name, bound: proof.bound, challenged: false };
      petition.proof = proof;
      petition.caller = caller;

      petition.classified = door.classify(caller?.name);
      petition.refusal = partyRefusal(snapshot, petition.classified, caller?.name);
      if (petition.refusal) return petition;

      petition.question = questionOf(petition.classified, caller);
      petition.judgement = await this.judge.judge(snapshot, petition.question);
      const { code, reason } = petition.judgement.verdict;
      if (code) petition.refusal = new Refusal(code, reason);
    } catch (error) {
      const refusal = asRefusal(error);
      petition.refusal = refusal.code === 'no_route' && !petition.proof ? unsigned() : refusal;
    }
    return petition;
  }

  /** Throws a `Refusal` unless the verdict is to admit, the proof is new and the receipt is written. */
  async admit(petition: Petition): Promise<Permit> {
    const { inbound, proof, classified, question, judgement, refusal } = petition;
    if (refusal) throw refusal;
    if (judgement?.verdict.decision !== 'admit' || !question) throw new Error('only an admitted request gets a permit');
    const receipt = await this.spend(
      petition,
      proof && isReceipted(question) ? decisionReceipt(petition, 'admit') : undefined,
    );
    return issuePermit({
      snapshot: inbound.snapshot,
      actor: proof?.signer,
      question,
      posture: postureOfPetition(petition),
      receipt,
      method: inbound.request.method,
      target: inbound.target.raw,
      headers: agentHeaders(inbound, classified?.call.json ?? false),
      body: inbound.request.body?.bytes,
    });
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
    if (!settled.denial) return settled.receipt;
    if (settled.denial.cause !== 'over_quota') darken(petition);
    throw refusalFor(settled.denial);
  }
}

/** A proof that could not be spent proves nothing: its request is dark, and learns nothing that the signer would. */
function darken(petition: Petition): void {
  petition.proof = petition.caller = petition.judgement = undefined;
}
