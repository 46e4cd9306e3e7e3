import { join } from 'node:path';
import { InputError, messageOf } from '../../core/input-error.js';
import type { ReplayKey } from '../../proof/prove.js';
import type { SealedBatch } from '../archive.js';
import type { Denial, GroupTransaction, Usage, UsageBatch } from '../commit.js';
import type { Sql } from '../database.js';
import { type FileSizes, type Loss, shrunkFiles } from '../loss.js';
import { migrate } from '../migrations.js';
import { conditionOf, type Preconditions } from '../preconditions.js';
import type { Collection } from '../records.js';
import { SqlStore } from '../sql-store.js';
import { RAISE_REVISION, readRevision, SqlTransaction } from '../sql-transaction.js';
import { databaseFile, proofsFolder } from '../state-folder.js';
import type { Store } from '../store.js';
import { BudgetWriter, CHARGED_RECEIPTS, KEEP_RECEIPTS } from './budget-writer.js';
import { CountedDatabase } from './counted-database.js';
import { ProofLog } from './proof-log.js';
import { Quotas } from './quotas.js';
import { SqliteDatabase } from './sqlite-database.js';

const LAST_RECEIPTS = 'last_receipts';
const PROOF_CHECKPOINT: Collection<FileSizes> = { kind: 'proof_checkpoint', id: () => '', subject: () => '' };

class SqliteStore extends SqlStore implements Store {
  readonly takesCharges = true;

  constructor(
    private readonly stateFolder: string,
    protected override readonly database: CountedDatabase,
    revision: number,
    private readonly proofs: ProofLog,
    private readonly quotas: Quotas,
    private readonly budgets: BudgetWriter,
  ) {
    super(database, revision);
  }

  override async get<T>(collection: Collection<T>, id: string): Promise<T | undefined> {
    return this.budgets.remembered(collection, id) ?? super.get(collection, id);
  }

  async transaction<T>(work: (transaction: GroupTransaction) => Promise<T>): Promise<T> {
    try {
      const { result, subjects, revision } = await this.database.transaction(async (sql) => {
        const done = await new SqlTransaction(sql, (batch) => this.storeReceipts(sql, batch)).run(work);
        if (done.subjects.length === 0) return { ...done, revision: undefined };
        for (const statement of RAISE_REVISION) await sql.run(statement);
        return { ...done, revision: await readRevision(sql) };
      });
      if (revision !== undefined) this.advanceTo({ since: revision - 1, revision, subjects });
      return result;
    } finally {
      this.budgets.forget();
    }
  }

  async spend(batch: UsageBatch): Promise<(Denial | undefined)[]> {
    const { usages, capacity } = batch;
    const unmet = new Set<Usage>();
    for (const usage of usages) if (usage.preconditions && !(await this.areMet(usage.preconditions))) unmet.add(usage);

    const now = Date.now();
    const spent: ReplayKey[] = [];
    const spend = (key: ReplayKey): Denial | undefined => {
      const cause = this.proofs.memory.spend(key, capacity);
      if (cause) return { cause };
      spent.push(key);
      return undefined;
    };
    const denials = usages.map((usage): Denial | undefined => {
      const { challenge, proof, quotas } = usage;
      if (unmet.has(usage)) return { cause: 'precondition_failed' };
      if (challenge && spend(challenge)) return { cause: 'challenge_used' };
      return (proof && spend(proof)) ?? (quotas && this.quotas.take(quotas, now));
    });
    this.proofs.append(spent);
    await this.budgets.chargeAndSeal(batch, denials);
    return denials;
  }

  async lastReceipts(of: 'change' | 'charge' = 'change'): Promise<string | undefined> {
    const kind = of === 'change' ? LAST_RECEIPTS : CHARGED_RECEIPTS;
    const statement = 'SELECT data FROM records WHERE kind = ?';
    return (await this.database.rows<{ data: string }>(statement, [kind]))[0]?.data;
  }

  sync(): Promise<void> {
    return this.proofs.sync();
  }

  async losses(): Promise<Loss[]> {
    const losses: Loss[] = [];
    const { missingCommits } = this.database;
    if (missingCommits > 0)
      losses.push({ part: 'store', cause: `the store ${databaseFile(this.stateFolder)} lacks its latest changes` });
    const folder = proofsFolder(this.stateFolder);
    const shrunk = shrunkFiles(folder, (await this.get(PROOF_CHECKPOINT, '')) ?? {});
    // An older store names files that have rightly been deleted since.
    if (shrunk.length > 0 && missingCommits === 0)
      losses.push({ part: 'proofs', cause: `the record of used proofs in ${folder} is missing or cut short` });
    return losses;
  }

  async acceptLoss(refuseBefore: number): Promise<void> {
    await this.proofs.forgetBefore(refuseBefore);
    await this.saveProofCheckpoint();
    await this.database.acceptLoss();
  }

  async saveProofCheckpoint(): Promise<void> {
    await this.saveProofSizes(await this.proofs.checkpoint());
  }

  announce(): Promise<void> {
    return Promise.resolve();
  }

  replicasAgree(): Promise<boolean> {
    return Promise.resolve(true);
  }

  override async cleanUp(now: number, finishedHoldsKept: number): Promise<void> {
    await this.proofs.cleanUp(now, (sizes) => this.saveProofSizes(sizes));
    await this.database.transaction((sql) => this.quotas.save(sql, now));
    await super.cleanUp(now, finishedHoldsKept);
  }

  override async close(): Promise<void> {
    try {
      await this.proofs.close();
      await this.database.transaction((sql) => this.quotas.save(sql, Date.now()));
    } finally {
      await super.close();
    }
  }

  /** One batch is enough, because the committer syncs the receipts file before it stores the next. */
  private storeReceipts(sql: Sql, { text }: SealedBatch): Promise<void> {
    return sql.run(KEEP_RECEIPTS, [LAST_RECEIPTS, text]);
  }

  private async saveProofSizes(sizes: FileSizes): Promise<void> {
    if (JSON.stringify(sizes) === JSON.stringify(await this.get(PROOF_CHECKPOINT, ''))) return;
    await this.transaction((transaction) => transaction.put(PROOF_CHECKPOINT, sizes));
  }

  /** A failed read counts as unmet, so only that request is retried and the rest of its batch goes on. */
  private async areMet(preconditions: Preconditions): Promise<boolean> {
    const [condition, parameters] = conditionOf(preconditions, 'data');
    return (await this.database.rows(`SELECT 1 WHERE ${condition}`, parameters).catch(() => [])).length > 0;
  }
}

/** The embedded store. The caller must hold the lock on `stateFolder`. */
export async function openSqliteStore(stateFolder: string): Promise<Store> {
  try {
    const sqlite = new SqliteDatabase(databaseFile(stateFolder));
    await migrate(sqlite, { key: 'TEXT', bytes: 'BLOB' });
    const database = await CountedDatabase.open(sqlite, join(stateFolder, 'commits'));
    const proofs = new ProofLog(proofsFolder(stateFolder));
    // Its commits are not counted: they are not synced, so the loss of power could leave the count ahead of them.
    const budgets = new BudgetWriter(sqlite);
    const [revision, quotas] = [await readRevision(database), await Quotas.load(database)];
    return new SqliteStore(stateFolder, database, revision, proofs, quotas, budgets);
  } catch (error) {
    throw new InputError(`cannot open the store in ${stateFolder}: ${messageOf(error)}`);
  }
}
