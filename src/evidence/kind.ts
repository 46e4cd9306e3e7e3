import type { Snapshot } from '../config/snapshot.js';
import type { Name } from '../core/names.js';
import type { Override } from '../policy/autonomy.js';
import type { Grant, Lane, OpenChannel, Relation } from '../policy/facts.js';
import type { Transaction } from '../store/commit.js';
import type { Collection } from '../store/records.js';
import type { Directory } from './directory.js';

/**
 * The stored evidence about one actor, for one recipient. Empty parts are left out.
 * Receipts record it, so that a decision can be replayed under another config.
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

/** A kind of stored evidence. A record counts only while the keys and config entries that it depends on are valid. */
export interface EvidenceKind<T> {
  /** Set where the record's subject is the acting agent's owner, not the agent. */
  about?: 'owner';
  collection: Collection<T>;
  /** False once a key that the record depends on is invalid, or the config has superseded it. The record is then ended. */
  isValid(record: T, context: Context): Promise<boolean>;
  /** Adds a valid record to the evidence about its subject. */
  contribute?(record: T, evidence: StoredEvidence, recipient: Name): void;
  /** Ends a record without forgetting it. By default an invalid record is simply removed. */
  end?(transaction: Transaction, record: T): Promise<void>;
}
