/** Consecutive receipts under one signature, as the lines that are written. */
export interface SealedBatch {
  chain: string;
  firstSeq: number;
  lastSeq: number;
  head: string;
  text: string;
}

export interface ChainEnd {
  seq: number;
  /** Null while the copy holds no receipt. */
  head: string | null;
}

/** What a replica has outside the shared store, by which it can tell that the store has gone back in time. */
export interface LocalReplica {
  stateFolder: string;
  chain: { readonly id: string; readonly seq: number; lastWrittenAt(): number };
  /** Called when this replica learns that an operator accepted a loss, at that time. */
  onLossAccepted(at: number): void;
}

/** The receipts that a chain still has. */
export interface ChainSpan {
  chain: string;
  firstSeq: number;
  lastSeq: number;
}

/** Reads receipts by their numbers, from a folder or a shared store. Nothing is verified. */
export interface ReceiptRanges {
  spans(): Promise<ChainSpan[]>;
  /** The lines of those receipts that are still there, oldest first. They are all in memory at once. */
  lines(span: ChainSpan): Promise<string[]>;
}

/** A shared store's copy of every replica's receipt chain. Each commit adds to it. */
export interface ReceiptArchive extends ReceiptRanges {
  chains(): Promise<string[]>;
  /** The text of each batch that ends after `afterSeq`, oldest first. */
  batches(chain: string, afterSeq?: number): AsyncIterable<string>;
  /** Registers the chain that this replica writes, and returns where its copy ends. */
  open(chain: string): Promise<ChainEnd>;
  /** Whether the copy is known to lack receipts of this replica, which it may be given. */
  readonly needsUpload: boolean;
  /** Throws if the copy lacks receipts of this replica because of a loss that no operator has accepted. */
  requireNoLoss(): Promise<void>;
  /** Replaces the copy with an empty one that continues after `afterSeq`. */
  restart(chain: string, afterSeq: number): Promise<void>;
  /** Throws unless the batch comes next in the copy. */
  append(batch: SealedBatch): Promise<void>;
  prune(chain: string, throughSeq: number): Promise<void>;
  /** Deletes pruned receipts, and the oldest chains of stopped replicas once newer ones fill `capBytes`. */
  cleanUp(capBytes: number): Promise<void>;
}
