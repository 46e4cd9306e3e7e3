import { LRUCache } from 'lru-cache';
import { BUDGET_USE, type BudgetUse, usesAfter } from '../budgets.js';
import type { Denial, UsageBatch } from '../commit.js';
import type { Collection, RecordReader } from '../records.js';
import { SqlTransaction } from '../sql-transaction.js';
import type { SqliteDatabase } from './sqlite-database.js';

const REMEMBERED_USES = 2000;

/**
 * Adds the charges of a batch of usages to their budgets, in one transaction that is as durable as their receipts.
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

  /** Charges the usages that have no denial yet, and adds a denial for each that no longer fits. */
  async charge({ usages, durable = false }: UsageBatch, denials: (Denial | undefined)[]): Promise<void> {
    if (!usages.some(({ charges }, index) => charges && !denials[index])) return;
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
          for (const use of uses ?? []) changed.set(BUDGET_USE.id(use), use);
        }
        for (const use of changed.values()) await transaction.put(BUDGET_USE, use);
      },
      { synced: durable },
    );
    for (const [id, use] of changed) this.written.set(id, use);
  }
}
