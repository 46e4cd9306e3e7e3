import { describe, expect, test } from 'vitest';
import { Actor, operator, planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, Rig } from '../support/rig.js';

async function startWithHold(edit?, fields = {}) {
  const rig = await Rig.start(edit);
  const response = await rig.push(stranger, fields);
  const { id } = response.json;
  return {
    rig,
    id,
    response,
    decide: (verb, data?) => rig.admin('POST', `/holds/${id}/${verb}`, data),
    expectStatus: (status) => expect.poll(() => rig.holdStatus(id)).toBe(status),
    read: (actor = stranger) => rig.bound(actor, 'GET', response.headers.location),
  };
}

describe('approval', () => {
  test('delivers that one request once, with a receipt for every step', async () => {
    const { rig, id, response, decide, expectStatus, read } = await startWithHold();
    expect(response).toMatchObject({ status: 202, json: { decision: 'hold', status: 'held', needs: ['relation'] } });
    expectRefused(rig, await read(planner), 'not_found');
    await Promise.all([decide('approve'), decide('approve')]);
    await expectStatus('delivered');
    expect((await decide('approve')).json.status).toBe('delivered');
    expect((await read()).json.response).toEqual({ status: 200, body: '{"status":"taken"}' });
    expect((await rig.push(stranger)).status).toBe(202);
    expect(rig.agent.received).toMatchObject([
      { body: messageFrom(stranger), headers: { 'idempotency-key': id, 'cortex-actor': stranger.name } },
    ]);
    const steps = rig.receipts().flatMap(({ hold, step }) => (hold === id ? (step ?? 'created') : []));
    expect(steps).toEqual(['created', 'approved', 'released', 'delivering', 'delivered']);
  });

  test("marks a long path as cut in the delivery's receipt, as in the decision's", async () => {
    const rig = await Rig.start((config) => {
      config.policy.intents.file = {};
      config.policy.routes = [{ path: '/files/**', action: 'file' }];
    });
    const path = `/files/${'a'.repeat(600)}`;
    const { id } = (await rig.bound(stranger, 'POST', path, {})).json;
    await rig.admin('POST', `/holds/${id}/approve`, {});
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    const paths = rig.receipts().flatMap((receipt) => (receipt.hold === id && receipt.path ? receipt.path : []));
    expect(paths).toEqual(Array(2).fill(`${path.slice(0, 512)}…`));
  });

  test('for_seconds grants that action to that recipient, for that long', async () => {
    const { rig, decide } = await startWithHold((config) => (config.also_serves = ['helper']));
    await decide('approve', { for_seconds: 60 });
    expect((await rig.push(stranger)).status).toBe(200);
    expect((await rig.push(stranger, { poll_type: 'TASK' })).json.needs).toEqual(['relation', 'snaft']);
    expect((await rig.push(stranger, { to_agent: 'helper' })).status).toBe(202);
    stepClock(61);
    expect((await rig.push(stranger)).status).toBe(202);
  });

  test('of an outdated version is a conflict', async () => {
    const { rig, decide, expectStatus, read } = await startWithHold(undefined, { poll_type: 'TASK' });
    await rig.admin('PUT', '/relations/stranger', {});
    await expect.poll(async () => (await read()).json.needs).toEqual(['snaft']);
    expectRefused(rig, await decide('approve', { version: 1 }), 'conflict');
    await decide('approve', { version: 2 });
    await expectStatus('delivered');
  });

  test("of one's own hold is denied", async () => {
    const rig = await Rig.start();
    const { json } = await rig.push(operator);
    expectRefused(rig, await rig.admin('POST', `/holds/${json.id}/approve`), 'denied');
  });

  test('does not cover a need that comes later', async () => {
    const { rig, decide, expectStatus, read } = await startWithHold();
    rig.agent.close();
    await decide('approve');
    await rig.reconfigure(({ policy }) => (policy.intents.ipoll_push = { require_snaft: true }));
    await expectStatus('held');
    expect((await read()).json.needs).toEqual(['snaft']);
  });
});

test('a relation releases the holds, oldest first', async () => {
  const rig = await Rig.start();
  const contents = ['one', 'two', 'three'];
  for (const content of contents) await rig.push(stranger, { content });
  await rig.reconfigure(({ actors }) => (actors[stranger.name].relation = {}));
  await expect.poll(() => rig.agent.received.map(({ body }) => JSON.parse(body).content)).toEqual(contents);
});

test.each([
  ['an operator rejects it', 'rejected', ({ decide }) => decide('reject', { note: 'no' })],
  ['its sender is revoked', 'rejected', ({ rig }) => rig.admin('POST', '/revoke', { agent: 'stranger' })],
  [
    "its sender's key is replaced",
    'rejected',
    ({ rig }) => rig.reconfigure(({ actors }) => (actors[stranger.name].public_key = new Actor('new').publicKey)),
  ],
  ['it expires', 'expired', () => stepClock(72 * 3600 + 1)],
])('a hold ends when %s', async (_name, status, end) => {
  const hold = await startWithHold();
  await end(hold);
  await hold.expectStatus(status);
  expectRefused(hold.rig, await hold.decide('approve'), 'conflict');
  expect(await hold.rig.metric('cortexgate_holds_pending')).toBe(0);
});

describe('delivery', () => {
  test.each([
    [[503, 200], 'delivered'],
    [[429, 204], 'delivered'],
    [[400], 'failed'],
  ])('to an agent that responds with %j ends as %s', async (statuses, status) => {
    const { rig, id, decide, expectStatus } = await startWithHold();
    rig.agent.respond = (_request, response) => response.writeHead(statuses[rig.agent.received.length - 1]!).end();
    await decide('approve');
    await expectStatus(status);
    expect(rig.agent.received.map(({ headers }) => headers['idempotency-key'])).toEqual(statuses.map(() => id));
  });

  test.each([
    ['it comes back', 'delivered', (rig) => rig.agent.listen()],
    ['the hold expires', 'failed', () => stepClock(72 * 3600 + 1)],
    [
      'the sender is revoked',
      'rejected',
      (rig) => rig.admin('POST', '/revoke', { agent: 'stranger' }).then(() => rig.agent.listen()),
    ],
    [
      'the sender is revoked, even if that is lifted at once',
      'rejected',
      async (rig) => {
        await rig.admin('POST', '/revoke', { agent: 'stranger' });
        await rig.admin('DELETE', '/revocations/stranger');
        await rig.agent.listen();
      },
    ],
  ])('to an agent that is down is retried until %s', async (_name, status, then) => {
    const { rig, decide, expectStatus, read } = await startWithHold();
    rig.agent.close();
    await decide('approve');
    await expect.poll(async () => (await read()).json.reason).toContain('tried again');
    await then(rig);
    await expectStatus(status);
    expect(rig.agent.received).toHaveLength(status === 'delivered' ? 1 : 0);
  });

  test('survives kill -9 after the 202, and again before the agent has responded', async () => {
    const rig = await Rig.spawn();
    const { id } = (await rig.push(stranger)).json;
    await rig.stop('SIGKILL');
    rig.agent.respond = (_request, response) => rig.agent.received.length > 1 && response.end();
    await (await rig.spawn()).admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.agent.received).toHaveLength(1);
    await rig.stop('SIGKILL');
    await rig.spawn();
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    expect(rig.agent.received.map(({ headers }) => headers['idempotency-key'])).toEqual([id, id]);
  });
});
