import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Snapshot } from '../config/snapshot.js';
import { asRefusal } from '../core/refusal.js';
import type { Charge, Denial, SealedBatch, Store } from '../store/store.js';
import type { Chain } from './chain.js';
import { type ReceiptFields, receiptId } from './receipt.js';
import { reconcile } from './reconcile.js';

const LARGEST_BATCH = 512;
const LONGEST_QUEUE = 20_000;
const MOST_OWED = 10_000;

/** Either the charge was met and its receipts are written, and this is the first one's id; or it was denied and has none. */
export type Settled = { receipt?: string; denial?: undefined } | { denial: Denial };

interface Entry {
  charge: Charge;
  receipts: readonly ReceiptFields[];
  durable: boolean;
  resolve(settled: Settled): void;
  reject(error: unknown): void;
}

/** Called from a microtask, it resolves once there is no other. */
function afterMicrotasks(): Promise<void> {
  return new Promise((resolve) => {
    process.nextTick(resolve);
  });
}

/**
 * Spends proofs and writes receipts. Requests that arrive together share one step in the store, one signature and one write.
 * Every promise here rejects, with `unavailable`, unless what it was given is safe from `kill -9`.
 */
export class Committer extends EventEmitter<{
  failed: [error: unknown];
  written: [fields: ReceiptFields, id: string];
}> {
  /** From a failed write until the next good one. */
  private failing = false;
  /** Whether a shared store's copy of the chain is known to end where the local one does. */
  private inStep: boolean;
  private readonly queue: Entry[] = [];
  /** Receipts of what has taken effect, which could not be written at the time. */
  private readonly owed: { fields: ReceiptFields; snapshot: Snapshot }[] = [];
  private flushing: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    readonly chain: Chain,
    private readonly config: { readonly current: Snapshot },
  ) {
    super();
    this.inStep = !store.archive;
  }

  get healthy(): boolean {
    return this.inStep && !this.failing;
  }

  /** Becomes healthy without waiting for a request, if it can. */
  async recover(): Promise<void> {
    if (this.failing) await this.record({ event: 'chain', step: 'resumed' });
    else if (!this.inStep) await this.settle(this.config.current, {});
    await this.writeOwed();
  }

  /** `snapshot` is the config that the decision was made under, whose audit mode the posture asserts. */
  settle(snapshot: Snapshot, charge: Charge, receipts: readonly ReceiptFields[] = []): Promise<Settled> {
    return new Promise((resolve, reject) => {
      if (this.queue.length >= LONGEST_QUEUE) throw asRefusal(new Error('too many receipts are waiting to be written'));
      for (const fields of receipts) fields.policy = snapshot.hash;
      this.queue.push({ charge, receipts, durable: snapshot.settings.audit === 'durable', resolve, reject });
      this.flushing ??= this.flush();
    });
  }

  /** Writes a receipt that spends nothing, and gives its id. */
  record(fields: ReceiptFields, snapshot: Snapshot = this.config.current): Promise<string> {
    // A change of evidence is always recorded after it was made.
    return fields.event === 'evidence' ? this.recordDone(fields, snapshot) : this.recordNow(fields, snapshot);
  }

  /** As `record`, for what has taken effect already: after a rejection the receipt is still written, once it can be. */
  async recordDone(fields: ReceiptFields, snapshot: Snapshot = this.config.current): Promise<string> {
    const happenedAt = new Date().toISOString();
    try {
      return await this.recordNow(fields, snapshot);
    } catch (error) {
      const late = { ...fields, detail: { ...fields.detail, happened_at: happenedAt } };
      if (this.owed.length < MOST_OWED) this.owed.push({ fields: late, snapshot });
      throw error;
    }
  }

  async close(): Promise<void> {
    try {
      await this.flushing;
      await this.writeOwed();
    } finally {
      await this.flushing;
      await this.chain.close();
    }
  }

  private async recordNow(fields: ReceiptFields, snapshot: Snapshot): Promise<string> {
    const settled = await this.settle(snapshot, {}, [fields]);
    if (settled.denial || settled.receipt === undefined) throw asRefusal(new Error('a receipt was not written'));
    return settled.receipt;
  }

  private async writeOwed(): Promise<void> {
    const owed = this.owed.splice(0);
    const results = await Promise.allSettled(owed.map(({ fields, snapshot }) => this.recordNow(fields, snapshot)));
    this.owed.unshift(...owed.filter((_entry, index) => results[index]?.status === 'rejected'));
  }

  private async flush(): Promise<void> {
    // A group that was decided together goes on while it is in the processor's cache. A lone entry waits a turn for company.
    await afterMicrotasks();
    if (this.queue.length === 1) await nextTurn();
    do {
      const entries = this.queue.splice(0, LARGEST_BATCH);
      try {
        await this.write(entries);
      } catch (error) {
        this.failing = true;
        this.inStep = !this.store.archive;
        for (const entry of entries) entry.reject(asRefusal(error));
        this.emit('failed', error);
      }
      if (this.queue.length > 0) await nextTurn();
    } while (this.queue.length > 0);
    this.flushing = undefined;
  }

  private async write(entries: Entry[]): Promise<void> {
    const { chain, store } = this;
    if (!this.inStep && store.archive) await reconcile(chain, store.archive);
    this.inStep = true;
    const { limits } = this.config.current.config;
    const surplus = chain.surplusThrough(limits.receipt_bytes);
    // The chain records its own pruning, so that a start which is missing for another reason does not verify.
    const upkeep: ReceiptFields[] =
      surplus === undefined ? [] : [{ event: 'chain', step: 'pruned', detail: { through: surplus } }];

    let batch: SealedBatch | undefined;
    const denials = await store.settle({
      charges: entries.map(({ charge }) => charge),
      capacity: limits.proofs,
      seal: (denied) => {
        const met: ReceiptFields[] = [];
        entries.forEach(({ receipts }, index) => {
          if (!denied[index]) met.push(...receipts);
        });
        return (batch = chain.seal(met.concat(upkeep)));
      },
    });
    let seq = chain.seq;
    if (batch) chain.append(batch);
    if (entries.some(({ durable }) => durable)) await Promise.all([store.sync(), chain.sync()]);
    if (batch) this.failing = false;

    entries.forEach((entry, index) => {
      const denial = denials[index];
      const receipt = entry.receipts.length > 0 ? receiptId(chain.id, seq + 1) : undefined;
      entry.resolve(denial ? { denial } : { receipt });
      if (!denial) for (const fields of entry.receipts) this.emit('written', fields, receiptId(chain.id, ++seq));
    });
    if (surplus !== undefined) {
      await chain.sync();
      await store.archive?.prune(chain.id, surplus);
      await chain.prune(surplus);
    }
    chain.rotate(limits.receipt_bytes)?.catch((error: unknown) => this.emit('failed', error));
  }
}
