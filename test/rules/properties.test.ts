import fc from 'fast-check';
import { expect, test } from 'vitest';
import { offlineRequest } from '../../src/admission/request.js';
import { classifyByRoute } from '../../src/admission/routes.js';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { amountUsed, type Budget, exceedsLimit, NOTHING_SPENT } from '../../src/policy/budget.js';
import { fromAmount, toAmount, withCharge } from '../../src/policy/budget.js';
import { decideOffline } from '../../src/tools/policy/offline.js';
import { checkProperty, TIMEOUT } from '../parsers/support.js';
import { planner, worker } from '../support/actors.js';

const EFFECTS = ['allow', 'report', 'ask', 'deny'];
const TIERS = ['act_and_tell', 'act_and_report', 'ask_first', 'never'];
const DECISIONS = ['admit', 'admit', 'hold', 'reject'];
/** The default tier of each class for an actor without an owner, as a position in `TIERS`. */
const CLASSES = { read_team: 0, financial: 2 };

/** A condition, with what it gives in plain JavaScript. Undefined means that it cannot be evaluated. */
const condition = fc.oneof(
  fc.integer({ min: 0, max: 100 }).map((limit) => ({
    text: `args.amount > ${limit}`,
    on: ({ amount }) => (typeof amount === 'number' ? amount > limit : undefined),
  })),
  fc.constantFrom('a', 'b').map((to) => ({
    text: `args.to == '${to}'`,
    on: (args) => (typeof args.to === 'string' ? args.to === to : undefined),
  })),
  fc.constant({ text: 'has(args.to)', on: (args) => 'to' in args }),
);
const rule = fc.record({ key: fc.constantFrom('when', 'unless'), condition, then: fc.constantFrom(...EFFECTS) });
const sometimes = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.oneof(fc.constant(undefined), fc.constant(undefined), arbitrary);

const scenario = fc.record({
  protocol: fc.constantFrom('http', 'mcp', 'a2a'),
  rules: fc.array(rule, { maxLength: 4 }),
  effect: sometimes(fc.constantFrom(...EFFECTS)),
  class: sometimes(fc.constantFrom(...Object.keys(CLASSES))),
  budget: sometimes(fc.record({ used: fc.nat(100), then: fc.constantFrom(...EFFECTS) })),
  args: fc.record(
    {
      amount: fc.oneof({ arbitrary: fc.nat(200).map((half) => half / 2), weight: 6 }, fc.constantFrom('7', -1, true)),
      to: fc.constantFrom('a', 'b', 'a', 'b', 3),
    },
    { requiredKeys: ['amount'], noNullPrototype: true },
  ),
});

const BUDGET_LIMIT = 100;

/** The position in `TIERS` of the strictest thing that applies. */
function modelTier({ rules, effect, budget, args, class: name }: any): number {
  const applying = rules.filter(({ key, condition }) => condition.on(args) !== (key === 'unless'));
  const fits = typeof args.amount === 'number' && args.amount >= 0 && budget?.used + args.amount <= BUDGET_LIMIT;
  const effects = [effect, ...applying.map(({ then }) => then), fits ? undefined : budget?.then];
  return Math.max(CLASSES[name] ?? 0, ...effects.map((one) => EFFECTS.indexOf(one)));
}

/** Loads the scenario as a config, and sends its request through the gateway's own stages. */
async function decide({ protocol, rules, effect, budget, args, class: name }: any) {
  const refund = {
    ...{ effect, class: name },
    rules: rules.map(({ key, condition, then }) => ({ [key]: condition.text, then })),
    budget: budget && { sum: 'args.amount', limit: BUDGET_LIMIT, per: '1d', then: budget.then },
  };
  const rpc = (method, params) => ({ jsonrpc: '2.0', id: 1, method, params });
  const [route, body] = {
    http: [{ action: 'refund' }, args],
    mcp: [{ protocol, calls: { 'tools/call:x': refund } }, rpc('tools/call', { name: 'x', arguments: args })],
    a2a: [{ protocol, calls: { SendMessage: 'refund' } }, rpc('SendMessage', args)],
  }[protocol];
  const config = {
    ...{ name: worker.name, upstream: 'http://127.0.0.1:1' },
    actors: { [planner.name]: { public_key: planner.publicKey, relation: { intents: ['*'] } } },
    policy: { waive_timing: true, intents: { refund, use: {} }, routes: [{ path: '/x', action: 'use', ...route }] },
  };
  const snapshot = parseSnapshot('cortexgate.yaml', JSON.stringify(config));
  const decision = await decideOffline(
    offlineRequest(snapshot, { method: 'POST', target: '/x', body: Buffer.from(JSON.stringify(body)) }),
    { authenticate: () => ({ name: planner.name as any, bound: true, challenged: false }), classify: classifyByRoute },
    { evidence: {}, now: 0, budgetUsed: budget?.used },
  );
  return { ...decision, strictness: TIERS.indexOf(decision.tier ?? 'act_and_tell') };
}

test('the decision is that of the strictest effect, class, rule or budget, on every protocol', TIMEOUT, () =>
  checkProperty([...TIERS, 'http', 'mcp', 'a2a', 'not evaluable', 'by the budget'], (reached) =>
    fc.asyncProperty(scenario, async (given) => {
      const [found, tier] = [await decide(given), modelTier(given)];
      expect([found.strictness, found.decision]).toEqual([tier, DECISIONS[tier]]);
      reached(TIERS[tier]!);
      reached(given.protocol);
      if (found.reason.includes('cannot be evaluated')) reached('not evaluable');
      if (found.rule?.includes('budget')) reached('by the budget');
    }),
  ),
);

test('adding a rule never loosens a decision', TIMEOUT, () =>
  checkProperty(['tightened', 'a looser rule applied'], (reached) =>
    fc.asyncProperty(scenario, rule, fc.nat(4), async (given, added, place) => {
      const before = await decide(given);
      const after = await decide({ ...given, rules: given.rules.toSpliced(place, 0, added) });
      expect(after.strictness).toBeGreaterThanOrEqual(before.strictness);
      expect(DECISIONS.indexOf(after.decision)).toBeGreaterThanOrEqual(DECISIONS.indexOf(before.decision));
      if (after.strictness > before.strictness) reached('tightened');
      const applies = added.condition.on(given.args) !== (added.key === 'unless');
      if (applies && EFFECTS.indexOf(added.then) < before.strictness) reached('a looser rule applied');
    }),
  ),
);

test('the order of the rules changes neither the decision, nor the rule that is named, nor the reason', TIMEOUT, () => {
  const twoOrders = fc
    .array(rule, { minLength: 2, maxLength: 5 })
    .chain((rules) => fc.tuple(fc.constant(rules), fc.shuffledSubarray(rules, { minLength: rules.length })));
  return checkProperty(['another rule applies first', 'several are strictest'], (reached) =>
    fc.asyncProperty(scenario, twoOrders, async (given, [rules, shuffled]) => {
      const decision = await decide({ ...given, rules });
      expect(await decide({ ...given, rules: shuffled })).toEqual(decision);
      const applies = ({ key, condition }) => condition.on(given.args) !== (key === 'unless');
      if (rules.find(applies) !== shuffled.find(applies)) reached('another rule applies first');
      if (rules.filter((one) => applies(one) && one.then === EFFECTS[decision.strictness]).length > 1)
        reached('several are strictest');
    }),
  );
});

test('amounts of up to nine decimals add up exactly', TIMEOUT, () => {
  const decimal = fc.tuple(fc.nat(9999), fc.integer({ min: 0, max: 9 }));
  return checkProperty(['doubles would be off'], (reached) =>
    fc.property(fc.array(decimal, { minLength: 2, maxLength: 12 }), (decimals) => {
      const values = decimals.map(([digits, places]) => Number(`${digits}e-${places}`));
      const exact = decimals.reduce((sum, [digits, places]) => sum + BigInt(digits) * 10n ** BigInt(9 - places), 0n);
      expect(values.reduce((sum, value) => sum + toAmount(value), 0n)).toBe(exact);
      expect(values.map((value) => fromAmount(toAmount(value)))).toEqual(values);
      if (values.reduce((sum, value) => sum + value) !== fromAmount(exact)) reached('doubles would be off');
    }),
  );
});

test('a budget counts each amount for its period, and for at most a hundredth longer', TIMEOUT, () => {
  const period = 1000;
  const budget = { limit: 100n, periodMilliseconds: period } as Budget;
  const pause = fc.oneof(fc.nat(9), fc.nat(300), fc.integer({ min: period - 12, max: period + 12 }));
  const requests = fc.array(fc.tuple(pause, fc.bigInt(1n, 60n)), { maxLength: 60, size: 'max' });
  return checkProperty(['refused', 'exactly at the limit', 'freed', 'counted longer'], (reached) =>
    fc.property(requests, (given) => {
      // The model keeps every amount with its own time.
      const spent: [at: number, amount: bigint][] = [];
      const within = (now, span) => spent.reduce((sum, [at, amount]) => (now < at + span ? sum + amount : sum), 0n);
      const met = new Set<string>();
      let [now, spending] = [0, NOTHING_SPENT];
      for (const [wait, amount] of given) {
        now += wait;
        const [used, charge] = [amountUsed(budget, spending, now), { budget, subject: '', amount }];
        expect(used).toBeGreaterThanOrEqual(within(now, period));
        expect(amountUsed(budget, { entries: spending.entries }, now), 'without the stored total').toBe(used);
        expect(used).toBeLessThanOrEqual(within(now, period + period / 100));
        if (used > within(now, period)) met.add('counted longer');
        if (used < within(now, Infinity)) met.add('freed');
        const exceeds = exceedsLimit(charge, spending, now);
        expect(exceeds).toBe(used + amount > 100n);
        if (exceeds || used + amount === 100n) met.add(exceeds ? 'refused' : 'exactly at the limit');
        if (exceeds) continue;
        spending = withCharge(charge, spending, now);
        spent.push([now, amount]);
        expect(within(now, period)).toBeLessThanOrEqual(100n);
      }
      met.forEach(reached);
    }),
  );
});

test("a budget's total agrees with its entries, whatever happens to the clock and the period", TIMEOUT, () => {
  const step = fc.record({
    wait: fc.integer({ min: -300, max: 600 }),
    periodMilliseconds: fc.constantFrom(100, 1000, 5000),
    amount: fc.bigInt(1n, 60n),
    // A replica of an earlier release stores the entries alone.
    losesTotal: fc.boolean(),
  });
  return checkProperty(['clock set back', 'freed'], (reached) =>
    fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
      let [now, spending] = [100_000, NOTHING_SPENT];
      for (const { wait, periodMilliseconds, amount, losesTotal } of steps) {
        now += wait;
        const budget = { periodMilliseconds } as Budget;
        const counted = spending.entries.filter(([at]) => now < at + periodMilliseconds);
        const sum = counted.reduce((total, [, each]) => total + BigInt(each), 0n);
        if (wait < 0) reached('clock set back');
        if (counted.length < spending.entries.length) reached('freed');
        expect(amountUsed(budget, spending, now)).toBe(sum);
        spending = withCharge({ budget, subject: '', amount }, spending, now);
        expect(amountUsed(budget, spending, now)).toBe(sum + amount);
        if (losesTotal) spending = { entries: spending.entries };
      }
    }),
  );
});
