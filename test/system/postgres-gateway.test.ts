import { randomUUID } from 'node:crypto';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mcpPolicy, post, toolCall } from '../protocols/support.js';
import { planner, stranger } from '../support/actors.js';
import { DatabaseLink } from '../support/database-link.js';
import { query } from '../support/postgres.js';
import { expectRefused } from '../support/refusals.js';
import { isReady, postgresForFile, verifyReceipts } from '../support/replicas.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

const postgres = postgresForFile();

async function startWithLink(edit?) {
  const url = await postgres().newDatabase();
  const link = await DatabaseLink.to(url);
  const rig = await Rig.start((config) => ((config.store = link.url), edit?.(config)));
  await expect.poll(() => isReady(rig)).toBe(true);
  return { url, link, rig };
}

/** Checks that the chain in the database and the local copy both verify, and have the same head. */
async function expectChainsMatch(rig: Rig) {
  const [shared, local] = await Promise.all([verifyReceipts(rig), verifyReceipts(rig, '--state', 'state')]);
  expect([shared.problems, local.problems]).toEqual([[], []]);
  expect(shared.chains).toMatchObject([{ head: local.chains[0].head }]);
  return shared.chains[0];
}

const LIMITED = { rate_limit: '1000/hour' };
const SEND_AND_REGISTER = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'SendMessage',
  params: { message: { parts: [] }, configuration: { taskPushNotificationConfig: { url: 'https://a.example' } } },
});

async function sendWithChallenge(rig: Rig) {
  const { json } = await rig.send('POST', '/api/mux/route/challenge', {}, JSON.stringify({ agent: stranger.name }));
  const response = await rig.send('POST', '/open-to-challenged', stranger.jis(json.challenge));
  expect(response.headers['cortex-posture']).toBe('#12051');
  return response;
}

test.each<[string, (rig: Rig) => Promise<any>]>([
  ['a PUSH', (rig) => rig.push(planner)],
  ['a PUSH with an Idempotency-Key', (rig) => rig.push(planner, {}, { 'idempotency-key': randomUUID() })],
  ['a request that signs a challenge', sendWithChallenge],
  ['an MCP call in a session', (rig) => post(rig, toolCall('look'), { 'mcp-session-id': 's' })],
  ['an A2A send that also registers an address', (rig) => post(rig, SEND_AND_REGISTER, {}, planner, '/a2a')],
])('%s costs one round trip, and those that arrive together share it', async (_name, send) => {
  // Background work runs on intervals. With those stopped, every round trip that is left belongs to a request.
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { link, rig } = await startWithLink((config) => {
    mcpPolicy(config);
    const { intents, routes } = config.policy;
    Object.assign(intents, { ipoll_push: LIMITED, use_tools: LIMITED, register: LIMITED });
    intents.challenged = { required_posture: '#12000' };
    const calls = { SendMessage: 'use_tools', CreateTaskPushNotificationConfig: 'register' };
    routes.push({ path: '/a2a', protocol: 'a2a', action: 'mcp_use', calls });
    routes.push({ path: '/open-to-challenged', action: 'challenged' });
  });
  rig.agent.respond = (_request, response) => response.setHeader('mcp-session-id', 's').end();
  await post(rig, JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'initialize' }));
  // Another call of the same actor waits meanwhile.
  expect((await post(rig, toolCall('refund'))).headers['cortex-decision']).toBe('hold');

  const tripsFor = async (work) => {
    const before = link.roundTrips;
    await work();
    return link.roundTrips - before;
  };
  const one = async () => expect((await send(rig)).headers['cortex-decision']).toBe('admit');
  const twenty = async () => {
    for (let count = 0; count < 20; count += 1) await one();
  };
  await twenty();
  await expect.poll(() => tripsFor(one)).toBe(1);
  await expect.poll(() => tripsFor(twenty)).toBe(20);
  expect(await tripsFor(() => Promise.all(Array.from({ length: 100 }, one)))).toBeLessThan(100);
  await expectChainsMatch(rig);
});

test('a batch with a replay in it is sealed again', async () => {
  const { rig } = await startWithLink();
  const [proof, body] = [planner.jis(), messageFrom(planner)];
  const responses = await Promise.all(
    Array.from({ length: 40 }, (_, index) => rig.send('POST', PUSH, index % 2 ? proof : planner.jis(), body)),
  );
  expect(responses.filter(({ status }) => status === 200)).toHaveLength(21);
  expect(await expectChainsMatch(rig)).toMatchObject({ count: 21 });
});

test("a NUL in a caller's text causes no server error", async () => {
  const { rig } = await startWithLink();
  expect((await rig.admin('GET', '/holds?after=%00')).status).toBeLessThan(500);
  expect((await rig.admin('POST', '/revoke', { agent: 'stranger', reason: 'a\0b' })).status).toBeLessThan(500);
  expect((await rig.push(planner, { content: '\0' })).status).toBe(200);
});

test('after a commit whose response was lost, the local chain catches up from the database', async () => {
  const { link, rig } = await startWithLink();
  link.dropResponseTo = 'cortexgate_commit';
  expectRefused(rig, await rig.push(planner), 'unavailable');
  await expect.poll(() => isReady(rig)).toBe(true);
  expect((await rig.push(planner)).status).toBe(200);
  expect(rig.receipts().map(({ step, decision }) => step ?? decision)).toEqual(['admit', 'resumed', 'admit']);
  await expectChainsMatch(rig);
});

test('receipts that were changed in the database fail to verify, and are not taken into the local chain', async () => {
  const { url, rig } = await startWithLink();
  await rig.push(planner);
  await rig.stop();
  rmSync(join(rig.folder, 'state/receipts'), { recursive: true });
  await query(url, "UPDATE receipts SET lines = replace(lines, 'planner', 'someone')");
  expect((await verifyReceipts(rig)).problems).toEqual([expect.stringContaining('signature does not verify')]);
  await rig.start();
  expectRefused(rig, await rig.push(planner), 'unavailable', 1);
  expect([await isReady(rig), rig.receipts()]).toEqual([false, []]);

  await query(url, "UPDATE receipts SET lines = replace(lines, 'someone', 'planner')");
  await expect.poll(() => isReady(rig)).toBe(true);
  await expectChainsMatch(rig);
});

test('pruning applies to both copies', async () => {
  const { url, rig } = await startWithLink(({ limits }) => (limits.receipt_bytes = 10_000));
  for (let count = 0; count < 60; count += 1) await rig.push(planner);
  await rig.gateway!.services.store.archive!.cleanUp(10_000);
  const [{ kept, counted }] = await query(
    url,
    'SELECT sum(octet_length(lines))::int AS kept, (SELECT bytes::int FROM chains) AS counted FROM receipts',
  );
  expect([kept < 12_000, counted]).toEqual([true, kept]);
  expect((await expectChainsMatch(rig)).firstSeq).toBeGreaterThan(1);
});

test('moving a state folder to PostgreSQL copies its receipts and proofs, and is refused while other state would be lost', async () => {
  const [rig, proof] = [await Rig.start(({ limits }) => (limits.receipt_bytes = 10_000)), planner.jis()];
  for (let count = 0; count < 40; count += 1) await rig.push(planner);
  await rig.send('POST', PUSH, proof, messageFrom(planner));
  await rig.push(stranger);
  await rig.admin('POST', '/revoke', { agent: 'someone' });
  await rig.stop();
  const store = await postgres().newDatabase();
  rig.write((config) => (config.store = store));
  await expect(rig.start()).rejects.toThrow('pending hold: 1, revocation: 1');

  renameSync(join(rig.folder, 'state/cortexgate.db'), join(rig.folder, 'old.db'));
  await rig.start();
  expectRefused(rig, await rig.send('POST', PUSH, proof, messageFrom(planner)), 'replayed_proof', 41);
  expect((await expectChainsMatch(rig)).firstSeq).toBeGreaterThan(1);
  await rig.stop();
  rig.write((config) => delete config.store);
  await expect(rig.start()).rejects.toThrow('store is not set');
});

test('requests are admitted while a hold waits for the lock that another replica has', async () => {
  const { url, rig } = await startWithLink();
  const other = new pg.Client(url);
  await other.connect();
  onTestFinished(() => other.end());
  const transactionLock = 0x636f727465786774n.toString();
  await other.query(`BEGIN; SELECT pg_advisory_xact_lock(${transactionLock})`);
  const held = rig.push(stranger);
  const waiting = () =>
    query(url, "SELECT FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock' AND NOT granted");
  await expect.poll(waiting).toHaveLength(1);
  expect((await rig.push(planner)).status).toBe(200);
  await other.query('COMMIT');
  expect((await held).status).toBe(202);
  await expectChainsMatch(rig);
});
