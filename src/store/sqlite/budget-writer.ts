import { LRUCache } from 'lru-cache';
import { BUDGET_USE, type BudgetUse, usesAfter } from '../budgets.js';
import type { Denial, UsageBatch } from '../commit.js';
import type { Collection, RecordReader } from '../records.js';
import { SqlTransaction } from '../sql-transaction.js';
import type { SqliteDatabase } from './sqlite-database.js';

const REMEMBERED_USES = 2000;
/** Unlike `put`, this touches no index. Writing fewer pages means fewer checkpoints, which stall every request. */
const UPDATE_DATA = 'UPDATE records SET data = ? WHERE kind = ? AND id = ?';
/** The kind of the record that has the receipts of the last batch with a charge. */
export const CHARGED_RECEIPTS = 'charged_receipts';
export const KEEP_RECEIPTS = `INSERT INTO records (kind, id, subject, data) VALUES (?, '', '', ?)
  ON CONFLICT (kind, id) DO UPDATE SET data = excluded.data`;

/**
 * Adds the charges of a batch of usages to their budgets, in one transaction that is as durable as their receipts.
 * It stores those receipts too, so that a crash before they reach their file cannot leave a charge without its receipt.
 * Only this process has the database, so what was written last is read from memory.
 */
export class BudgetWriter {
  private readonly written = new LRUCache<string, BudgetUse>({ max: REMEMBERED_USES });

  constructor(private readonly database: SqliteDatabase) {}

  remembered<T>(collection: Collection<T>, id: string): T | undefined {
    return collection.kind === BUDGET_USE.kind ? (this.written.get(id) as T | undefined) : undefined;
  }

  /** Must be called after any other transaction that may have changed a budget. */
  forget(): void {
    this.written.clear();
  }

  /** Charges the usages that have no denial yet, adds a denial for each that no longer fits, and seals the batch. */
  async chargeAndSeal(batch: UsageBatch, denials: (Denial | undefined)[]): Promise<void> {
    const { usages, durable = false } = batch;
    if (!usages.some(({ charges }, index) => charges && !denials[index])) {
      batch.seal(denials);
      return;
    }
    const changed = new Map<string, BudgetUse>();
    await this.database.transaction(
      async (sql) => {
        const transaction = new SqlTransaction(sql, () => Promise.reject(new Error('receipts go to their file')));
        const reader: Pick<RecordReader, 'get'> = {
          get: async <T>(collection: Collection<T>, id: string) =>
            (changed.get(id) as T | undefined) ?? this.remembered(collection, id) ?? transaction.get(collection, id),
        };
        for (const [index, { charges }] of usages.entries()) {
          const uses = charges && !denials[index] ? await usesAfter(reader, charges) : [];
          if (!uses) denials[index] = { cause: 'over_budget' };
          for (const [id, use] of uses ?? []) changed.set(id, use);
        }
        for (const [id, use] of changed) {
          if (this.hasOnlyNewData(id, use)) await sql.run(UPDATE_DATA, [JSON.stringify(use), BUDGET_USE.kind, id]);
          else await transaction.put(BUDGET_USE, use);
        }
        const sealed = batch.seal(denials);
        if (sealed) await sql.run(KEEP_RECEIPTS, [CHARGED_RECEIPTS, sealed.text]);
      },
      { synced: durable },
    );
    for (const [id, use] of changed) this.written.set(id, use);
  }

  /** Whether the record is stored, with the same time to be discarded. That time lies ahead, so it has not been deleted. */
  private hasOnlyNewData(id: string, use: BudgetUse): boolean {
    const stored = this.written.get(id);
    return (
      stored !== undefined &&
      stored.until > Date.now() &&
      BUDGET_USE.discardAt?.(stored) === BUDGET_USE.discardAt?.(use)
    );
  }
}
