import { expect, test } from 'vitest';
import { guarding, refund } from '../rules/support.js';
import { postgresForFile, threeReplicas } from '../support/replicas.js';
import type { Rig } from '../support/rig.js';

const postgres = postgresForFile();

const start = async (terms: object) =>
  threeReplicas(await postgres().newDatabase(), guarding({ budget: { sum: 'args.amount', per: '1d', ...terms } }));
const usedOn = async (rig: Rig) => (await rig.admin('GET', '/budgets')).json.budgets[0].used;
const amountsAt = (rigs: Rig[]) =>
  rigs.flatMap(({ agent }) => agent.received.map(({ body }) => JSON.parse(body).amount));

test('60 concurrent callers on three replicas spend a budget to its limit, and no further', async () => {
  const rigs = await start({ limit: 1000, then: 'deny' });
  const results: { amount: number; status: number }[] = [];
  const caller = async (rig: Rig, index: number) => {
    // Each caller ends with the smallest amounts, so whatever is left of the budget is asked for.
    for (const amount of [9 + (index % 5), 5, 3, 1, 1, 1, 1, 1, 1, 1])
      results.push({ amount, status: (await refund(rig, amount)).status });
  };
  await Promise.all(rigs.flatMap((rig) => Array.from({ length: 20 }, (_, index) => caller(rig, index))));

  const total = (amounts: number[]) => amounts.reduce((sum, amount) => sum + amount, 0);
  expect(new Set(results.map(({ status }) => status))).toEqual(new Set([200, 403]));
  expect(total(results.filter(({ status }) => status === 200).map(({ amount }) => amount))).toBe(1000);
  expect(total(amountsAt(rigs))).toBe(1000);
  for (const rig of rigs) {
    expect(rig.agent.received.length).toBeGreaterThan(0);
    expect(await usedOn(rig)).toBe(1000);
  }
});

test('a hold that is approved on all three replicas at once counts once', async () => {
  const rigs = await start({ limit: 10 });
  const { id } = (await refund(rigs[0], 25)).json;
  await Promise.all(rigs.map((rig) => rig.admin('POST', `/holds/${id}/approve`)));
  await expect.poll(() => rigs[1].holdStatus(id)).toBe('delivered');
  expect([amountsAt(rigs), await usedOn(rigs[2])]).toEqual([[25], 25]);
});
