import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { orphan, otherOwner, owner, rival, startWithOwners } from '../autonomy/support.js';
import { operator, planner } from '../support/actors.js';
import type { Rig } from '../support/rig.js';

const ACTIONS = { refund: 'actor', refund_more: 'owner', spend: 'all', unused: 'actor' };

const start = () =>
  startWithOwners((config) => {
    for (const [action, by] of Object.entries(ACTIONS)) {
      config.policy.intents[action] = { budget: { sum: 'args.amount', limit: 100, per: '1d', by } };
      config.policy.routes.push({ method: 'POST', path: `/${action}`, action });
    }
  });

const spend = (rig: Rig, action: string, amount: number, actor = planner) =>
  rig.bound(actor, 'POST', `/${action}`, { amount });

async function spendEverywhere(rig: Rig) {
  for (const action of ['refund', 'refund_more', 'spend'])
    for (const [index, actor] of [planner, rival, orphan].entries()) await spend(rig, action, 2 ** index, actor);
}

async function rowsFor(rig: Rig, person = operator, limit = 100) {
  const rows: unknown[] = [];
  for (let after = ''; ;) {
    const { json } = await rig.admin('GET', `/budgets?limit=${limit}${after}`, undefined, person);
    rows.push(...json.budgets.map(({ budget, subject, used }) => [budget, subject, used]));
    if (!json.next) return rows;
    after = `&after=${json.next}`;
  }
}

describe('GET /admin/budgets', () => {
  it.each([1, 2, 100])('gives an operator every share once, in pages of %i', async (limit) => {
    const rig = await start();
    await spendEverywhere(rig);
    expect(await rowsFor(rig, operator, limit)).toEqual([
      ['refund', orphan.name, 4],
      ['refund', planner.name, 1],
      ['refund', rival.name, 2],
      ['refund_more', undefined, 4],
      ['refund_more', owner.name, 1],
      ['refund_more', otherOwner.name, 2],
      ['spend', undefined, 7],
      ['unused', undefined, 0],
    ]);
  });

  it.each([1, 100])('gives an owner only what its own agents have spent, in pages of %i', async (limit) => {
    const rig = await start();
    await spendEverywhere(rig);
    expect(await rowsFor(rig, otherOwner, limit)).toEqual([
      ['refund', rival.name, 2],
      ['refund_more', otherOwner.name, 2],
      ['unused', undefined, 0],
    ]);
    expect((await rig.admin('GET', '/budgets', undefined, planner)).status).toBe(403);
  });

  it('says when each amount frees up, and then no longer counts it', async () => {
    const rig = await start();
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const began = Date.now();
    const hour = (hours: number) => new Date(began + hours * 3_600_000);
    const first = async () => (await rig.admin('GET', '/budgets')).json.budgets[0];
    await spend(rig, 'refund', 0.1);
    vi.setSystemTime(hour(5));
    await spend(rig, 'refund', 0.2);
    expect(await first()).toEqual({
      ...{ budget: 'refund', rule: 'refund: budget of 100 per 1d', sum: 'args.amount', by: 'actor' },
      ...{ subject: planner.name, used: 0.3, limit: 100, per_seconds: 86_400 },
      frees_next: { amount: 0.1, at: hour(24).toISOString() },
      frees_all_at: hour(29).toISOString(),
    });
    vi.setSystemTime(hour(24));
    expect(await first()).toMatchObject({ used: 0.2, frees_next: { amount: 0.2, at: hour(29).toISOString() } });
    vi.setSystemTime(hour(29));
    expect(await first()).toMatchObject({ used: 0 });
  });

  it('refuses a page that it did not give out', async () => {
    expect((await (await start()).admin('GET', '/budgets?after=refund')).json.code).toBe('bad_request');
  });
});
