import { DARK, digitsOf, meetsFloor, type Posture } from '../core/posture.js';
import { isGuardedClass, isStricter, type ResolvedTier, resolveTier, type Tier } from './autonomy.js';
import { type Caller, derivePosture } from './derive-posture.js';
import { type Facts, isLive } from './facts.js';
import { approvalGap, floorGaps } from './gaps.js';
import type { Intent } from './intent.js';
import { reasonOf, strictestFindings } from './rules.js';
import type { ActionInput, DecisionInput, Evaluation, Gap, Need, PolicySettings, Verdict } from './verdict.js';

export const UNSIGNED_REASON =
  'This request carries no proof. Sign it with the key of a known actor, or send it through an outbound listener.';

type VerdictBase = Pick<Verdict, 'posture' | 'floor' | 'timingWaived' | 'classes' | 'autonomy' | 'tier' | 'findings'>;

/** Whether a caller without a proof can meet the intent. */
export function isOpen(intent: Intent, settings: PolicySettings): boolean {
  const asksMore = intent.requireSnaft || intent.requireAirlock || intent.requireBound || intent.families !== undefined;
  return !asksMore && meetsFloor(DARK, intent.floor, settings);
}

export function classesOf(action: Pick<ActionInput, 'intent' | 'addedClasses' | 'declaredClass'>): string[] {
  const { intent, addedClasses = [], declaredClass } = action;
  return [...new Set([intent.class, ...addedClasses, declaredClass])].filter((name) => name !== undefined);
}

export function isReceipted({ gatewayRead, intent }: Pick<ActionInput, 'gatewayRead' | 'intent'>): boolean {
  return !gatewayRead || digitsOf(intent.floor).A > 0;
}

function strictestTier(
  classes: string[],
  intent: Intent,
  settings: PolicySettings,
  facts: Facts,
): ResolvedTier | undefined {
  let strictest: ResolvedTier | undefined;
  for (const name of classes) {
    const resolved = resolveTier(settings.classes, facts.autonomy, name, intent.context);
    const winsTie = resolved.tier === strictest?.tier && isGuardedClass(name);
    if (!strictest || winsTie || isStricter(resolved.tier, strictest.tier)) strictest = resolved;
  }
  return strictest;
}

/** Findings only tighten: those that are looser than the class count for nothing. */
function tierWithFindings(classTier: Tier | undefined, { findings }: ActionInput): Pick<Verdict, 'tier' | 'findings'> {
  const strictest = strictestFindings(findings ?? []);
  const tier = strictest[0]?.tier;
  return tier && !(classTier && isStricter(classTier, tier))
    ? { tier, findings: strictest }
    : { tier: classTier, findings: [] };
}

function denied(base: VerdictBase, caller: Caller | undefined): Verdict {
  const { findings, autonomy } = base;
  const byClass = `${autonomy?.class} is set to never for ${caller?.name}, so no approval can pass it.`;
  return rejected(base, 'denied', findings.length > 0 ? reasonOf(findings) : byClass);
}

function approvedNeeds({ intent, approved = [] }: ActionInput, facts: Facts, now: number): Set<Need | undefined> {
  const grants = facts.grants.filter((grant) => grant.action === intent.action && isLive(grant, now));
  return new Set([...approved, ...grants.flatMap((grant) => grant.needs)]);
}

/** `shortfall` is what the request lacks besides an approval. */
function canBeHeld({ intent, holdable, hasShortForm = false }: ActionInput, shortfall: readonly Gap[]): boolean {
  const holds = intent.onShortfall === 'hold' || (hasShortForm && shortfall.length === 0);
  return holdable && intent.servedBy === 'upstream' && holds && shortfall.every(({ need }) => need !== undefined);
}

function admitted(base: VerdictBase, approved = false): Verdict {
  const { posture, floor, timingWaived } = base;
  const how = approved ? 'It is approved.' : 'It has all that the action needs.';
  const digits = `(${posture} ${approved ? 'is approved for' : 'meets'} ${floor}${timingWaived ? ', T waived' : ''}.)`;
  return { ...base, decision: 'admit', gaps: [], needs: [], reason: `${how} ${digits}` };
}

function rejected(base: VerdictBase, code: Verdict['code'], reason: string): Verdict {
  return { ...base, decision: 'reject', code, gaps: [], needs: [], reason };
}

function evaluateAction(
  { caller, recipient }: DecisionInput,
  action: ActionInput,
  settings: PolicySettings,
  facts: Facts,
  now: number,
): Verdict {
  const { intent } = action;
  const classes = classesOf(action);
  const autonomy = strictestTier(classes, intent, settings, facts);
  const posture: Posture = caller
    ? derivePosture(caller, intent, facts, isReceipted(action) ? settings.audit : 'none', now)
    : DARK;
  const timingWaived = settings.waiveTiming && digitsOf(posture).T < digitsOf(intent.floor).T;
  const { tier, findings } = tierWithFindings(autonomy?.tier, action);
  const base: VerdictBase = { posture, floor: intent.floor, timingWaived, classes, autonomy, tier, findings };

  if (!caller) {
    const open = isOpen(intent, settings);
    if (open && findings[0]?.tier === 'never') return denied(base, caller);
    const unattended = !tier || isStricter('ask_first', tier);
    return open && unattended ? admitted(base) : rejected(base, 'unsigned', UNSIGNED_REASON);
  }

  const approved = approvedNeeds(action, facts, now);
  const isUnmet = ({ need }: Gap): boolean => !approved.has(need);
  const ofFloor = floorGaps({ action, recipient, caller, settings, facts, posture, classes, now });
  const canWait = canBeHeld(action, ofFloor.filter(isUnmet));
  const found = [...ofFloor, ...approvalGap(base, facts.autonomy, canWait)];
  const gaps = found.filter(isUnmet);
  const permanent = gaps.filter(({ need }) => need === undefined);
  if (permanent.length === 0 && tier === 'never') return denied(base, caller);
  if (gaps.length === 0) return admitted(base, found.length > 0);

  const needs = gaps.flatMap(({ need }) => need ?? []);
  const reason = [...new Set([...permanent, ...gaps])].map((gap) => gap.reason).join(' ');
  return canWait
    ? { ...base, decision: 'hold', gaps, needs, reason }
    : { ...base, decision: 'reject', code: 'below_floor', gaps, needs, reason };
}

const STRICTNESS = { admit: 0, hold: 1, reject: 2 } as const;

/** The one evaluation of the policy. It is pure: it reads no clock, socket or store. */
export function evaluate(input: DecisionInput, settings: PolicySettings, facts: Facts, now: number): Evaluation {
  const verdicts = input.actions.map((action) => evaluateAction(input, action, settings, facts, now));
  const verdict = verdicts.reduce((one, next) => (STRICTNESS[next.decision] > STRICTNESS[one.decision] ? next : one));
  return { verdicts, verdict, decidingIndex: verdicts.indexOf(verdict) };
}
