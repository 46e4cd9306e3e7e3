import type { CommitStore } from './commit.js';
import type { HoldReader } from './hold.js';
import type { MessageReader } from './message.js';
import type { EvidenceReader, RecordReader } from './records.js';

/** The replicas that share a store. With the embedded store there is only one. */
export interface Replicas {
  /** Tells the other replicas the hash of the config in force here. It counts for some seconds, or until `close`. */
  announce(policy: string): Promise<void>;
  /**
   * Whether every running replica has this config. While they differ, an actor or route that is unknown here may only
   * be new: refuse it, but end nothing permanently. Call this after reading the record.
   */
  replicasAgree(policy: string): Promise<boolean>;
}

interface StoreMaintenance {
  /** `subjects` are the names that the change was about, where they are known. */
  onEvidenceChange(listener: (subjects?: readonly string[]) => void): void;
  /** Deletes stale proofs, expired records and messages, and old finished holds. */
  cleanUp(now: number, finishedHoldsKept: number): Promise<void>;
  close(): Promise<void>;
}

/** What SQLite and PostgreSQL each implement. Users of the store take only the part that they need. */
export type Store = RecordReader &
  EvidenceReader &
  HoldReader &
  CommitStore &
  Replicas &
  StoreMaintenance & { readonly messages: MessageReader };
