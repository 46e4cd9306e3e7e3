import { codeOf } from '../../core/input-error.js';
import type { Name } from '../../core/names.js';
import type { SealedBatch } from '../archive.js';
import { Conflict } from '../commit.js';
import type { Sql } from '../database.js';
import { type HeldRequest, type Hold, type HoldTotals, repeatKeyColumn } from '../hold.js';
import { SqlReader } from '../sql-reader.js';
import { addToUsage, type UsageChange } from '../sql-transaction.js';
import { failUnless, type FinalStatements, withValues } from './final-statements.js';
import { TRANSACTION_LOCK } from './postgres-database.js';
import { PostgresTransaction } from './postgres-transaction.js';

/** The SQLSTATE with which a commit fails if other replicas have meanwhile taken the room that its holds need. */
export const CAP_PASSED = 'CG001';
const LOCK_NOT_AVAILABLE = '55P03';

async function tryLock(sql: Sql, key: string, parameters: string[] = []): Promise<boolean> {
  const [row] = await sql.rows<{ locked: boolean }>(`SELECT pg_try_advisory_xact_lock(${key}) AS locked`, parameters);
  return row?.locked === true;
}

/** Takes the exclusive lock before the first statement, without waiting. Throws a `Conflict` if another transaction is running. */
function withExclusiveLock(sql: Sql): Sql & { isExclusive: boolean } {
  const guarded = {
    isExclusive: false,
    async rows<Row>(...statement: Parameters<Sql['rows']>): Promise<Row[]> {
      guarded.isExclusive ||= await tryLock(sql, String(TRANSACTION_LOCK));
      if (!guarded.isExclusive) throw new Conflict('exclusive');
      return sql.rows<Row>(...statement);
    },
    run: async (...statement: Parameters<Sql['run']>): Promise<void> => {
      await guarded.rows(...statement);
    },
  };
  return guarded;
}

/**
 * A transaction that runs beside those of other replicas. It locks each hold and repeat key that it reads, and never waits
 * for one, so two cannot deadlock. The totals that all holds share are changed and checked only as it commits. Any
 * statement that is not written here needs the exclusive lock.
 */
export class SharedTransaction extends PostgresTransaction {
  /** What this transaction adds to the totals when it commits. */
  private readonly counted: UsageChange[] = [];
  private readonly guard: { isExclusive: boolean };

  constructor(sql: Sql, storeReceipts: (batch: SealedBatch) => Promise<void>) {
    const guarded = withExclusiveLock(sql);
    super(guarded, storeReceipts, sql);
    this.guard = guarded;
  }

  override async savepoint<T>(work: () => Promise<T>): Promise<T> {
    const [{ length }, { isExclusive }] = [this.counted, this.guard];
    try {
      return await super.savepoint(work);
    } catch (error) {
      this.counted.length = length;
      // A rollback also releases the locks that were taken after its savepoint.
      this.guard.isExclusive = isExclusive;
      throw error;
    }
  }

  override hold(id: string): Promise<Hold | undefined> {
    return this.lockHold('id = ?', id);
  }

  override async holdByRepeatKey(actor: Name, repeatKey: string): Promise<Hold | undefined> {
    const column = repeatKeyColumn(actor, repeatKey);
    if (!(await tryLock(this.holdSql, 'hashtextextended(?, 0)', [column]))) throw new Conflict('shared');
    return this.lockHold('repeat_key = ?', column);
  }

  override heldRequest(id: string): Promise<HeldRequest | undefined> {
    return new SqlReader(this.holdSql).heldRequest(id);
  }

  override async holdUsage(actor?: Name): ReturnType<SqlReader['holdUsage']> {
    const stored = await new SqlReader(this.holdSql).holdUsage(actor);
    return {
      related: this.withCounted('related', stored.related),
      strangers: this.withCounted('strangers', stored.strangers),
      actor: this.withCounted(actor ?? '', stored.actor),
    };
  }

  /** Every transaction locks both pools first, so the totals that it checks cannot change before it has committed. */
  finalStatements(): FinalStatements {
    if (this.counted.length === 0) return [];
    const pools = new Set(['related', 'strangers', ...this.counted.map(({ hold }) => hold.actor.name)]);
    const conditions = this.counted.flatMap(({ hold, caps = [] }) =>
      caps.map(({ of, measure, limit }) =>
        withValues(`(SELECT sum(${measure}) FROM hold_usage WHERE pool IN (${of.map(() => '?').join()})) <= ?`, [
          ...of.map((pool) => (pool === 'actor' ? hold.actor.name : pool)),
          limit,
        ]),
      ),
    );
    return [
      withValues(...addToUsage([...pools].map((pool) => [pool, this.withCounted(pool, { count: 0, bytes: 0 })]))),
      ...(conditions.length > 0
        ? [failUnless([...new Set(conditions)].join(' AND '), 'a cap on holds is passed', CAP_PASSED)]
        : []),
    ];
  }

  protected override countUsage(change: UsageChange): Promise<void> {
    this.counted.push(change);
    return Promise.resolve();
  }

  private withCounted(pool: string, stored: HoldTotals): HoldTotals {
    return this.counted
      .filter(({ hold }) => hold.pool === pool || hold.actor.name === pool)
      .reduce(
        ({ count, bytes }, { hold, sign }) => ({ count: count + sign, bytes: bytes + sign * hold.bytes }),
        stored,
      );
  }

  private async lockHold(condition: string, value: string): Promise<Hold | undefined> {
    const statement = `SELECT data FROM holds WHERE ${condition} ORDER BY id DESC LIMIT 1 FOR UPDATE NOWAIT`;
    const [row] = await this.holdSql.rows<{ data: string }>(statement, [value]).catch((error: unknown) => {
      throw codeOf(error) === LOCK_NOT_AVAILABLE ? new Conflict('shared') : error;
    });
    return row && (JSON.parse(row.data) as Hold);
  }
}
