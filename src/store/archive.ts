/** Consecutive receipts under one signature, as the lines that are written. */
export interface SealedBatch {
  chain: string;
  firstSeq: number;
  lastSeq: number;
  head: string;
  text: string;
}

export interface ChainTip {
  seq: number;
  /** Null while the copy holds no receipt. */
  head: string | null;
}

/** A shared store's copy of every replica's receipt chain. Each commit adds to it. */
export interface ReceiptArchive {
  chains(): Promise<string[]>;
  /** The text of each batch that ends after `afterSeq`, oldest first. */
  batches(chain: string, afterSeq?: number): AsyncIterable<string>;
  /** Makes this the chain that this replica writes, and says where the copy ends. */
  open(chain: string): Promise<ChainTip>;
  /** Gives up the copy, for an empty one that goes on after `afterSeq`. */
  restart(chain: string, afterSeq: number): Promise<void>;
  /** Throws unless the batch comes next in the copy. */
  append(batch: SealedBatch): Promise<void>;
  prune(chain: string, throughSeq: number): Promise<void>;
  /** Frees what was pruned, and drops the chain of a replica that is gone once newer such chains fill `capBytes`. */
  cleanUp(capBytes: number): Promise<void>;
}
