import { DARK, type Posture } from '../core/posture.js';
import type { Refusal } from '../core/refusal.js';
import { shortened } from '../core/text.js';
import type { AirlockDocument } from '../evidence/documents/records.js';
import { type Caller, derivePosture } from '../policy/derive-posture.js';
import { NO_FACTS } from '../policy/facts.js';
import type { Decision, Question, Verdict } from '../policy/verdict.js';
import type { Proof, ReplayKey } from '../proof/prove.js';
import type { Route } from '../protocols/route.js';
import type { ReceiptFields } from '../receipts/receipt.js';
import type { Classified } from './classify.js';
import type { Inbound } from './inbound.js';
import type { Judgement } from './judge.js';

const LONGEST_PATH_IN_RECEIPT = 512;

/** A request and what has been found out about it. Each part is absent if a refusal came before it. */
export interface Petition {
  readonly inbound: Inbound;
  /** Seconds from proof to verdict. */
  assessedIn: number;
  /** Set for MCP and A2A alone, and whatever the refusal. */
  route?: Route;
  /** Taken away again if it turns out to be a replay. */
  proof?: Proof;
  caller?: Caller;
  classified?: Classified;
  question?: Question;
  judgement?: Judgement;
  /** The first refusal, in the order of refusals. */
  refusal?: Refusal;
  /** The proof is in the replay memory, and the request counts toward its rate limit. */
  spent?: boolean;
  /** Spending was begun and did not finish, so whether the proof was new is not known. */
  unsettled?: boolean;
  /** The id of its latest receipt. */
  receipt?: string;
  /** The challenge that its posture counts on, until that is spent. */
  challenge?: ReplayKey;
  /** The attestation that its verdict counts on, until that is spent. */
  airlock?: AirlockDocument;
  /** Shadow mode applies: it is forwarded even if it would have been held or refused. */
  shadowed?: boolean;
}

/** With every field from the start, so that all petitions have one shape and one allocation. */
export function newPetition(inbound: Inbound): Petition {
  return {
    inbound,
    assessedIn: 0,
    route: undefined,
    proof: undefined,
    caller: undefined,
    classified: undefined,
    question: undefined,
    judgement: undefined,
    refusal: undefined,
    spent: false,
    unsettled: false,
    receipt: undefined,
    challenge: undefined,
    airlock: undefined,
    shadowed: false,
  };
}

/** Where the floor was never reached, no evidence was looked up, and the posture is what the proof alone shows. */
export function postureOfPetition({ caller, judgement, inbound }: Petition): Posture {
  if (!caller) return DARK;
  return judgement?.verdict.posture ?? derivePosture(caller, undefined, NO_FACTS, inbound.snapshot.settings.audit, 0);
}

export function pathInReceipt(path: string): string {
  return shortened(path, LONGEST_PATH_IN_RECEIPT);
}

export function verdictFields({ posture, floor, needs, timingWaived, autonomy }: Verdict): Partial<ReceiptFields> {
  return {
    posture,
    floor,
    needs: needs.length > 0 ? needs : undefined,
    timing_waived: timingWaived || undefined,
    class: autonomy?.class,
    tier: autonomy?.tier,
  };
}

export function decisionReceipt(petition: Petition, decision: Decision): ReceiptFields {
  const { inbound, proof, caller, classified, judgement } = petition;
  // Field by field: a spread here costs every request several microseconds.
  const judged = judgement && verdictFields(judgement.verdict);
  return {
    event: 'decision',
    actor: caller?.name,
    action: classified?.intent.action,
    decision,
    posture: postureOfPetition(petition),
    floor: classified?.intent.floor,
    needs: judged?.needs,
    timing_waived: judged?.timing_waived,
    class: judged?.class,
    tier: judged?.tier,
    mode: petition.shadowed ? 'shadow' : undefined,
    method: inbound.request.method,
    path: pathInReceipt(inbound.target.path),
    operation: classified?.call.operation,
    recipient: classified?.recipient,
    declared_class: classified?.call.declaredClass,
    scheme: proof?.scheme,
    bound: caller?.bound ? true : undefined,
    challenged: caller?.challenged ? true : undefined,
    airlocked: petition.question?.airlocked ? true : undefined,
    body_sha256: inbound.request.body?.sha256,
    evidence: judgement?.evidence,
    policy: inbound.snapshot.hash,
  };
}
