import type { Collection } from '../records.js';
import { SqlTransaction } from '../sql-transaction.js';

export class PostgresTransaction extends SqlTransaction {
  /** The lock is an advisory one, because a row that does not exist cannot be locked. */
  override async getForUpdate<T>(collection: Collection<T>, id: string): Promise<T | undefined> {
    await this.sql.run('SELECT pg_advisory_xact_lock(hashtextextended(?, 0))', [`${collection.kind} ${id}`]);
    return this.get(collection, id);
  }
}
