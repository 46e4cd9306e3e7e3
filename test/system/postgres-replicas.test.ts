import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { cliIn } from '../cli/support.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { DatabaseLink } from '../support/database-link.js';
import { query } from '../support/postgres.js';
import { isReady, postgresForFile, threeReplicas, verifyReceipts } from '../support/replicas.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const postgres = postgresForFile();
const start = async (edit?) => threeReplicas(await postgres().newDatabase(), edit);
const received = (rigs: Rig[]) => rigs.flatMap(({ agent }) => agent.received);
const deliveriesOf = (id, rigs: Rig[]) => received(rigs).filter(({ headers }) => headers['idempotency-key'] === id);
const statusesOf = async (rigs: Rig[], actor) =>
  (await Promise.all(rigs.map((rig) => rig.push(actor)))).map(({ status }) => status);
/** A change must reach every replica within 1 s. The margin is there because a timer may fire early. */
const waitOneSecond = () => sleep(1005);

test('a proof sent to three replicas at once is admitted once, and every chain verifies from the database', async () => {
  const rigs = await start();
  for (let round = 0; round < 50; round += 1) {
    const proof = planner.jis();
    const responses = await Promise.all(rigs.map((rig) => rig.send('POST', PUSH, proof, messageFrom(planner))));
    expect(responses.map(({ json }) => json.code ?? 'admitted').sort()).toEqual([
      'admitted',
      'replayed_proof',
      'replayed_proof',
    ]);
  }
  expect(received(rigs)).toHaveLength(50);
  expect(await statusesOf(rigs, planner)).toEqual([200, 200, 200]);

  const keys = rigs.map(({ logs }) => `--public-key=${logs.find(({ msg }) => msg === 'ready').receiptKey}`);
  const { exit, chains } = await verifyReceipts(rigs[0], ...keys);
  expect([exit, chains.length, chains.reduce((sum, { count }) => sum + count, 0)]).toEqual([0, 3, 53]);
  expect((await verifyReceipts(rigs[0], ...keys.slice(1))).problems).toHaveLength(1);
  expect((await verifyReceipts(rigs[0], ...keys, `--public-key=${planner.publicKey}`)).problems).toHaveLength(1);
  expect((await cliIn(rigs[1].folder).json('receipts list --limit 0')).receipts).toHaveLength(53);
});

test('a hold made on one replica is approved on another and delivered once, also when the first is killed', async () => {
  const rigs = await start();
  const [one, two, three] = rigs;
  const ids: string[] = [];
  for (let count = 0; count < 10; count += 1) ids.push((await one.push(stranger)).json.id);
  for (const [index, id] of ids.entries()) {
    if (index === 9) await one.stop('SIGKILL');
    await Promise.all([two, three].map((rig) => rig.admin('POST', `/holds/${id}/approve`)));
    await expect.poll(() => three.holdStatus(id)).toBe('delivered');
  }
  expect(ids.map((id) => deliveriesOf(id, rigs).length)).toEqual(ids.map(() => 1));
});

test('a hold whose replica is killed while delivering it is delivered by another', async () => {
  const rigs = await start();
  for (const { agent } of rigs)
    agent.respond = (_request, response) => received(rigs).length > 1 && response.end('taken');
  const { id } = (await rigs[0].push(stranger)).json;
  await rigs[1].admin('POST', `/holds/${id}/approve`);
  await expect.poll(() => received(rigs)).toHaveLength(1);
  await rigs.find(({ agent }) => agent.received.length > 0)!.stop('SIGKILL');
  const survivors = rigs.filter(({ child }) => !child!.killed);
  await expect.poll(() => survivors[0]!.holdStatus(id), { timeout: 40_000 }).toBe('delivered');
  expect(deliveriesOf(id, survivors)).toHaveLength(1);
});

test('no request sent over 1 s after a revocation is admitted, not even by a replica that is cut off', async () => {
  const url = await postgres().newDatabase();
  const link = await DatabaseLink.to(url);
  const stores = [url, url, link.url];
  const rigs = await threeReplicas(url, (config) => (config.store = stores.shift()));
  const partitioned = rigs.find(({ config }) => config.store === link.url)!;
  const others = rigs.filter((rig) => rig !== partitioned);
  for (let round = 0; round < 2; round += 1) expect(await statusesOf(rigs, planner)).toEqual([200, 200, 200]);
  const hits = () => partitioned.metric('cortexgate_decision_cache_requests_total', { result: 'hit' });
  const hitsBefore = await hits();
  expect(hitsBefore).toBeGreaterThan(0);

  link.silent = true;
  expect((await others[0]!.admin('POST', '/revoke', { agent: 'planner' })).status).toBe(200);
  await waitOneSecond();
  expect(await statusesOf([...others, partitioned], planner)).toEqual([401, 401, 503]);
  expect([await isReady(partitioned), await hits()]).toEqual([false, hitsBefore]);

  link.silent = false;
  await expect.poll(async () => (await partitioned.push(planner)).status).toBe(401);
  expect(received(rigs)).toHaveLength(6);
});

test('while the database is down requests get 503; nothing acknowledged is lost, and all recover', async () => {
  const rigs = await start();
  const [admitted, held] = [[] as object[], [] as string[]];
  const crash = { done: false };
  const load = rigs.map(async (rig) => {
    while (!crash.done) {
      const proof = planner.jis();
      const responses = await Promise.all([rig.send('POST', PUSH, proof, messageFrom(planner)), rig.push(stranger)]);
      if (responses[0].status === 200) admitted.push(proof);
      if (responses[1].status === 202) held.push(responses[1].json.id);
    }
  });
  await expect.poll(() => held.length).toBeGreaterThan(15);
  await postgres().stop('immediate');
  crash.done = true;
  await Promise.all(load);
  for (const actor of [planner, stranger]) expect(await statusesOf(rigs, actor)).toEqual([503, 503, 503]);
  expect(await Promise.all(rigs.map(isReady))).toEqual([false, false, false]);

  await postgres().start();
  for (const rig of rigs) await expect.poll(() => isReady(rig)).toBe(true);
  for (const proof of admitted)
    expect((await rigs[0].send('POST', PUSH, proof, messageFrom(planner))).json.code).toBe('replayed_proof');
  for (const id of held) expect(await rigs[1].holdStatus(id)).toBe('held');
  expect(await statusesOf(rigs, planner)).toEqual([200, 200, 200]);
  expect(await verifyReceipts(rigs[2])).toMatchObject({ exit: 0, chains: { length: 3 } });
  const { receipts } = await cliIn(rigs[0].folder).json('receipts list --limit 0');
  expect(receipts.map(({ id }) => id)).toEqual(
    expect.arrayContaining(received(rigs).map(({ headers }) => headers['cortex-receipt'])),
  );
  expect(JSON.stringify(rigs.map(({ logs }) => logs))).not.toContain(postgres().password);
});

test('all replicas share one rate limit', async () => {
  const rigs = await start(({ policy }) => {
    policy.intents.ipoll_push = { required_posture: '#24358', rate_limit: '10/hour' };
  });
  const statuses = (await Promise.all(Array.from({ length: 10 }, () => statusesOf(rigs, planner)))).flat();
  expect([200, 429].map((wanted) => statuses.filter((status) => status === wanted).length)).toEqual([10, 20]);
});

test("an owner's override made on one replica applies on all", async () => {
  const owner = new Actor('ann.aint');
  const rigs = await start((config) => {
    config.owners = { [owner.name]: { public_key: owner.publicKey } };
    config.actors[planner.name].owner = owner.name;
    config.autonomy = { classes: { chat: { tier: 'act_and_report' } } };
    config.policy.intents.ipoll_push = { required_posture: '#24358', class: 'chat' };
  });
  const path = `/owners/${owner.name}/overrides/chat`;
  expect(await statusesOf(rigs, planner)).toEqual([200, 200, 200]);
  expect((await rigs[0].admin('PUT', path, { tier: 'ask_first' }, owner)).status).toBe(200);
  await waitOneSecond();
  expect(await statusesOf(rigs, planner)).toEqual([202, 202, 202]);
  expect((await rigs[1].admin('DELETE', path, undefined, owner)).status).toBe(200);
  await waitOneSecond();
  expect(await statusesOf(rigs, planner)).toEqual([200, 200, 200]);
});

test("one replica's challenge counts on another, and only once", async () => {
  const [one, two, three] = await start();
  const { challenge } = (await one.send('POST', '/api/mux/route/challenge', {}, '{"agent":"planner.aint"}')).json;
  const body = messageFrom(planner);
  await two.send('POST', PUSH, planner.jis(challenge), body);
  await three.send('POST', PUSH, planner.rfc9421('POST', PUSH, body, { nonce: challenge }), body);
  expect(two.receipts()).toMatchObject([{ decision: 'admit', challenged: true }]);
  expect(three.receipts().map(({ decision, challenged }) => [decision, challenged])).toEqual([['admit', undefined]]);
});

test('each replica reports its config at start and on reload, and deregisters on a clean stop', async () => {
  const url = await postgres().newDatabase();
  const [one, two] = await threeReplicas(url);
  const policies = async () => (await query(url, 'SELECT policy FROM replicas')).map(({ policy }) => policy);
  const first = two.logs.find(({ msg }) => msg === 'ready').policy;
  expect(await policies()).toContain(first);
  await two.reconfigure(({ actors }) => delete actors['stranger.aint']);
  await expect.poll(policies).not.toContain(first);
  expect(await one.stop()).toBe(0);
  expect(await policies()).toHaveLength(2);
});

test('a replica keeps no embedded store', async () => {
  const store = await postgres().newDatabase();
  const rig = await Rig.start((config) => (config.store = store));
  expect((await rig.push(stranger)).status).toBe(202);
  expect(readdirSync(join(rig.folder, 'state')).sort()).toEqual([
    'gateway.key.json',
    'lock',
    'receipts',
    'uses-shared-store',
  ]);
});
