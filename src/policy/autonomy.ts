import type { Name } from '../core/names.js';

/** From loose to strict. */
export const TIERS = ['act_and_tell', 'act_and_report', 'ask_first', 'never'] as const;
export type Tier = (typeof TIERS)[number];

/** A class has `tier` once the owner's score reaches `minScore`; below that it asks first. */
export interface ClassRule {
  tier: Tier;
  minScore?: number;
}

export const BUILT_IN_CLASSES: ReadonlyMap<string, ClassRule> = new Map<string, ClassRule>([
  ['read_profile', { tier: 'act_and_tell' }],
  ['read_team', { tier: 'act_and_tell' }],
  ['schedule_internal', { tier: 'act_and_tell', minScore: 60 }],
  ['draft_external', { tier: 'act_and_report', minScore: 80 }],
  ['send_external', { tier: 'ask_first' }],
  ['financial', { tier: 'ask_first' }],
  ['governance', { tier: 'ask_first' }],
]);

/** Classes that no setting can loosen. They also need a bound proof. */
export function isGuardedClass(name: string): boolean {
  return name === 'financial' || name === 'governance';
}

export interface Override {
  class: string;
  context?: string;
  tier: Tier;
  by: 'owner' | 'operator';
}

/** The settings of the acting agent's owner. No owner, or no score, counts as 0. */
export interface Autonomy {
  owner?: Name;
  score?: number;
  overrides: readonly Override[];
}

export interface ResolvedTier {
  class: string;
  tier: Tier;
  source: 'default' | 'score' | 'override' | 'operator';
  /** The score that would loosen this class, where only the score is in the way. */
  unlocksAt?: number;
}

export function isStricter(tier: Tier, than: Tier): boolean {
  return TIERS.indexOf(tier) > TIERS.indexOf(than);
}

/** Setting a whole class to `never` also ends the same person's looser overrides for its contexts. */
export function replacesOverride(later: Override, earlier: Override): boolean {
  if (later.by !== earlier.by || later.class !== earlier.class) return false;
  if (later.context === earlier.context) return true;
  return later.context === undefined && later.tier === 'never' && earlier.tier !== 'never';
}

function overrideOf(autonomy: Autonomy, by: Override['by'], name: string, context?: string): Tier | undefined {
  const own = autonomy.overrides.filter((override) => override.by === by && override.class === name);
  const inContext = own.find((override) => override.context === context);
  return (inContext ?? own.find((override) => override.context === undefined))?.tier;
}

function scoredTier(name: string, { tier, minScore }: ClassRule, score: number): ResolvedTier {
  if (minScore === undefined || !isStricter('ask_first', tier)) return { class: name, tier, source: 'default' };
  if (score >= minScore) return { class: name, tier, source: 'score' };
  return { class: name, tier: 'ask_first', source: 'score', unlocksAt: minScore };
}

/** The loosest tier that a class can have. No override loosens the config's `never`. */
export function loosestTier(name: string, rule: ClassRule | undefined): Tier {
  if (rule?.tier === 'never') return 'never';
  return rule === undefined || isGuardedClass(name) ? 'ask_first' : 'act_and_tell';
}

export function resolveTier(
  classes: ReadonlyMap<string, ClassRule>,
  autonomy: Autonomy,
  name: string,
  context?: string,
): ResolvedTier {
  const rule = classes.get(name);
  const byOwner = overrideOf(autonomy, 'owner', name, context);
  const byOperator = overrideOf(autonomy, 'operator', name, context);
  let resolved: ResolvedTier = byOwner
    ? { class: name, tier: byOwner, source: 'override' }
    : scoredTier(name, rule ?? { tier: 'ask_first' }, autonomy.score ?? 0);
  if (byOperator && !isStricter(resolved.tier, byOperator)) {
    resolved = { class: name, tier: byOperator, source: 'operator' };
  }
  const loosest = loosestTier(name, rule);
  return isStricter(loosest, resolved.tier) ? { class: name, tier: loosest, source: 'default' } : resolved;
}
