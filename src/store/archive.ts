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

/** A shared store's copy of every replica's receipt chain. Each commit adds to it. */
export interface ReceiptArchive {
  chains(): Promise<string[]>;
  /** The text of each batch that ends after `afterSeq`, oldest first. */
  batches(chain: string, afterSeq?: number): AsyncIterable<string>;
  /** Registers the chain that this replica writes, and returns where its copy ends. */
  open(chain: string): Promise<ChainEnd>;
  /** Replaces the copy with an empty one that continues after `afterSeq`. */
  restart(chain: string, afterSeq: number): Promise<void>;
  /** Throws unless the batch comes next in the copy. */
  append(batch: SealedBatch): Promise<void>;
  prune(chain: string, throughSeq: number): Promise<void>;
  /** Deletes pruned receipts, and the oldest chains of stopped replicas once newer ones fill `capBytes`. */
  cleanUp(capBytes: number): Promise<void>;
}
