import { describe, expect, it } from 'vitest';
import { operator, planner, worker } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { callTool, guarding, LIMITS, refund, withCalls } from './support.js';

const ASK = 'refund: when args.amount > 50';
const DENY = 'refund: when args.amount > 5000';

async function check(rig: Rig, action: string, query = {}, asker = planner) {
  const search = new URLSearchParams({ action, ...query }).toString();
  return (await rig.bound(asker, 'GET', `/api/cortex/check?${search}`)).json;
}

describe('check', () => {
  it('judges arguments and the budget as a request would be, and spends nothing', async () => {
    const rig = await Rig.start(guarding({ ...LIMITS, budget: { sum: 'args.amount', limit: 70, per: '1d' } }));
    const rules: unknown[] = [];
    for (const amount of [40, 40, 30, 60, 6000, '5']) {
      const advice = await check(rig, 'refund', { args: JSON.stringify({ amount }) });
      expect(advice.decision).toBe((await refund(rig, amount)).headers['cortex-decision']);
      expect(advice.may_tighten).toBeUndefined();
      rules.push(advice.rule);
    }
    const budget = 'refund: budget of 70 per 1d';
    expect(rules).toEqual([undefined, budget, undefined, budget, DENY, DENY]);
  });

  it('without arguments names the rules that could still tighten the answer', async () => {
    const rig = await Rig.start(guarding(LIMITS));
    expect(await check(rig, 'refund')).toMatchObject({ decision: 'admit', may_tighten: [ASK, DENY] });
    await rig.reconfigure(guarding({ ...LIMITS, effect: 'ask' }));
    const { details } = (await rig.bound(planner, 'GET', `/api/cortex/permissions/${planner.name}`)).json;
    expect(details.refund).toMatchObject({ decision: 'hold', rule: 'refund: ask', may_tighten: [DENY] });
  });

  it('does not judge a rule on the path by a path that it made up', async () => {
    const rig = await Rig.start(guarding({ rules: [{ unless: "path == '/refunds'", then: 'deny' }] }));
    expect(await check(rig, 'refund', { args: '{}' })).toMatchObject({
      decision: 'admit',
      may_tighten: ["refund: unless path == '/refunds'"],
    });
  });

  it.each(['{', '{"amount":1,"Amount":99}', '{"amount":50.00000000000000001}', '1},"x":{'])(
    'refuses the arguments %s',
    async (args) => {
      const rig = await Rig.start(withCalls({ 'tools/call:refund': 'refund' }, { refund: LIMITS }));
      for (const action of ['refund', 'tools/call:refund'])
        expect(await check(rig, action, { args })).toMatchObject({ code: 'bad_request' });
    },
  );

  it('answers for an MCP call as the route does', async () => {
    const calls = { 'tools/call:read_*': 'allow', 'tools/call:*_all': 'deny', 'tools/call:refund': LIMITS };
    const rig = await Rig.start(withCalls(calls));
    const decisions: string[] = [];
    for (const [name, amount] of [['read_a'], ['read_all'], ['refund', 5], ['refund', 60], ['other']] as const) {
      const { decision } = await check(rig, `tools/call:${name}`, { args: JSON.stringify({ amount }) });
      expect(decision).toBe((await callTool(rig, name, { amount })).decision);
      decisions.push(decision);
    }
    expect(decisions).toEqual(['admit', 'reject', 'admit', 'hold', 'reject']);
    expect((await check(rig, 'tools/call:other')).reason).toContain('has an entry that covers "tools/call:other"');
  });

  it('knows A2A calls, and asks which route is meant where several have a call', async () => {
    const rig = await Rig.start((config) => {
      config.policy.intents.use = {};
      config.policy.routes = [
        { path: '/a', protocol: 'a2a', action: 'use', calls: { SendMessage: LIMITS } },
        { path: '/b', protocol: 'mcp', action: 'use', calls: { 'tools/call:*': 'ask' } },
        { path: '/c', protocol: 'mcp', action: 'use', calls: { 'tools/call:*': 'deny' } },
      ];
    });
    for (const call of ['SendMessage', 'message/send'])
      expect(await check(rig, call, { args: '{"amount":60}' })).toMatchObject({ action: call, decision: 'hold' });
    expect((await check(rig, 'tools/call:x')).reason).toContain('Name one: /b, /c.');
    expect((await check(rig, 'tools/call:x', { route: '/c' })).rule).toBe('tools/call:* at /c: deny');
  });

  it('tells an outsider nothing of calls or rules', async () => {
    const rig = await Rig.start((config) => {
      withCalls({ 'tools/call:refund': LIMITS })(config);
      config.policy.intents.ipoll_push = {
        rules: [{ when: 'true', then: 'ask', reason: 'A secret' }, ...LIMITS.rules],
      };
    });
    const ask = async (action) => (await rig.send('GET', `/api/cortex/check?agent=planner.aint&action=${action}`)).text;
    expect((await ask('tools/call:refund')).replace('refund', 'absent')).toBe(await ask('tools/call:absent'));
    expect(await ask('ipoll_push')).not.toMatch(/secret|amount/);
    expect((await rig.send('GET', `/api/ains/resolve/${worker.name}`)).text).not.toContain('secret');
    expect((await check(rig, 'ipoll_push', { agent: planner.name }, operator)).reason).toContain('A secret');
  });
});
