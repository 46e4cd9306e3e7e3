import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { stranger } from '../support/actors.js';
import { query } from '../support/postgres.js';
import { postgresForFile, threeReplicas, verifyReceipts } from '../support/replicas.js';

const postgres = postgresForFile();
const onEach = (rigs, times: number, act) =>
  Promise.all<any[]>(rigs.flatMap((rig) => Array.from({ length: times }, () => act(rig))));

test('holds are made and approved while another replica is in the middle of its own', async () => {
  const url = await postgres().newDatabase();
  const [rig] = await threeReplicas(url);
  const other = new pg.Client(url);
  await other.connect();
  onTestFinished(() => other.end());
  await other.query(`BEGIN; SELECT pg_advisory_xact_lock_shared(${0x636f727465786774n.toString()})`);
  const { json } = await rig.push(stranger);
  expect((await rig.admin('POST', `/holds/${json.id}/approve`)).status).toBe(200);
});

test('a cap on holds is exact when three replicas fill it at once, and the totals stay true', async () => {
  const url = await postgres().newDatabase();
  const rigs = await threeReplicas(url, (config) => (config.limits.holds_per_actor = 25));
  const totals = () => query(url, 'SELECT pool, count::int FROM cortexgate.hold_usage WHERE count <> 0 ORDER BY pool');
  for (let round = 0; round < 4; round++) {
    const responses = await onEach(rigs, 20, (rig) => rig.push(stranger));
    const held = responses.filter(({ status }) => status === 202);
    expect([held.length, responses.filter(({ status }) => status === 429).length]).toEqual([25, 35]);
    expect((await totals()).map(({ count }) => count)).toEqual([25, 25]);
    const rejections = held.flatMap(({ json }) => rigs.map((rig) => rig.admin('POST', `/holds/${json.id}/reject`)));
    expect(new Set((await Promise.all(rejections)).map(({ status }) => status))).toEqual(new Set([200]));
    expect(await totals()).toEqual([]);
  }
  expect(rigs.flatMap((rig) => rig.receipts()).filter(({ step }) => step === 'rejected')).toHaveLength(100);
  expect(await verifyReceipts(rigs[0])).toMatchObject({ exit: 0 });
});

test('one Idempotency-Key sent to three replicas at once makes one hold', async () => {
  const rigs = await threeReplicas(await postgres().newDatabase());
  for (let key = 0; key < 10; key++) {
    const responses = await onEach(rigs, 3, (rig) => rig.push(stranger, {}, { 'idempotency-key': `key-${key}` }));
    expect(new Set(responses.map(({ status, json }) => `${status} ${json.id}`)).size).toBe(1);
  }
  expect((await rigs[0].admin('GET', '/holds')).json.holds).toHaveLength(10);
});
