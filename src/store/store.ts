import type { Name } from '../core/names.js';
import type { Rate } from '../core/quantities.js';
import type { ReplayKey } from '../proof/prove.js';
import type { ReceiptArchive } from './archive.js';
import type { HeldRequest, Hold, HoldStatus } from './hold.js';
import type { Preconditions } from './preconditions.js';

/**
 * A kind of small JSON record: relations, channels, revocations and so on. The module that owns a kind defines it.
 * `kind` and the shape of `T` are part of the stored format: add optional fields, and change nothing else.
 */
export interface Collection<T> {
  kind: string;
  id(record: T): string;
  /** The name that the record is about. */
  subject(record: T): string;
  /** Whether a decision may read this record. Writing or removing such a one raises the store's revision. */
  isEvidence?(record: T): boolean;
  /** When the record is of no more use and may be removed. Readers must still check its own expiry. */
  discardAt?(record: T): number | undefined;
}

/** Results come in the order of their ids. */
export interface Page {
  after?: string;
  limit?: number;
}

export interface HoldFilter extends Page {
  statuses?: readonly HoldStatus[];
  actors?: readonly Name[];
  exceptActors?: readonly Name[];
  dueBy?: number;
  expiredBy?: number;
  newestFirst?: boolean;
}

export interface Usage {
  count: number;
  bytes: number;
}

export function countPending({ related, strangers }: Record<Hold['pool'], Usage>): number {
  return related.count + strangers.count;
}

export interface Reader {
  get<T>(collection: Collection<T>, id: string): Promise<T | undefined>;
  list<T>(collection: Collection<T>, filter?: Page & { subject?: string }): Promise<T[]>;
  count(collection: Collection<never>, subject?: string): Promise<number>;
  /** All evidence about one name, in one look-up. */
  evidenceAbout(subject: string): Promise<<T>(collection: Collection<T>) => T[]>;
  /** The names about which evidence was written after a revision. */
  subjectsSince(revision: number): Promise<string[]>;

  /** Whether any record or hold is about this name. */
  mentions(name: Name): Promise<boolean>;

  hold(id: string): Promise<Hold | undefined>;
  /** The newest hold of this actor with this key. */
  holdByRepeatKey(actor: Name, repeatKey: string): Promise<Hold | undefined>;
  holds(filter: HoldFilter): Promise<Hold[]>;
  heldRequest(id: string): Promise<HeldRequest | undefined>;
  /** Of the pending holds in each pool, and of one actor's. */
  holdUsage(actor?: Name): Promise<Record<Hold['pool'] | 'actor', Usage>>;
}

export interface Transaction extends Reader {
  put<T>(collection: Collection<T>, record: T): Promise<void>;
  remove<T>(collection: Collection<T>, record: T): Promise<void>;
  insertHold(hold: Hold, request: HeldRequest): Promise<void>;
  /** `hold` must have been read in this transaction. Gives the hold as changed, with its next version. */
  updateHold(hold: Hold, changes: Partial<Hold>): Promise<Hold>;
}

export interface Quota {
  key: string;
  rate: Rate;
}

/** What one request uses up. The store looks at the parts in this order, and stops at the first that it denies. */
export interface Charge {
  preconditions?: Preconditions;
  /** The mark of a challenge that the request counts on being the first to use. */
  challenge?: ReplayKey;
  proof?: ReplayKey;
  /** Either all are counted, or none. */
  quotas?: readonly Quota[];
}

/**
 * Why a charge was not met. Only `over_quota` leaves the proof spent.
 * `mistaken` is for a premise that is false or a challenge that cannot be spent, and then nothing at all is spent.
 */
export type Denial =
  { cause: 'mistaken' | 'replayed' | 'forgotten' | 'memory_full' } | { cause: 'over_quota'; retryAfter: number };

/** Consecutive receipts under one signature, as the lines that are written. */
export interface SealedBatch {
  chain: string;
  firstSeq: number;
  lastSeq: number;
  head: string;
  text: string;
}

export interface Settlement {
  charges: readonly Charge[];
  /** The most proofs that may be remembered. */
  capacity: number;
  /**
   * Seals the receipts of the charges that are met. It changes nothing, so a store may call it on a guess
   * and again on the facts; the last call counts.
   */
  seal(denials: readonly (Denial | undefined)[]): SealedBatch | undefined;
}

export interface Store extends Reader {
  /** Only a store that replicas share has one. */
  readonly archive?: ReceiptArchive;
  /**
   * Rises with every change of evidence. What was read at one revision holds until the next.
   * Throws where the store cannot know that it is up to date.
   */
  revision(): number;
  /** `subjects` are the names that the change was about, where that is known. */
  onEvidenceChange(listener: (subjects?: readonly string[]) => void): void;
  /**
   * Runs `work` alone and atomically, and resolves once it is synced.
   * Inside, wait for nothing but the transaction: other work, the store's own methods too, queues behind it.
   */
  transaction<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  /** Meets each charge at most once, in order. What it spends survives the death of the process. */
  settle(settlement: Settlement): Promise<(Denial | undefined)[]>;
  /** Makes what `settle` has spent survive the loss of power too. */
  sync(): Promise<void>;
  /** Tells the other replicas the hash of the config in force here. It holds for some seconds, or until `close`. */
  announce(policy: string): Promise<void>;
  /**
   * Whether every running replica has this config. While they differ, what this one's config does not know may only be
   * newer than it: refuse it here, but end nothing for good. Ask after reading the thing in question.
   */
  replicasAgree(policy: string): Promise<boolean>;
  /** Removes what has outlived its use. */
  tidy(now: number, finishedHoldsKept: number): Promise<void>;
  close(): Promise<void>;
}
