import type { Snapshot } from '../../../config/snapshot.js';
import type { Name } from '../../../core/names.js';
import type { DecisionTally } from '../../../holds/decision-tallies.js';
import {
  type Autonomy,
  isGuardedClass,
  loosestTier,
  type Override,
  type ResolvedTier,
  resolveTier,
  type Tier,
} from '../../../policy/autonomy.js';

export interface TierView {
  tier: Tier;
  source: ResolvedTier['source'];
  /** Set where only the score keeps the tier at ask_first. */
  locked?: { needs_score: number; has_score: number };
}

export interface ClassView extends TierView {
  class: string;
  /** The loosest tier that an override can give it. */
  loosest: Tier;
  /** The tier that the config gives it, once the score has reached `min_score`. */
  config_tier: Tier;
  min_score?: number;
  /** Set where the owner has approved it this many times and nobody has rejected it, so that it could be loosened. */
  offer?: { approved: number };
  why: string;
  /** The actions of this class. */
  actions: string[];
  /** The tier in each context that an intent or an override names. */
  contexts: (TierView & { context: string })[];
}

export interface OwnerView {
  owner: Name;
  sync_score: number;
  /** Names and patterns. */
  agents: readonly string[];
  classes: ClassView[];
  overrides: readonly Override[];
  /** The score that applies when an operator has set none. */
  config_score: number;
  /** Changes with the score and the overrides. */
  version: string;
}

const APPROVALS_BEFORE_OFFER = 10;

function whyOf(
  { class: name, tier, source, unlocksAt }: ResolvedTier,
  minScore: number | undefined,
  score: number,
): string {
  if (unlocksAt !== undefined) return `${name} needs sync_score ${unlocksAt}; this owner has ${score}.`;
  if (source === 'score') return `sync_score ${score} has reached ${minScore}.`;
  if (source !== 'default') return `${source === 'operator' ? 'An operator' : 'The owner'} set it.`;
  if (isGuardedClass(name)) return 'Nobody can loosen it.';
  if (tier === 'never') return 'The config rules it out.';
  return tier === 'ask_first' ? "No score unlocks it; the owner's override can." : 'It is the default.';
}

/** There is no offer for a class that is locked: by its kind, by the owner's score, or by an operator. */
function offerFor({ settings }: Snapshot, autonomy: Autonomy, tally: DecisionTally | undefined): ClassView['offer'] {
  if (!tally || tally.rejected > 0 || tally.approved < APPROVALS_BEFORE_OFFER) return undefined;
  const tierWith = (overrides: readonly Override[]): ResolvedTier =>
    resolveTier(settings.classes, { ...autonomy, overrides }, tally.class);
  const loosened = tierWith([{ class: tally.class, tier: 'act_and_report', by: 'owner' }, ...autonomy.overrides]);
  const isLocked = loosened.tier !== 'act_and_report' || tierWith([]).unlocksAt !== undefined;
  return !isLocked && tierWith(autonomy.overrides).tier === 'ask_first' ? { approved: tally.approved } : undefined;
}

export function viewOwner(
  snapshot: Snapshot,
  owner: Name,
  autonomy: Autonomy,
  { version, tallies }: { version: string; tallies: readonly DecisionTally[] },
): OwnerView {
  const { classes } = snapshot.settings;
  const score = autonomy.score ?? 0;
  const tierView = ({ tier, source, unlocksAt }: ResolvedTier): TierView => ({
    tier,
    source,
    locked: unlocksAt === undefined ? undefined : { needs_score: unlocksAt, has_score: score },
  });

  const classViews = [...classes].map(([name, rule]): ClassView => {
    const intents = [...snapshot.intents.values()].filter((intent) => intent.class === name);
    const overrides = autonomy.overrides.filter((override) => override.class === name);
    const contexts = new Set([...intents, ...overrides].flatMap(({ context }) => context ?? []));
    const resolved = resolveTier(classes, autonomy, name);
    return {
      class: name,
      ...tierView(resolved),
      loosest: loosestTier(name, rule),
      config_tier: rule.tier,
      min_score: rule.minScore,
      offer: offerFor(
        snapshot,
        autonomy,
        tallies.find((tally) => tally.class === name),
      ),
      why: whyOf(resolved, rule.minScore, score),
      actions: intents.map(({ action }) => action),
      contexts: [...contexts].map((context) => ({
        context,
        ...tierView(resolveTier(classes, autonomy, name, context)),
      })),
    };
  });
  return {
    owner,
    sync_score: score,
    agents: snapshot.agents.get(owner) ?? [],
    classes: classViews,
    overrides: autonomy.overrides,
    config_score: snapshot.config.owners.get(owner)?.sync_score ?? 0,
    version,
  };
}
