import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliIn, expectOneLine, start } from '../cli/support.js';
import { acceptLoss, copyOfState, LOSS, replaceParts, sendWith, stateOf } from '../state/support.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { dump, query } from '../support/postgres.js';
import { isReady, postgresForFile, verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();
const OLD_DATABASE = new URL('../compatibility/fixtures/0.1.0/postgres/database.sql', import.meta.url);

const prepare = (store: string) => Rig.prepare((config) => (config.store = store));
const untilReady = (rig: Rig) => expect.poll(() => isReady(rig)).toBe(true);

async function startReady(rig: Rig) {
  await untilReady(await rig.start());
  return rig;
}

/** Sets the database back in one transaction, as a failover to a standby that lags does. */
const setBack = (url: string, sql: string) => query(url, `DROP SCHEMA cortexgate CASCADE; ${sql}`);

/** Loads a back-up into a new database, as the operations page says. */
async function load(folder: string) {
  const url = await postgres().newDatabase();
  const file = join(folder, 'database.sql');
  execFileSync('psql', [url, '--single-transaction', '--set', 'ON_ERROR_STOP=1', '--quiet', '--file', file]);
  return url;
}

test('when the database goes back, every running replica stops until an operator accepts the loss', async () => {
  const url = await postgres().newDatabase();
  const [busy, idle] = [await startReady(await prepare(url)), await startReady(await prepare(url))];
  await busy.push(planner);
  const older = await dump(url);
  const proof = planner.jis();
  expect((await sendWith(busy, proof)).status).toBe(200);
  await setBack(url, older);

  for (const rig of [busy, idle]) {
    await expect.poll(() => rig.logs.find(({ code }) => code === 'STATE_LOSS')?.msg).toMatch(LOSS);
    expect([(await sendWith(rig, proof)).status, await isReady(rig)]).toEqual([503, false]);
  }
  await expect((await prepare(url)).start()).rejects.toThrow('has 1 of the 2 receipts');

  expect(await acceptLoss(idle)).toMatchObject({ exit: 0, losses: [{ part: 'store' }] });
  for (const rig of [busy, idle]) {
    await untilReady(rig);
    expect([(await sendWith(rig, proof)).status, (await rig.push(planner)).status]).toEqual([401, 200]);
    await expect.poll(() => rig.receipts().filter(({ step }) => step === 'loss_accepted')).toHaveLength(1);
  }
  expect(await verifyReceipts(busy)).toMatchObject({ exit: 0, verified: true });

  // An acceptance covers no later loss.
  const accepted = await dump(url);
  await busy.push(planner);
  await setBack(url, accepted);
  await expect.poll(() => isReady(idle)).toBe(false);
});

test("a replica that only saw another's revocation notices that it was lost, and misses no later one", async () => {
  const url = await postgres().newDatabase();
  const [gone, witness] = [await startReady(await prepare(url)), await startReady(await prepare(url))];
  const older = await dump(url);
  await gone.admin('POST', '/revoke', { agent: stranger.name });
  await expect.poll(() => readFileSync(stateOf(witness, 'uses-shared-store'), 'utf8')).toContain('"revision":1');
  await Promise.all([gone.stop(), witness.stop()]);
  await setBack(url, older);
  await expect(witness.start()).rejects.toThrow('has 0 of the 1 changes of evidence');

  await acceptLoss(witness);
  await Promise.all([startReady(gone), startReady(witness)]);
  expect((await witness.push(planner)).status).toBe(200);
  await gone.admin('POST', '/revoke', { agent: planner.name });
  await expect.poll(async () => (await witness.push(planner)).status).toBe(401);
});

test('a database that was emptied is a loss', async () => {
  const url = await postgres().newDatabase();
  const rig = await startReady(await prepare(url));
  await rig.push(planner);
  await rig.stop();
  await setBack(url, '');
  for (let attempt = 0; attempt < 2; attempt += 1) await expect(rig.start()).rejects.toThrow(LOSS);
  await acceptLoss(rig);
  await startReady(rig);
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, chains: [{ firstSeq: 1 }] });
});

test('an older or empty state folder is no loss, and a missing key is', async () => {
  const rig = await startReady(await prepare(await postgres().newDatabase()));
  await rig.push(planner);
  await rig.stop();
  const older = copyOfState(rig);
  await startReady(rig);
  await rig.push(planner);
  await rig.stop();
  replaceParts(rig, /./, older);
  await startReady(rig);
  expect(rig.receipts()).toHaveLength(2);
  await rig.stop();

  replaceParts(rig, /key/);
  await expect(rig.start()).rejects.toThrow(/receipt key .* is missing/);
  expect(await acceptLoss(rig)).toMatchObject({ losses: [{ part: 'key' }] });
  await (await startReady(rig)).stop();
  rmSync(stateOf(rig), { recursive: true });
  await startReady(rig);
});

test('a chain that the clean-up deleted while its replica was stopped is no loss', async () => {
  const url = await postgres().newDatabase();
  const [stopped, running] = [await startReady(await prepare(url)), await startReady(await prepare(url))];
  await stopped.push(planner);
  await stopped.stop();
  await query(url, "UPDATE chains SET written_at = now() - interval '1 hour' WHERE seq > 0");
  await running.gateway!.services.store.archive!.cleanUp(0);
  expect(await query(url, 'SELECT FROM chains WHERE name IS NOT NULL AND seq > 0')).toEqual([]);
  // The date in a signed receipt cannot be moved back, so the deletion moves forward.
  await query(url, "UPDATE counters SET value = value + 3600000 WHERE name = 'chains_deleted_at'");
  await startReady(stopped);
  expect([(await stopped.push(planner)).status, (await running.push(planner)).status]).toEqual([200, 200]);
});

test('of two replicas with copies of one state folder only one starts, and the other names the cause', async () => {
  const url = await postgres().newDatabase();
  const [one, other] = [await startReady(await prepare(url)), await prepare(url)];
  await one.push(planner);
  cpSync(stateOf(one), stateOf(other), { recursive: true });
  expectOneLine(await cliIn(other.folder).run('serve'), /same receipt key: .* are copies of one/);
  expect((await one.push(planner)).status).toBe(200);
  await one.stop();

  const together = await Promise.allSettled([one.start(), other.start()]);
  const refused = together.filter((result) => result.status === 'rejected');
  expect(refused.map(({ reason }) => reason.message)).toEqual([expect.stringContaining('are copies of one')]);
});

test.each([
  ['a new database', ''],
  ['a database of version 0.1.0', readFileSync(OLD_DATABASE, 'utf8')],
])('the back-up of %s restores every table, and stops replicas until it is accepted', async (_name, sql) => {
  const url = await postgres().newDatabase();
  await query(url, sql);
  const [sender, revoked] = [new Actor('sender.aint'), new Actor('gone.aint')];
  const configure = (store: string) => (config) => {
    config.store = store;
    for (const { name, publicKey } of [sender, revoked]) config.actors[name] = { public_key: publicKey };
  };
  const rig = await startReady(await Rig.prepare(configure(url)));
  await query(url, "CREATE TABLE cortexgate.later AS SELECT 'kept' AS note");
  await rig.admin('POST', '/revoke', { agent: revoked.name });
  const { id } = (await rig.push(sender)).json;
  const { exit, folder } = await cliIn(rig.folder).json('backup copy');
  expect(exit).toBe(0);
  const usedLater = planner.jis();
  expect((await sendWith(rig, usedLater)).status).toBe(200);
  await rig.stop();

  const restored = await load(folder);
  expect(await query(restored, 'SELECT note FROM cortexgate.later')).toEqual([{ note: 'kept' }]);
  const fresh = await Rig.prepare(configure(restored));
  await expect(fresh.start()).rejects.toThrow('the database is a back-up of 20');
  expect(await acceptLoss(fresh)).toMatchObject({ exit: 0, losses: [{ part: 'backup' }] });
  rig.write(configure(restored));
  for (const replica of [await startReady(fresh), await startReady(rig)]) {
    expect(await replica.holdStatus(id)).toBe('held');
    expect([(await replica.push(revoked)).status, (await sendWith(replica, usedLater)).status]).toEqual([401, 401]);
    expect((await replica.push(planner)).status).toBe(200);
  }
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
});

test('a back-up that cannot be made says why', async () => {
  const rig = await prepare(await postgres().newDatabase());
  expectOneLine(await cliIn(rig.folder).run('backup copy'), /no gateway has used it yet/);
  await startReady(rig);
  expectOneLine(await start(rig.folder, ['backup', 'copy'], { PATH: rig.folder }).ended, /pg_dump is not on the path/);
});
