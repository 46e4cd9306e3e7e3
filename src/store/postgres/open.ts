import { causeOf, codeOf, InputError } from '../../core/input-error.js';
import { printable } from '../../core/text.js';
import type { ReceiptArchive } from '../archive.js';
import type { Database } from '../database.js';
import { readRevision } from '../sql-transaction.js';
import type { Store } from '../store.js';
import { locateStore } from './locate.js';
import { PostgresArchive } from './postgres-archive.js';
import { PostgresDatabase } from './postgres-database.js';
import { PostgresStore } from './postgres-store.js';
import { migratePostgres } from './schema.js';
import { redactUrl } from './url.js';

const UNDEFINED_TABLE = '42P01';

/** A database serves one agent. Any replica delivers any hold, so a shared one would send requests to the wrong agent. */
function reserveFor(agent: string, database: Database): Promise<void> {
  return database.transaction(async (sql) => {
    const [owner] = await sql.rows<{ name: string }>('SELECT name FROM agent');
    if (!owner) await sql.run('INSERT INTO agent (name) VALUES (?)', [agent]);
    else if (owner.name !== agent)
      throw new InputError(`it belongs to the gateways of ${owner.name}. Give ${agent} a database of its own`);
  });
}

/** Brings the database up to date, and joins the replicas that guard `agent`. */
export async function openPostgresStore(url: string, agent: string): Promise<Store> {
  const location = redactUrl(url);
  let database: PostgresDatabase | undefined;
  let store: PostgresStore | undefined;
  try {
    const target = await locateStore(url);
    database = new PostgresDatabase(target);
    await migratePostgres(database, target.namespace);
    await reserveFor(agent, database);
    store = new PostgresStore(target, database, await readRevision(database));
    await store.start();
    return store;
  } catch (error) {
    await (store ?? database)?.close();
    throw new InputError(`cannot open the store at ${location}: ${printable(causeOf(error))}`);
  }
}

/** For reading receipts. It writes nothing, so a role that may only select from `chains` and `receipts` will do. */
export async function withArchive<Result>(
  url: string,
  use: (archive: Pick<ReceiptArchive, 'chains' | 'batches' | 'spans' | 'lines'>, location: string) => Promise<Result>,
): Promise<Result> {
  const location = redactUrl(url);
  let database: PostgresDatabase | undefined;
  try {
    database = new PostgresDatabase(await locateStore(url));
    return await use(new PostgresArchive(database), location);
  } catch (error) {
    const cause =
      codeOf(error) === UNDEFINED_TABLE
        ? "no gateway has used it yet, or the role may not use the store's schema"
        : printable(causeOf(error));
    throw new InputError(`cannot read the receipts at ${location}: ${cause}`);
  } finally {
    await database?.close();
  }
}
