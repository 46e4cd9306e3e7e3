import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Override } from '../policy/autonomy.js';
import type { Grant, Lane, OpenChannel, Relation } from '../policy/facts.js';
import type { Transaction } from '../store/commit.js';
import type { Collection } from '../store/records.js';
import type { Directory } from './directory.js';

/**
 * What the store knows about one actor, toward one recipient, apart from the config.
 * Receipts keep it, so that a decision can be made again under another config. Empty parts are left out.
 */
export interface StoredEvidence {
  /** What an operator set in place of the config's relation; null where it was ended. */
  relation?: Relation | null;
  signedRelations?: Relation[];
  channels?: OpenChannel[];
  lanes?: Lane[];
  grants?: Grant[];
  owner?: { name: Name; score?: number; overrides?: Override[] };
}

export interface Context {
  snapshot: Snapshot;
  directory: Directory;
}

/** A kind of stored evidence. One rule covers them all: a record counts only while what it rests on stands. */
export interface EvidenceKind<T> {
  /** Whose name is the record's subject: the acting agent's, unless it is its owner's. */
  about?: 'owner';
  collection: Collection<T>;
  /** False once a key behind the record has gone, or the config has overtaken it. Such a record is then ended for good. */
  isValid(record: T, context: Context): Promise<boolean>;
  /** Adds a record that stands to what is known of its subject. */
  contribute?(record: T, evidence: StoredEvidence, recipient: Name): void;
  /** Ends a record that must leave a trace. Without this it is removed. */
  end?(transaction: Transaction, record: T): Promise<void>;
}
