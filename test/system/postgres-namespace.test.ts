import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { locateStore } from '../../src/store/postgres/locate.js';
import { openPostgresStore, withArchive } from '../../src/store/postgres/open.js';
import { PostgresDatabase } from '../../src/store/postgres/postgres-database.js';
import { planner } from '../support/actors.js';
import { query } from '../support/postgres.js';
import { isReady, postgresForFile } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();
const OLD_DUMP = readFileSync(
  new URL('../compatibility/fixtures/0.1.0/postgres/database.sql', import.meta.url),
  'utf8',
);
let roles = 0;

/** A new database, and a role that is no superuser and has no schema of its name. */
async function newDatabase({ owns = true } = {}) {
  const [adminUrl, role] = [await postgres().newDatabase(), `app_${++roles}`];
  await query(
    adminUrl,
    `CREATE ROLE ${role} LOGIN PASSWORD '${postgres().password}'; GRANT ALL ON SCHEMA public TO ${role}`,
  );
  if (owns) await query(adminUrl, `ALTER DATABASE ${new URL(adminUrl).pathname.slice(1)} OWNER TO ${role}`);
  return { adminUrl, role, url: adminUrl.replace('cortexgate:', `${role}:`) };
}

const openAndClose = async (url: string, agent = 'worker.aint') => (await openPostgresStore(url, agent)).close();

async function tablesIn(url: string, schema: string) {
  const rows = await query(url, 'SELECT tablename FROM pg_tables WHERE schemaname = $1 ORDER BY 1', [schema]);
  return rows.map(({ tablename }) => tablename);
}

/** Runs a statement as a later migration would. */
async function migrateLater(url: string, statement: string) {
  const database = new PostgresDatabase(await locateStore(url));
  onTestFinished(() => database.close());
  await database.transaction((sql) => sql.run(statement));
}

test("another program's tables may have every name that the store uses, and are left alone", async () => {
  const model = await newDatabase();
  await openAndClose(model.url);
  const names = (await tablesIn(model.url, 'cortexgate')).filter((name) => name !== 'hold_usage');
  expect(names).toEqual(expect.arrayContaining(['counters', 'records', 'receipts', 'agent']));

  const { url } = await newDatabase();
  for (const name of names) await query(url, `CREATE TABLE ${name} (name TEXT PRIMARY KEY, value BIGINT)`);
  const rig = await Rig.start((config) => (config.store = url));
  await expect.poll(() => isReady(rig)).toBe(true);
  expect((await rig.push(planner)).status).toBe(200);
  expect(await withArchive(url, (archive) => archive.chains())).toHaveLength(1);
  expect(await tablesIn(url, 'public')).toEqual(names);
  for (const name of names) expect(await query(url, `TABLE public.${name}`), name).toEqual([]);
});

test.each([
  ['a new database', ''],
  ['a database of 0.1.0', OLD_DUMP],
])('in %s, a table that is added later cannot clash either', async (_name, dump) => {
  const { url } = await newDatabase();
  await query(url, `CREATE TABLE public.later (theirs INT); ${dump}`);
  const before = await tablesIn(url, 'public');
  await Promise.all([openAndClose(url), openAndClose(url), openAndClose(url)]);
  await migrateLater(url, 'CREATE TABLE later (ours INT)');
  await openAndClose(url);
  expect(await tablesIn(url, 'cortexgate')).toContain('later');
  expect(await tablesIn(url, 'public')).toEqual(before);
});

test('the tables of 0.1.0 stay where its replicas read and write them', async () => {
  const { url } = await newDatabase();
  await query(url, OLD_DUMP);
  const revision = async () =>
    Number((await query(url, "SELECT value FROM counters WHERE name = 'revision'"))[0].value);
  const before = await revision();
  const rig = await Rig.start((config) => (config.store = url));
  await expect.poll(() => isReady(rig)).toBe(true);
  expect((await rig.admin('POST', '/revoke', { agent: 'late.aint' })).status).toBe(200);
  expect(await query(url, "SELECT FROM records WHERE subject = 'late.aint'")).not.toEqual([]);
  expect(await revision()).toBeGreaterThan(before);
});

test('a role that may create no schema goes on in a database of 0.1.0', async () => {
  const { url, adminUrl, role } = await newDatabase({ owns: false });
  await query(url, OLD_DUMP);
  await openAndClose(url);
  expect(await tablesIn(url, 'cortexgate')).toEqual([]);
  await query(adminUrl, `CREATE SCHEMA cortexgate AUTHORIZATION ${role}`);
  await openAndClose(url);
  expect(await withArchive(url, (archive) => archive.chains())).toHaveLength(1);
});

test('in a new database, such a role is told which statement it needs', async () => {
  const { url, adminUrl } = await newDatabase({ owns: false });
  const message = String(await openAndClose(url).catch(String));
  await query(adminUrl, /run: (CREATE SCHEMA .*)/.exec(message)![1]!);
  await openAndClose(url);
  expect(await tablesIn(url, 'public')).toEqual([]);
});

test('agents with different search paths have separate stores', async () => {
  const { url } = await newDatabase();
  await query(url, 'CREATE SCHEMA "Team B"');
  const other = `${url}?options=${encodeURIComponent('-c search_path="Team\\ B"')}`;
  for (let round = 0; round < 2; round += 1) await Promise.all([openAndClose(url), openAndClose(other, 'other.aint')]);
  expect(await query(url, 'TABLE "cortexgate_Team B".agent')).toEqual([{ name: 'other.aint' }]);
});

test('a second store, made by going back to 0.1.0, is refused and never silently chosen', async () => {
  const { url } = await newDatabase();
  await openAndClose(url);
  await query(url, OLD_DUMP);
  await expect(openAndClose(url)).rejects.toThrow('two stores, in the schemas cortexgate and public');
});
