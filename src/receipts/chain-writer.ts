import { Mutex } from '../core/mutex.js';
import {
  type CommitStore,
  Conflict,
  type Denial,
  type GroupTransaction,
  type Locking,
  type Usage,
} from '../store/commit.js';
import type { Chain, NewBatch } from './chain.js';
import type { ReceiptFields } from './receipt.js';
import { reconcile } from './reconcile.js';

export interface UsageWithReceipts {
  usage: Usage;
  receipts: readonly ReceiptFields[];
  /** Sync to disk before returning. */
  durable: boolean;
}

/** `firstSeq` is the number of the first receipt. It is absent, and `error` says why, if the receipts were not written. */
interface SpendResult {
  denials: (Denial | undefined)[];
  firstSeq?: number;
  error?: unknown;
}

/** Adds receipts to the chain one batch at a time: first in the store, with what they record, and then in the file. */
export class ChainWriter {
  /** True from a failed write until the next good one. */
  failing = false;
  /** Whether the file is known to have every receipt that the store has. */
  private reconciled = false;
  private readonly lock = new Mutex();

  constructor(
    private readonly store: CommitStore,
    private readonly chain: Chain,
    private readonly limits: () => { proofs: number; receipt_bytes: number },
    private readonly onFailure: (error: unknown) => void,
    private readonly onAppended: (batch: NewBatch) => void,
  ) {}

  get healthy(): boolean {
    return this.isReconciled && !this.failing;
  }

  /** Spends each usage, and writes the receipts of those that are allowed. It never throws. */
  async spend(entries: readonly UsageWithReceipts[]): Promise<SpendResult> {
    const { chain, store } = this;
    const release = await this.lock.acquire();
    let denials: SpendResult['denials'] = [];
    try {
      // Proofs are spent even while no receipt can be written, so that a revocation cannot be replayed meanwhile.
      const failure = this.isReconciled
        ? undefined
        : await reconcile(chain, store).catch((error: unknown) => ({ error }));
      this.reconciled = !failure;
      const firstSeq = chain.seq + 1;
      const through = chain.pruneThrough(this.limits().receipt_bytes);
      // The chain records its own pruning, so that a start which is missing for another reason does not verify.
      const pruning: ReceiptFields[] = through ? [{ event: 'chain', step: 'pruned', detail: { through } }] : [];
      const durable = entries.some((entry) => entry.durable);
      let batch: NewBatch | undefined;
      denials = await store.spend({
        usages: entries.map(({ usage }) => (failure ? { ...usage, charges: undefined } : usage)),
        capacity: this.limits().proofs,
        durable,
        seal(denied) {
          const allowed = entries.flatMap(({ receipts }, at) => (denied[at] ? [] : receipts));
          return (batch = failure ? undefined : chain.seal([...allowed, ...pruning]));
        },
      });
      if (failure) throw failure.error;
      if (batch) this.append(batch);
      if (durable) await Promise.all([store.sync(), chain.sync()]);
      if (through) await this.prune(through).catch(this.onFailure);
      return { denials, firstSeq };
    } catch (error) {
      this.fail(error);
      return { denials, error };
    } finally {
      release();
    }
  }

  /**
   * Runs `work` in a transaction, stores the receipts that it returns in the same one, and returns the first one's number.
   * With a shared store the chain is locked only at the end, so that `spend` never waits while another replica has the database's lock.
   */
  async transact(locking: Locking, work: (transaction: GroupTransaction) => Promise<ReceiptFields[]>): Promise<number> {
    const locked: { release?: () => void; isWriting?: true; batch?: NewBatch } = {};
    if (this.store.takesCharges) locked.release = await this.lock.acquire();
    try {
      await this.store.transaction(async (transaction) => {
        const receipts = await work(transaction);
        if (receipts.length === 0) return;
        // Check before taking the lock too: `reconcile` holds it while it waits for a transaction, which would deadlock.
        this.requireHealthy();
        locked.release ??= await this.lock.acquire();
        this.requireHealthy();
        locked.isWriting = true;
        // The embedded store keeps only its last batch, so everything before that must be safe in the file.
        if (!this.store.archive) await this.chain.sync();
        locked.batch = this.chain.seal(receipts);
        if (locked.batch) await transaction.storeReceipts(locked.batch);
      }, locking);
      if (locked.batch) this.appendAfterCommit(locked.batch);
      return locked.batch?.firstSeq ?? 0;
    } catch (error) {
      // The file could not be synced, or a commit whose result is unknown may have stored the batch.
      if (locked.isWriting && !(error instanceof Conflict)) this.fail(error);
      throw error;
    } finally {
      locked.release?.();
    }
  }

  requireHealthy(): void {
    if (!this.healthy) throw new Error('receipts cannot be written');
  }

  private get isReconciled(): boolean {
    return this.reconciled && !this.store.archive?.needsUpload;
  }

  /** The change has taken effect, so a failure here must not be reported as its own. `reconcile` appends it later. */
  private appendAfterCommit(batch: NewBatch): void {
    try {
      this.append(batch);
    } catch (error) {
      this.fail(error);
    }
  }

  private append(batch: NewBatch): void {
    this.chain.append(batch);
    this.failing = false;
    this.onAppended(batch);
    this.chain.rotate(this.limits().receipt_bytes)?.catch(this.onFailure);
  }

  private async prune(throughSeq: number): Promise<void> {
    await this.chain.sync();
    await this.store.archive?.prune(this.chain.id, throughSeq);
    await this.chain.prune(throughSeq);
  }

  private fail(error: unknown): void {
    this.failing = true;
    this.reconciled = false;
    this.onFailure(error);
  }
}
