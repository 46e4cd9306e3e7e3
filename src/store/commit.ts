import type { Rate } from '../core/quantities.js';
import type { CheckedCharge } from '../policy/budget.js';
import type { ReplayKey } from '../proof/prove.js';
import type { ReceiptArchive, SealedBatch } from './archive.js';
import type { HeldRequest, Hold, HoldCap, HoldReader, ShownRequest } from './hold.js';
import type { MessageWriter } from './message.js';
import type { Preconditions } from './preconditions.js';
import type { Collection, RecordReader } from './records.js';

export interface Quota {
  key: string;
  rate: Rate;
}

/** What one request spends. The store checks the parts in this order, and stops at the first denial. */
export interface Usage {
  preconditions?: Preconditions;
  challenge?: ReplayKey;
  proof?: ReplayKey;
  /** Either all are counted, or none. */
  quotas?: readonly Quota[];
  /** Only for a store that `takesCharges`. Either all are added, or none. */
  charges?: readonly CheckedCharge[];
}

/** Why a usage was not allowed. Only `over_quota` and `over_budget` leave the proof spent. */
export type Denial =
  | { cause: 'precondition_failed' | 'challenge_used' | 'replayed' | 'forgotten' | 'memory_full' | 'over_budget' }
  | { cause: 'over_quota'; retryAfter: number };

export interface UsageBatch {
  usages: readonly Usage[];
  /** The most proofs that may be remembered. */
  capacity: number;
  /** Charges must be synced before `spend` returns. */
  durable?: boolean;
  /**
   * Signs the receipts of the usages that are allowed. It has no side effects, so a store may call it once expecting no
   * denial and again with the actual denials. The last call counts.
   */
  seal(denials: readonly (Denial | undefined)[]): SealedBatch | undefined;
}

/**
 * What a transaction on a shared store may run beside. The embedded store runs one at a time whatever this says.
 *
 * - `exclusive` runs beside nothing but `none`.
 * - `shared` runs beside others of its kind, while it touches only holds. It may end in a `Conflict`.
 * - `none` runs beside any other, so every change of a record that it writes must begin with `getForUpdate`.
 */
export type Locking = 'exclusive' | 'shared' | 'none';

/** The work met another replica's. Nothing of it is stored, and it can be run again with the locking `retryAs`. */
export class Conflict extends Error {
  constructor(readonly retryAs: Locking) {
    super('another replica is changing the same thing');
  }
}

export interface Transaction extends RecordReader, HoldReader {
  readonly messages: MessageWriter;
  /**
   * As `get`, for a record that is also written with the locking `none`. Another transaction that reads it this way waits
   * until this one has ended, even if the record does not exist yet.
   */
  getForUpdate<T>(collection: Collection<T>, id: string): Promise<T | undefined>;
  put<T>(collection: Collection<T>, record: T): Promise<void>;
  remove<T>(collection: Collection<T>, record: T): Promise<void>;
  /** The caller has checked `caps` in this transaction. They still hold when it is committed, or it is not. */
  insertHold(hold: Hold, request: HeldRequest, caps?: readonly HoldCap[]): Promise<void>;
  /** `hold` must have been read in this transaction. Returns the changed hold, with its next version. */
  updateHold(hold: Hold, changes: Partial<Hold>): Promise<Hold>;
  keepRequest(id: string, request: ShownRequest): Promise<void>;
}

/** A transaction as the committer sees it: several changes share it, and their receipts are stored in it. */
export interface GroupTransaction extends Transaction {
  /** If `work` throws, only its own writes are undone. */
  savepoint<T>(work: () => Promise<T>): Promise<T>;
  storeReceipts(batch: SealedBatch): Promise<void>;
}

/** The writes of a store. Only the committer uses them. */
export interface CommitStore {
  /** Every replica's receipts. Only a shared store has an archive. */
  readonly archive?: ReceiptArchive;
  /** Whether `spend` can add to budgets. It then runs transactions, so the chain must be locked before any is begun. */
  readonly takesCharges?: boolean;
  /** For a store without an archive: the receipts of its last change or, if asked, of its last charge to a budget. */
  lastReceipts?(of?: 'change' | 'charge'): Promise<string | undefined>;
  /** Allows each usage at most once, in order. A spent proof stays spent when the process dies. */
  spend(batch: UsageBatch): Promise<(Denial | undefined)[]>;
  /** Makes the spent proofs survive the loss of power too. */
  sync(): Promise<void>;
  /** Runs `work` atomically, by default as `exclusive`, and resolves once it is synced. */
  transaction<T>(work: (transaction: GroupTransaction) => Promise<T>, locking?: Locking): Promise<T>;
}
