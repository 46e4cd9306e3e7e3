import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Snapshot } from '../config/snapshot.js';
import {
  type CommitStore,
  Conflict,
  type Denial,
  type Locking,
  type Transaction,
  type Usage,
} from '../store/commit.js';
import { BatchQueue, type Queued } from './batch-queue.js';
import { ChainWriter, type UsageWithReceipts } from './chain-writer.js';
import type { Chain, NewBatch } from './chain.js';
import { type ReceiptFields, receiptId } from './receipt.js';

const MAX_BATCH_SIZE = 512;
/** Waiting changes join a transaction for this long. Other replicas may be waiting for it. */
const GROUP_MILLISECONDS = 20;
const MAX_WAIT_MILLISECONDS = 10_000;
/** About as long as the transaction lasts that was in the way. */
const CONFLICT_PAUSE_MILLISECONDS = 25;

/**
 * What a change works with. It must wait for nothing but `transaction`, because other changes queue behind it.
 * A `shared` change may be run again, so it must leave its other effects to `afterCommit`.
 */
export interface ChangeContext {
  transaction: Transaction;
  /** Adds a receipt, which is stored if and only if the change is. */
  addReceipt: (receipt: ReceiptFields) => void;
  /** `callback` runs once the change is stored, and must not throw. */
  afterCommit: (callback: () => void) => void;
}

export type Commit = {
  /** The config that the receipts name, and whose audit mode applies. By default it is the one in force. */
  snapshot?: Snapshot;
  /** Spent first. If it is denied, nothing else is stored. */
  usage?: Usage;
} & (
  { receipts?: readonly ReceiptFields[] } | { change: (context: ChangeContext) => Promise<void>; locking?: Locking }
);

/** `receipts` are the ids of the receipts, in the order in which they were given. */
export type Committed = { denial: Denial } | { denial?: undefined; receipts: string[] };

interface Change {
  snapshot: Snapshot;
  run: (context: ChangeContext) => Promise<void>;
  deadline: number;
}

/**
 * Stores every decision and every change. A commit's changes and its receipts are stored together or not at all.
 * Commits that arrive together share one step in the store, one signature and one write.
 */
export class Committer extends EventEmitter<{
  failed: [error: unknown];
  appended: [batch: NewBatch];
  written: [fields: ReceiptFields, id: string];
}> {
  /** Whether a usage may have charges. If not, they must be added in a change. */
  readonly takesCharges: boolean;
  private readonly writer: ChainWriter;
  private readonly usages = new BatchQueue<UsageWithReceipts, Committed>((waiting) => this.spendBatch(waiting));
  /** With a shared store each kind has its own queue, so that a revocation is not behind a change that waits for a lock. */
  private readonly changes: Record<Locking, BatchQueue<Change, Committed>>;

  constructor(
    store: CommitStore,
    readonly chain: Chain,
    private readonly config: { readonly current: Snapshot },
  ) {
    super();
    this.takesCharges = store.takesCharges === true;
    const queue = (locking: Locking): BatchQueue<Change, Committed> =>
      new BatchQueue((waiting) => this.changeBatch(locking, waiting));
    const exclusive = queue('exclusive');
    const [shared, none] = store.archive ? [queue('shared'), queue('none')] : [exclusive, exclusive];
    this.changes = { exclusive, shared, none };
    const onFailure = (error: unknown): void => void this.emit('failed', error);
    const onAppended = (batch: NewBatch): void => void this.emit('appended', batch);
    this.writer = new ChainWriter(store, chain, () => config.current.config.limits, onFailure, onAppended);
  }

  get healthy(): boolean {
    return this.writer.healthy;
  }

  /** Resolves once the commit is safe from `kill -9`. If it rejects, the proof may be spent all the same. */
  async commit(commit: Commit): Promise<Committed> {
    const { snapshot = this.config.current, usage } = commit;
    const durable = snapshot.settings.audit === 'durable';
    if (!('change' in commit)) {
      const receipts = (commit.receipts ?? []).map((fields) =>
        fields.policy ? fields : { ...fields, policy: snapshot.hash },
      );
      return usage || receipts.length > 0
        ? this.usages.add({ usage: usage ?? {}, receipts, durable })
        : { receipts: [] };
    }
    // Spending comes before the transaction, so that a replayed request cannot make the gateway open one.
    const spent = usage && (await this.usages.add({ usage, receipts: [], durable }));
    if (spent?.denial) return spent;
    const change = { snapshot, run: commit.change, deadline: performance.now() + MAX_WAIT_MILLISECONDS };
    for (let { locking = 'exclusive' } = commit; ;) {
      try {
        return await this.changes[locking].add(change);
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
        locking = error.retryAs;
        if (locking === 'shared') await sleep(CONFLICT_PAUSE_MILLISECONDS);
      }
    }
  }

  /** Commits a change, and returns its result. If `change` throws, nothing of it is stored. */
  async change<T>(change: (context: ChangeContext) => Promise<T>, locking?: Locking): Promise<T> {
    let result: T | undefined;
    await this.commit({ change: async (context) => void (result = await change(context)), locking });
    return result as T;
  }

  /** Reconciles the chain with the store and, after a failure, finds out whether receipts can be written again. */
  async recover(): Promise<void> {
    if (this.healthy) return;
    await this.commit({ usage: {}, receipts: this.writer.failing ? [{ event: 'chain', step: 'resumed' }] : [] });
  }

  async close(): Promise<void> {
    for (const queue of Object.values(this.changes)) await queue.idle();
    await this.usages.idle();
    await this.chain.close();
  }

  private async spendBatch(waiting: Queued<UsageWithReceipts, Committed>[]): Promise<void> {
    const batch = waiting.splice(0, MAX_BATCH_SIZE);
    const { denials, firstSeq, error } = await this.writer.spend(batch.map(({ item }) => item));
    let seq = firstSeq ?? 0;
    batch.forEach(({ item, resolve, reject }, index) => {
      const denial = denials[index];
      if (denial) resolve({ denial });
      else if (firstSeq === undefined) reject(error);
      else resolve({ receipts: item.receipts.map((each) => this.emitWritten(each, seq++)) });
    });
  }

  private async changeBatch(locking: Locking, waiting: Queued<Change, Committed>[]): Promise<void> {
    // If this fails, the changes that need no receipt still go through.
    await this.recover().catch(() => undefined);
    const group: { entry: Queued<Change, Committed>; receipts: ReceiptFields[]; callbacks: (() => void)[] }[] = [];
    const progress = { began: false };
    try {
      let seq = await this.writer.transact(locking, async (transaction) => {
        progress.began = true;
        const until = performance.now() + GROUP_MILLISECONDS;
        for (let entry = waiting.shift(); entry; entry = performance.now() < until ? waiting.shift() : undefined) {
          const { item } = entry;
          await transaction
            .savepoint(() => this.runChange(item, transaction))
            .then((done) => group.push({ entry, ...done }), entry.reject);
        }
        return group.flatMap(({ receipts }) => receipts);
      });
      for (const { entry, receipts, callbacks } of group) {
        entry.resolve({ receipts: receipts.map((each) => this.emitWritten(each, seq++)) });
        for (const callback of callbacks) callback();
      }
    } catch (error) {
      // Where the store could not even begin a transaction, those that wait would fare no better.
      for (const entry of progress.began ? group.map(({ entry }) => entry) : waiting.splice(0)) entry.reject(error);
    }
  }

  private async runChange(
    { snapshot, run, deadline }: Change,
    transaction: Transaction,
  ): Promise<{ receipts: ReceiptFields[]; callbacks: (() => void)[] }> {
    if (performance.now() > deadline) throw new Error('a change waited too long for its turn');
    const [receipts, callbacks] = [[] as ReceiptFields[], [] as (() => void)[]];
    await run({
      transaction,
      addReceipt: (fields) => receipts.push({ ...fields, policy: snapshot.hash }),
      afterCommit: (callback) => callbacks.push(callback),
    });
    if (receipts.length > 0) this.writer.requireHealthy();
    return { receipts, callbacks };
  }

  private emitWritten(fields: ReceiptFields, seq: number): string {
    const id = receiptId(this.chain.id, seq);
    this.emit('written', fields, id);
    return id;
  }
}
