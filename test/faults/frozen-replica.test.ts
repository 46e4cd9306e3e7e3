import { expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { DatabaseLink } from '../support/database-link.js';
import { query } from '../support/postgres.js';
import { postgresForFile, threeReplicas, verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';

const postgres = postgresForFile();

test.each<[string, string, (rig: Rig) => Promise<unknown>]>([
  ['a relation', 'relation_granted', (rig) => rig.admin('PUT', '/relations/worker', {})],
  ['a hold', '"decision":"hold"', (rig) => rig.push(stranger)],
])('a revocation does not wait for a replica that has frozen while it stores %s', async (_name, inReceipt, act) => {
  const url = await postgres().newDatabase();
  const link = await DatabaseLink.to(url);
  let replica = 0;
  const [frozen, second, third] = await threeReplicas(url, (config) => {
    if (replica++ === 0) config.store = link.url;
  }).then((rigs) => rigs.toSorted((one, other) => +(other.config.store !== url) - +(one.config.store !== url)) as any);
  const sessions = (condition) => query(url, `SELECT pid FROM pg_stat_activity WHERE ${condition}`);
  const frozenSessions = () => sessions("state = 'idle in transaction' AND query LIKE '%cortexgate_append%'");

  link.onSend = (chunk) =>
    chunk.includes('cortexgate_append') && chunk.includes(inReceipt) && frozen.child.kill('SIGSTOP');
  const unfinished = act(frozen).catch(() => undefined);
  await expect.poll(frozenSessions).toHaveLength(1);
  link.onSend = undefined;
  const blocked = second.admin('PUT', '/relations/stranger', {});
  await expect.poll(async () => (await sessions("wait_event = 'advisory'")).length).toBeGreaterThan(0);

  const revoked = await second.admin('POST', '/revoke', { agent: planner.name });
  expect(revoked.json).toMatchObject({ stored: true, receipted: true });
  await expect.poll(async () => (await third.push(planner)).json.code).toBe('bad_proof');
  // The server ends the frozen transaction after some seconds. It is still there, so nothing above has waited for it.
  expect(await frozenSessions()).toHaveLength(1);

  frozen.child.kill('SIGCONT');
  await unfinished;
  expect((await blocked).status).toBe(200);
  await expect.poll(async () => (await frozen.push(planner)).json.code).toBe('bad_proof');
  expect(await verifyReceipts(second)).toMatchObject({ exit: 0 });
});

test('a revocation is not lost to a lift of the same name that is under way', async () => {
  const url = await postgres().newDatabase();
  const rig = await Rig.start((config) => (config.store = url));
  const revoke = (reason) => rig.admin('POST', '/revoke', { agent: planner.name, reason });
  await revoke('first');
  // The lift pauses between reading the revocation and deleting it.
  await query(
    url,
    `CREATE FUNCTION public.pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
       IF current_query() LIKE 'DELETE FROM records WHERE kind%' THEN PERFORM pg_sleep(2); END IF; RETURN NULL; END $$;
     CREATE TRIGGER pause BEFORE DELETE ON cortexgate.records EXECUTE FUNCTION public.pause()`,
  );
  const lifted = rig.admin('DELETE', `/revocations/${planner.name}`, {});
  await expect.poll(() => query(url, "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'")).toHaveLength(1);

  expect((await revoke('second')).json).toMatchObject({ stored: true, receipted: true });
  expect((await lifted).status).toBe(200);
  expect((await rig.admin('GET', '/revocations')).json.revocations).toMatchObject([{ reason: 'second' }]);
});
