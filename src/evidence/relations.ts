import type { Snapshot } from '../config/snapshot.js';
import { actorEntry } from '../config/vouched-names.js';
import type { Name } from '../core/names.js';
import type { Grant, Relation } from '../policy/facts.js';
import type { Signer } from '../proof/keys.js';
import type { Transaction } from '../store/commit.js';
import { DOCUMENTS, endDocument, RELATION_CUTOFFS } from './documents/records.js';
import type { EvidenceKind } from './kind.js';

/** What an operator set through the admin API, in place of the config's relation. */
interface RelationSetting {
  actor: Name;
  /** Null where the operator ended it. */
  relation: Relation | null;
  /** The config's entry at the time. The setting wins until that entry is edited. */
  basis: string;
  by: Name;
  at: number;
}

export function configuredRelation(snapshot: Snapshot, actor: Name): Relation | undefined {
  const relation = actorEntry(snapshot, actor)?.relation;
  return relation && { intents: relation.intents, consent: 4, expiresAt: relation.expires };
}

export function relationBasis(snapshot: Snapshot, actor: Name): string {
  const relation = configuredRelation(snapshot, actor);
  return JSON.stringify(relation ? [relation.intents.toSorted(), relation.expiresAt] : null);
}

export const RELATION_SETTINGS: EvidenceKind<RelationSetting> = {
  collection: { kind: 'relation', id: ({ actor }) => actor, subject: ({ actor }) => actor, isEvidence: () => true },
  // A relation ends with its actor, so that the next holder of the name does not inherit it.
  isValid: async ({ actor, basis, relation }, { snapshot, directory }) =>
    basis === relationBasis(snapshot, actor) && (!relation || (await directory.isOnRecord(snapshot, actor))),
  contribute({ relation }, evidence) {
    evidence.relation = relation;
  },
};

/** An operator's approval with `for_seconds`. */
interface GrantRecord extends Grant {
  id: string;
  actor: Signer;
  recipient: Name;
  by: Signer;
  expiresAt: number;
}

export const GRANTS: EvidenceKind<GrantRecord> = {
  collection: {
    kind: 'grant',
    id: ({ id }) => id,
    subject: ({ actor }) => actor.name,
    isEvidence: () => true,
    discardAt: ({ expiresAt }) => expiresAt,
  },
  isValid: async ({ actor, by }, { snapshot, directory }) =>
    (await directory.isValidOperator(snapshot, by)) && (await directory.isValid(snapshot, actor)),
  contribute({ action, needs, expiresAt, recipient: grantedFor }, evidence, recipient) {
    if (grantedFor === recipient) (evidence.grants ??= []).push({ action, needs, expiresAt });
  },
};

/** Ends every relation that an actor has, wherever it came from. */
export async function endRelations(transaction: Transaction, snapshot: Snapshot, actor: Name, by: Name): Promise<void> {
  const setting = { actor, relation: null, basis: relationBasis(snapshot, actor), by, at: Date.now() };
  await transaction.put(RELATION_SETTINGS.collection, setting);
  for (const grant of await transaction.list(GRANTS.collection, { subject: actor })) {
    await transaction.remove(GRANTS.collection, grant);
  }
  await transaction.put(RELATION_CUTOFFS, { actor, at: setting.at });
  for (const record of await transaction.list(DOCUMENTS.collection, { subject: actor })) {
    if (record.type === 'relation') await endDocument(transaction, record);
  }
}
