import type { Snapshot } from '../../config/snapshot.js';
import type { Name } from '../../core/names.js';
import type { Relation } from '../../policy/facts.js';
import { MESSAGE_ACTIONS } from '../../policy/intent.js';
import type { Signer } from '../../proof/keys.js';
import type { Transaction } from '../../store/commit.js';
import type { Collection } from '../../store/records.js';
import type { Context, EvidenceKind } from '../kind.js';

export interface DocumentBase {
  id: string;
  subject: Name;
  /** With the keys that the directory had for them. */
  signers: readonly Signer[];
  issuedAt: number;
  expiresAt: number;
}

export interface RelationDocument extends DocumentBase {
  type: 'relation';
  to: Name;
  intents: readonly string[];
  byOperator: boolean;
  byBothEnds: boolean;
}

interface LaneDocument extends DocumentBase {
  type: 'lane';
  lane: number;
}

export interface AirlockDocument extends DocumentBase {
  type: 'airlock';
  audience: Name;
  bodySha256: string;
}

/** A signed document that has been checked. */
export type DocumentRecord = RelationDocument | LaneDocument | AirlockDocument;

/** Records outlive their expiry, because an expired relation explains a hold and a clock may be set back. */
const KEPT_MILLISECONDS = 86_400_000;
const discardAt = ({ expiresAt }: { expiresAt: number }): number => expiresAt + KEPT_MILLISECONDS;

/** Documents that were spent, withdrawn or invalidated, and so cannot be posted again. */
export const ENDED_DOCUMENTS: Collection<Pick<DocumentBase, 'id' | 'subject' | 'expiresAt'>> = {
  kind: 'ended_document',
  id: ({ id }) => id,
  subject: ({ subject }) => subject,
  discardAt,
};

export async function endDocument(transaction: Transaction, record: DocumentRecord): Promise<void> {
  const { id, subject, expiresAt } = record;
  await transaction.remove(collectionOf(record), record);
  await transaction.put(ENDED_DOCUMENTS, { id, subject, expiresAt });
}

export function mayAttest({ config }: Snapshot, name: Name, type: 'lane' | 'airlock'): boolean {
  return config.attesters.get(name)?.attests.includes(type) ?? false;
}

async function isValidDocument(record: DocumentRecord, { snapshot, directory }: Context): Promise<boolean> {
  // A document ends with its subject, so that the next holder of the name does not inherit it.
  if (!(await directory.isOnRecord(snapshot, record.subject))) return false;
  for (const signer of record.signers) {
    if (record.type !== 'relation' && !mayAttest(snapshot, signer.name, record.type)) return false;
    if (!(await directory.isValid(snapshot, signer))) return false;
  }
  const needsOperator = record.type === 'relation' && record.byOperator;
  return !needsOperator || record.signers.some(({ name }) => snapshot.config.operators.has(name));
}

type RelationTerms = Pick<RelationDocument, 'intents' | 'byOperator' | 'byBothEnds'>;

/** Without an operator's signature, a relation covers only I-Poll messages. */
export function coveredIntents({ intents, byOperator }: RelationTerms): readonly string[] {
  return byOperator ? intents : MESSAGE_ACTIONS.filter((action) => intents.includes(action) || intents.includes('*'));
}

export function signedRelation(terms: RelationTerms, expiresAt: number | undefined): Relation {
  return { intents: coveredIntents(terms), consent: terms.byBothEnds ? 5 : 4, expiresAt };
}

export const DOCUMENTS: EvidenceKind<RelationDocument | LaneDocument> = {
  collection: {
    kind: 'document',
    id: ({ id }) => id,
    subject: ({ subject }) => subject,
    isEvidence: () => true,
    discardAt,
  },
  isValid: isValidDocument,
  contribute(record, evidence, recipient) {
    const { expiresAt } = record;
    if (record.type === 'lane') (evidence.lanes ??= []).push({ lane: record.lane, expiresAt });
    else if (record.to === recipient) (evidence.signedRelations ??= []).push(signedRelation(record, expiresAt));
  },
  end: endDocument,
};

export function airlockPrefix(subject: Name, audience: Name, bodySha256: string): string {
  return `${subject} ${audience} ${bodySha256} `;
}

/** Airlock attestations are single-use, so they stay out of cached decisions and are looked up for each request. */
export const AIRLOCKS: EvidenceKind<AirlockDocument> = {
  collection: {
    kind: 'airlock',
    id: ({ subject, audience, bodySha256, id }) => airlockPrefix(subject, audience, bodySha256) + id,
    subject: ({ subject }) => subject,
    discardAt: ({ expiresAt }) => expiresAt,
  },
  isValid: isValidDocument,
  end: endDocument,
};

export function collectionOf({ type }: DocumentRecord): Collection<DocumentRecord> {
  return (type === 'airlock' ? AIRLOCKS : DOCUMENTS).collection;
}

/** When an operator last ended an actor's relation. Only a document that an operator signs later counts. */
export const RELATION_CUTOFFS: Collection<{ actor: Name; at: number }> = {
  kind: 'relation_cutoff',
  id: ({ actor }) => actor,
  subject: ({ actor }) => actor,
};
