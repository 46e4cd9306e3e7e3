import type { LocalReplica } from './archive.js';
import type { CommitStore } from './commit.js';
import type { HoldReader } from './hold.js';
import type { Loss, StateLossError } from './loss.js';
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
  /**
   * For a shared store: compares it with this replica, now and at every poll. Throws if it has lost something, or if a
   * copy of this replica is running.
   */
  watch?(replica: LocalReplica): Promise<void>;
  /** Set while `watch` finds a loss. The store then serves nothing. */
  readonly loss?: StateLossError;
}

interface LossChecks {
  /** The losses that the store itself shows, and that no operator has accepted. */
  losses(): Promise<Loss[]>;
  /** Ends those losses. Proofs dated before `refuseBefore`, in Unix seconds, may have been used and are refused. */
  acceptLoss(refuseBefore: number): Promise<void>;
  /** For the embedded store: records how far its log of proofs reaches. It must not overlap `cleanUp`. */
  saveProofCheckpoint?(): Promise<void>;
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
  LossChecks &
  StoreMaintenance & { readonly messages: MessageReader };
