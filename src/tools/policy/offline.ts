import { type Classified, classify, partyRefusal, questionOf } from '../../admission/classify.js';
import type { Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import type { Posture } from '../../core/posture.js';
import type { Refusal, RefusalCode } from '../../core/refusal.js';
import { factsOf } from '../../evidence/facts-of.js';
import type { StoredEvidence } from '../../evidence/kind.js';
import { decide } from '../../policy/decide.js';
import type { Caller } from '../../policy/derive-posture.js';
import { NO_FACTS } from '../../policy/facts.js';
import type { Decision, Need } from '../../policy/verdict.js';
import type { RouteMatch } from '../../protocols/route-table.js';
import type { Call } from '../../protocols/route.js';
import type { Target } from '../../protocols/target.js';

/** What a gateway would answer. */
export interface Ruling {
  decision: Decision;
  code?: RefusalCode;
  action?: string;
  posture?: Posture;
  needs: readonly Need[];
  tier?: string;
  reason: string;
}

/** What stands in for the proof, the store and the clock. */
export interface Circumstances {
  caller: Caller | undefined;
  evidence: StoredEvidence;
  airlocked: boolean;
  now: number;
}

export function refused({ code, reason }: Pick<Refusal, 'code' | 'reason'>, action?: string): Ruling {
  return { decision: 'reject', code, action, needs: [], reason };
}

/** Classifies a call that is known already, in place of the body that said it. */
export function classifyCall(
  snapshot: Snapshot,
  { method, target }: { method: string; target: Target },
  match: RouteMatch | undefined,
  call: Call,
  actor: Name | undefined,
): Classified {
  const reading = match && {
    ...match,
    entry: { ...match.entry, read: () => call, actionFor: match.entry.actionFor.bind(match.entry) },
  };
  return classify(snapshot, { method, target, headers: new Map(), body: undefined }, reading, actor);
}

/** Admission's steps after the proof, in its order. An attestation counts only where the config has an attester for it. */
export function ruleOn(
  snapshot: Snapshot,
  classified: Classified,
  { caller, evidence, airlocked, now }: Circumstances,
): Ruling {
  const { action } = classified.intent;
  const refusal = partyRefusal(snapshot, classified, caller?.name);
  if (refusal) return refused(refusal, action);
  const { settings } = snapshot;
  const standing = settings.attested.lane ? evidence : { ...evidence, lanes: [] };
  const facts = caller ? factsOf(snapshot, caller.name, standing) : NO_FACTS;
  const question = { ...questionOf(classified, caller), airlocked: airlocked && settings.attested.airlock };
  const { decision, code, posture, needs, autonomy, reason } = decide(question, settings, facts, now);
  return { decision, code, action, posture, needs, tier: autonomy?.tier, reason };
}
