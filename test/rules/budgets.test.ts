import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { BUDGET_USE } from '../../src/store/budgets.js';
import { openSqliteStore } from '../../src/store/sqlite/sqlite-store.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { callTool, guarding, LIMITS, refund, waitingHolds, withCalls } from './support.js';

const budget = (terms = {}) => ({ budget: { sum: 'args.amount', limit: 100, per: '1d', ...terms } });

async function statusesOf(rig: Rig, amounts: unknown[], actor = planner) {
  const statuses: number[] = [];
  for (const amount of amounts) statuses.push((await refund(rig, amount, actor)).status);
  return statuses;
}

describe('a budget', () => {
  it('adds up what is forwarded, exactly, and says that it decided', async () => {
    const rig = await Rig.start(guarding(budget({ limit: 0.3 })));
    expect(await statusesOf(rig, [0.1, 0.21, 0.1, 0.1, 0, 1e-12])).toEqual([200, 202, 200, 200, 200, 202]);
    expect((await refund(rig, 1)).json).toMatchObject({
      rule: 'refund: budget of 0.3 per 1d',
      reason: 'This does not fit the budget of 0.3 per 1d for refund. An operator can approve it.',
    });
  });

  it('applies to a sum that is not a number of 0 or more', async () => {
    const rig = await Rig.start(guarding(budget({ then: 'deny' })));
    expect(await statusesOf(rig, [-5, '5', null, undefined, 100, 1])).toEqual([403, 403, 403, 403, 200, 403]);
  });

  it.each([
    ['actor', 200],
    ['owner', 403],
    ['all', 403],
  ])('by %s answers a second agent of one owner with %i', async (by, status) => {
    const rig = await Rig.start((config) => {
      guarding(budget({ by, sum: undefined, limit: 1, then: 'deny' }))(config);
      config.owners = { 'ann.aint': { public_key: new Actor('ann.aint').publicKey } };
      for (const { name } of [planner, stranger])
        Object.assign(config.actors[name], { owner: 'ann.aint', relation: { intents: ['*'] } });
    });
    expect([await statusesOf(rig, [9, 9]), await statusesOf(rig, [9], stranger)]).toEqual([[200, 403], [status]]);
  });

  it('is exact under concurrent callers', async () => {
    const rig = await Rig.start(guarding(budget({ then: 'deny' })));
    const responses = await Promise.all(Array.from({ length: 120 }, () => refund(rig, 3)));
    expect(responses.filter(({ status }) => status === 200)).toHaveLength(33);
    expect(responses.filter(({ status }) => status === 403)).toHaveLength(87);
    expect(rig.agent.received).toHaveLength(33);
  });

  it('frees each amount one period after it was spent, and releases no hold by that', async () => {
    const rig = await Rig.start(guarding(budget()));
    vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const advanceHours = (hours: number) => vi.setSystemTime(Date.now() + hours * 3_600_000);
    await refund(rig, 60);
    advanceHours(12);
    await refund(rig, 40);
    advanceHours(11.9);
    const { id } = (await refund(rig, 1)).json;
    advanceHours(0.2);
    await rig.reconfigure((config) => (config.log_level = 'warn'));
    expect(await statusesOf(rig, [61, 59])).toEqual([202, 200]);
    expect(await rig.holdStatus(id)).toBe('held');
  });

  it('counts an approved hold once, however often its delivery is tried', async () => {
    const rig = await Rig.start(guarding({ ...LIMITS, ...budget() }));
    const { id } = (await refund(rig, 60)).json;
    rig.agent.respond = (_request, response) => response.writeHead(rig.agent.received.length > 1 ? 200 : 503).end();
    await rig.admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    expect(await statusesOf(rig, [41, 40])).toEqual([202, 200]);
  });

  it('asks again for an approved hold that no longer fits, and then goes past the limit', async () => {
    const rig = await Rig.start(guarding({ ...LIMITS, ...budget() }));
    const { id } = (await refund(rig, 60)).json;
    await refund(rig, 50);
    expect((await rig.admin('POST', `/holds/${id}/approve`)).json).toMatchObject({
      status: 'held',
      rule: 'refund: budget of 100 per 1d',
    });
    await rig.admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
    expect(await statusesOf(rig, [1])).toEqual([202]);
  });

  it('counts a pass once when many identical calls race for it', async () => {
    const rig = await Rig.start(withCalls({ 'tools/call:refund': { ...LIMITS, ...budget({ limit: 200 }) } }));
    await callTool(rig, 'refund', { amount: 150 });
    await rig.admin('POST', `/holds/${(await waitingHolds(rig))[0].id}/approve`);
    await Promise.all(Array.from({ length: 8 }, () => callTool(rig, 'refund', { amount: 150 })));
    expect(rig.agent.received).toHaveLength(1);
    expect((await callTool(rig, 'refund', { amount: 50 })).decision).toBe('admit');
    expect((await callTool(rig, 'refund', { amount: 1 })).decision).toBe('hold');
  });

  it('keeps what was spent when its limit changes, and over a restart', async () => {
    const rig = await Rig.start(guarding(budget()));
    await refund(rig, 90);
    await rig.stop();
    rig.write(guarding(budget({ limit: 120 })));
    await rig.start();
    expect(await statusesOf(rig, [31, 30])).toEqual([202, 200]);
  });

  it('adds up a stored share that has entries and no total', async () => {
    const rig = await Rig.start(guarding(budget()));
    await rig.stop();
    const hoursAgo = (hours) => Date.now() - hours * 3_600_000;
    const entries = [
      [hoursAgo(2), '50000000000'],
      [hoursAgo(1), '20000000000'],
    ] as const;
    const store = await openSqliteStore(join(rig.folder, 'state'));
    await store.transaction(async (transaction) => {
      const share = { budget: 'refund', subject: planner.name, until: hoursAgo(-23) };
      await transaction.put(BUDGET_USE, { ...share, entries });
    });
    await store.close();
    await rig.start();
    expect(await statusesOf(rig, [31, 20, 11, 10, 1])).toEqual([202, 200, 202, 200, 202]);
  });
});
