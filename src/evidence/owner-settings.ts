import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import { type Autonomy, isStricter, type Override, resolveTier } from '../policy/autonomy.js';
import type { Signer } from '../proof/keys.js';
import type { EvidenceKind, StoredEvidence } from './kind.js';

/** A score that an operator set, in place of the config's. */
interface ScoreSetting {
  owner: Name;
  score: number;
  /** The config's score at the time. The setting wins until that is edited. */
  basis: number | null;
  by: Name;
}

export function configuredScore({ config }: Snapshot, owner: Name): number | null {
  return config.owners.get(owner)?.sync_score ?? null;
}

export const SCORES: EvidenceKind<ScoreSetting> = {
  about: 'owner',
  collection: { kind: 'score', id: ({ owner }) => owner, subject: ({ owner }) => owner, isEvidence: () => true },
  isValid: ({ owner, basis }, { snapshot }) =>
    Promise.resolve(snapshot.config.owners.has(owner) && basis === configuredScore(snapshot, owner)),
  contribute({ owner, score }, evidence) {
    (evidence.owner ??= { name: owner }).score = score;
  },
};

export interface OverrideSetting extends Override {
  owner: Name;
  signer: Signer;
}

export function overrideId(key: Omit<OverrideSetting, 'tier' | 'signer'>): string {
  return `${key.owner} ${key.by} ${key.class} ${key.context ?? ''}`;
}

/** Whether the override may be looser than the config at a score of 0, or than the override of its whole class. */
function mayLoosen({ by, class: name, context, tier }: Override, { settings }: Snapshot): boolean {
  if (by === 'operator' || !isStricter('ask_first', tier)) return false;
  return context !== undefined || isStricter(resolveTier(settings.classes, { overrides: [] }, name).tier, tier);
}

export const OVERRIDES: EvidenceKind<OverrideSetting> = {
  about: 'owner',
  collection: { kind: 'override', id: overrideId, subject: ({ owner }) => owner, isEvidence: () => true },
  // A loosening override ends with its key. A tightening one stays, so that replacing a key never loosens a tier.
  isValid: async (override, { snapshot, directory }) =>
    !mayLoosen(override, snapshot) || (await directory.isValid(snapshot, override.signer)),
  contribute({ owner, class: name, context, tier, by }, evidence) {
    ((evidence.owner ??= { name: owner }).overrides ??= []).push({ class: name, context, tier, by });
  },
};

export function autonomyOf(snapshot: Snapshot, owner: Name | undefined, stored: StoredEvidence): Autonomy {
  if (!owner) return { overrides: [] };
  const settings = stored.owner?.name === owner ? stored.owner : undefined;
  return {
    owner,
    score: settings?.score ?? configuredScore(snapshot, owner) ?? undefined,
    overrides: settings?.overrides ?? [],
  };
}
