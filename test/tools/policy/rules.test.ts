import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadSnapshot, parseSnapshot } from '../../../src/config/snapshot.js';
import { chainsInFolder } from '../../../src/receipts/segments.js';
import { readCaseFile } from '../../../src/tools/policy/case-file.js';
import { replay } from '../../../src/tools/policy/replay.js';
import { runCases } from '../../../src/tools/policy/run-cases.js';
import { guarding, LIMITS, refund, withCalls } from '../../rules/support.js';
import { planner } from '../../support/actors.js';
import { Rig } from '../../support/rig.js';

const budget = (limit: number) => ({ sum: 'args.amount', limit, per: '1d' });

test("a case gives a call, its arguments and a budget's use, and expects a rule", async () => {
  const rig = await Rig.prepare((config) => {
    withCalls({ 'tools/call:refund': 'refund' }, { refund: { ...LIMITS, budget: budget(500) } })(config);
    config.policy.routes.push(
      { path: '/a2a', protocol: 'a2a', action: 'mcp_use', calls: { SendMessage: 'refund' } },
      { path: '/refunds', action: 'refund' },
    );
  });
  const cases = [{ call: 'tools/call:refund' }, { call: 'SendMessage', path: '/a2a' }, { path: '/refunds' }].flatMap(
    (request) =>
      [
        [20, 480, 'admit', 'none'],
        [20, 480.01, 'hold', 'refund: budget of 500 per 1d'],
        [6000, 0, 'reject', 'refund: when args.amount > 5000'],
        [60, 0, 'hold', 'refund: when args.amount > 5000'],
      ].map(([amount, used, decision, rule]) => ({
        ...{ name: 'refund', actor: planner.name, evidence: { budget_used: used } },
        ...{ request: { ...request, args: { amount } }, expect: { decision, rule } },
      })),
  );
  const file = join(rig.folder, 'cases.yaml');
  writeFileSync(file, JSON.stringify({ cases }));
  const results = await runCases(loadSnapshot(rig.configFile), readCaseFile(file));
  const miss = expect.stringMatching(
    /expected rule refund: when args.amount > 5000, got refund: when args.amount > 50$/,
  );
  expect(results.map((result) => result.miss)).toEqual(Array(3).fill([undefined, undefined, undefined, miss]).flat());
});

describe('replay', () => {
  async function recorded(intent: object, traffic: (rig: Rig) => Promise<unknown>, route = {}) {
    const rig = await Rig.start(guarding(intent, route));
    await traffic(rig);
    await rig.stop();
    return async (edit: object, since?: number) => {
      const config = structuredClone(rig.config);
      guarding({ ...intent, ...edit }, route)(config);
      const { changes, undecided } = await replay(chainsInFolder(join(rig.folder, 'state/receipts')), {
        candidate: parseSnapshot(rig.configFile, JSON.stringify(config)),
        current: loadSnapshot(rig.configFile),
        since,
      });
      return [
        ...changes.map(({ count, was, now }) => `${count} ${was}>${now}`).sort(),
        ...undecided.map(({ count, why }) => `${count} undecided: ${why}`),
      ];
    };
  }
  const refunds = (amounts: unknown[]) => async (rig: Rig) => {
    for (const amount of amounts) await refund(rig, amount);
  };
  const rule = (when: string, then = 'ask') => ({ when, then });

  test('judges a new rule by the values that were shown, and counts apart what it cannot judge', async () => {
    const under = await recorded({ ...LIMITS, show: ['args.amount'] }, refunds([10, 30, 40, 60, 6000]));
    expect(await under({})).toEqual([]);
    expect(await under({ rules: [rule('args.amount > 20')] })).toEqual(['1 reject>hold', '2 admit>hold']);
    expect(await under({ rules: [...LIMITS.rules, rule('has(args.urgent)')] })).toEqual([
      '3 undecided: the receipts lack values for refund: when has(args.urgent). They were not under show as plain keys, or were absent or too long',
    ]);
  });

  test('knows from a receipt what an unchanged rule or budget said, though nothing was shown', async () => {
    const under = await recorded({ ...LIMITS, budget: budget(45) }, refunds([10, 30, 40, 60, 6000]));
    expect(await under({ show: ['args.order'] })).toEqual([]);
    expect(await under({ rules: [rule('args.amount > 20')], budget: undefined })).toEqual([
      expect.stringMatching(/^5 undecided/),
    ]);
  });

  test('tells a key that the request lacked from a value that was cut short', async () => {
    const under = await recorded({ show: ['args.amount', 'args.note'] }, async (rig) => {
      for (const note of [undefined, 'x!', `${'x'.repeat(600)}!`])
        await rig.bound(planner, 'POST', '/refunds', { amount: 1, note });
    });
    expect(await under({ rules: [rule("has(args.note) && args.note.endsWith('!')")] })).toEqual([
      '1 admit>hold',
      expect.stringMatching(/^1 undecided/),
    ]);
  });

  test('finds no change in a call that was refused because its hold had been rejected', async () => {
    const traffic = async (rig: Rig) => {
      const { id } = (await refund(rig, 60)).json;
      await rig.admin('POST', `/holds/${id}/reject`);
      expect((await refund(rig, 60)).json.code).toBe('denied');
      expect(rig.receipts().at(-1)).toMatchObject({ event: 'decision', decision: 'reject', hold: id });
    };
    const under = await recorded(LIMITS, traffic, { on_hold: 'wait', hold_wait: '1ms' });
    expect(await under({})).toEqual(['1 undecided: it followed an earlier hold']);
  });

  test('asks for no value that is there, when an earlier request leaves the use of a budget unknown', async () => {
    const under = await recorded({ show: ['args.amount'] }, refunds([undefined, 10, 20]));
    expect(await under({ budget: budget(100) })).toEqual([
      '2 undecided: an earlier request could not be judged, so what it used of refund: budget of 100 per 1d is not known',
      '1 undecided: the receipts lack values for refund: budget of 100 per 1d. They were not under show as plain keys, or were absent or too long',
    ]);
  });

  test('adds up a new budget, with approved calls once and with the time before --since', async () => {
    let since = 0;
    const under = await recorded({ ...LIMITS, show: ['args.amount'] }, async (rig) => {
      const { id } = (await refund(rig, 60)).json;
      await rig.admin('POST', `/holds/${id}/approve`);
      await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
      since = Date.now();
      await refunds([30, 20, 10, 1])(rig);
    });
    expect(await under({ budget: budget(121) })).toEqual([]);
    expect(await under({ budget: budget(100) }, since)).toEqual(['2 admit>hold']);
    expect(await under({ budget: budget(121), rules: [] })).toEqual(['1 hold>admit']);
    expect(await under({ budget: { ...budget(100), sum: 'args.fee' } })).toEqual([
      expect.stringMatching(/^4 undecided: .* refund: budget of 100 per 1d/),
    ]);
  });
});

describe('warnings', () => {
  const warningsOf = async (edit) => loadSnapshot((await Rig.prepare(edit)).configFile).warnings;

  test('a rule that allows is pointed out', async () => {
    const rules = [...LIMITS.rules, { when: 'args.amount < 5', then: 'allow' }];
    expect(await warningsOf(withCalls({ 'tools/call:x': { rules } }, { refund: { rules } }))).toEqual([
      expect.stringMatching(/yaml:\d+: policy.intents.refund.rules.2.then: changes nothing/),
      expect.stringMatching(/yaml:\d+: policy.routes.0.calls.*rules.2.then: changes nothing/),
    ]);
  });

  test('a parameter that no route has is pointed out', async () => {
    const rules = [{ when: "params.id == '1' || has(params.other)", then: 'ask' }];
    const warnings = await warningsOf((config) => {
      withCalls({ 'tools/call:x': { show: 'params.id' } }, { refund: { rules } })(config);
      config.policy.routes.push({ path: '/refunds', action: 'refund' }, { path: '/refunds/{id}', action: 'refund' });
    });
    expect(warnings).toEqual([
      expect.stringMatching(
        /yaml:\d+: policy.intents.refund: reads params.other, but is on no route that has \{other}/,
      ),
      expect.stringMatching(/yaml:\d+: policy.routes.0.calls.tools\/call:x: reads params.id, but/),
    ]);
  });

  test.each([
    [{ 'tools/call:x': { approvals: 2 } }, {}, 1],
    [{ 'tools/call:x': { approvals: 2, effect: 'report' }, 'tools/call:*': 'ask' }, {}, 1],
    [{ 'tools/call:x': 'deny' }, { approvals: 2 }, 1],
    [{ 'tools/call:x': 'ask' }, { approvals: 2 }, 0],
    [{ 'tools/call:x': { approvals: 2 } }, { effect: 'ask' }, 0],
    [{ 'tools/call:x*': { approvals: 2 }, 'tools/call:*y': 'ask' }, {}, 0],
    [{ 'tools/call:x': { approvals: 2, class: 'read_team' } }, {}, 0],
    [{ 'tools/call:x': { approvals: 2, budget: budget(1) } }, {}, 0],
    [{ 'tools/call:x': { approvals: 2, ...LIMITS } }, {}, 0],
  ])('approvals in %j under %j give %i', async (calls, intent, count) => {
    expect(await warningsOf(withCalls(calls, { mcp_use: intent }))).toEqual(
      Array(count).fill(expect.stringContaining('approvals: changes nothing')),
    );
  });
});
