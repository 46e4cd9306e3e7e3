import { describe, expect, it } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { explain } from '../../src/receipts/explain.js';
import { Actor, planner, stranger } from '../support/actors.js';
import { Rig } from '../support/rig.js';
import { callTool, guarding, LIMITS, refund, rpc, sendText, waitingHolds, withCalls } from './support.js';

describe('rules on a plain route', () => {
  it('let the strictest decide, and name it in the answer, the hold and the receipt', async () => {
    const rig = await Rig.start(guarding({ ...LIMITS, show: ['args.amount', 'args.absent'] }));
    expect((await refund(rig, 50)).status).toBe(200);
    const held = await refund(rig, 50.01);
    expect(held.json).toMatchObject({ needs: ['approval'], rule: 'refund: when args.amount > 50' });
    expect(held.json.reason).toBe('A rule of refund says: ask when args.amount > 50. An operator can approve it.');
    expect((await refund(rig, 5001)).json).toMatchObject({
      code: 'denied',
      reason: 'Large refunds go through finance.',
      rule: 'refund: when args.amount > 5000',
    });
    expect((await refund(rig, 1)).status).toBe(200);
    expect((await waitingHolds(rig))[0].shown).toEqual({ 'args.amount': 50.01 });
    const receipts = rig.receipts().filter(({ action }) => action === 'refund');
    expect(receipts.map(({ decision, rule, shown }) => [decision, rule, shown['args.amount']])).toEqual([
      ['admit', undefined, 50],
      ['hold', 'refund: when args.amount > 50', 50.01],
      ['reject', 'refund: when args.amount > 5000', 5001],
      ['admit', undefined, 1],
    ]);
  });

  it('apply when they cannot be evaluated, and loosen neither a floor nor a class', async () => {
    const rig = await Rig.start(guarding(LIMITS));
    expect((await refund(rig, undefined)).json.reason).toMatch(/finance\. It cannot be evaluated.*is missing/);
    expect((await refund(rig, '1')).json.reason).toMatch(/wrong type/);
    expect((await refund(rig, 1, stranger)).json.needs).toEqual(['relation']);
    await rig.reconfigure(guarding({ effect: 'allow', class: 'financial' }));
    expect((await refund(rig, 1)).json).toMatchObject({ needs: ['approval'] });
    expect(rig.agent.received).toEqual([]);
  });

  it('see the method, the decoded path, its parameters, the query and a form', async () => {
    const unless = `method == 'POST' && path == '/orders/a b' && params.id == 'a b' && query.by == actor && args['m[k]'] == '1'`;
    const rig = await Rig.start(guarding({ rules: [{ unless, then: 'deny' }] }, { path: '/orders/{id}' }));
    const send = (target) => sendText(rig, 'm%5Bk%5D=1&m[j]=2', 'application/x-www-form-urlencoded', target);
    expect((await send('/%6frders/a%20b?by=planner.aint')).status).toBe(200);
    expect((await send('/orders/a%20b?by=other.aint')).status).toBe(403);
  });

  it('on the path are not passed by another spelling of it', async () => {
    const rules = [{ when: "path == '/api/keys'", then: 'deny' }];
    const rig = await Rig.start(guarding({ rules }, { path: '/api/**', allow_in_path: [';'] }));
    for (const target of ['/api/keys', '/api/keys/', '/API/keys/', '/api/KEYS', '/api/keys%20', '/api/keys;a'])
      expect([target, (await sendText(rig, '{}', undefined, target)).json.code]).toEqual([target, 'denied']);
    expect((await sendText(rig, '{}', undefined, '/api/Other')).status).toBe(200);
    expect(rig.agent.received).toHaveLength(1);
  });

  it.each([
    [{ unless: "path == '/files'" }, [200, 200, 403]],
    [{ unless: "glob(path, '/files/*')" }, [403, 403, 200]],
    [{ when: "size(path.split('/')) < 3" }, [403, 403, 200]],
    [{ when: "path == '/files/'" }, [403, 403, 200]],
    [{ when: "path.startsWith('/files/')" }, [200, 403, 403]],
  ])('are not passed by a trailing slash: %j', async (rule, expected) => {
    const rig = await Rig.start(guarding({ rules: [{ ...rule, then: 'deny' }] }, { path: '/files/**' }));
    const statuses: number[] = [];
    for (const target of ['/files', '/files/', '/files/a'])
      statuses.push((await sendText(rig, '{}', undefined, target)).status);
    expect(statuses).toEqual(expected);
  });

  it('promise no approval to a caller who can never meet the floor', async () => {
    const rig = await Rig.start(guarding({ effect: 'ask', families: ['waint'] }));
    expect((await refund(rig, 1)).json.reason).toMatch(/for .waint names only.* no one can approve it.$/);
  });

  it.each([
    ['GET', {}, {}, ' A GET is held only on a route with on_hold: wait.'],
    ['GET', { stream: true }, {}, ''],
    ['POST', {}, { on_shortfall: 'reject' }, ' refund has on_shortfall: reject.'],
  ])('that ask of a %s on %j %j are named, and promise no approval', async (method, route, intent, hint) => {
    const rules = [{ when: 'true', then: 'ask', reason: 'Exports need a person' }];
    const rig = await Rig.start(guarding({ rules, ...intent }, { method, ...route }));
    expect((await rig.send(method, '/refunds', planner.jis())).json).toMatchObject({
      code: 'below_floor',
      rule: 'refund: when true',
      reason: `Exports need a person. This request cannot be held, so no one can approve it.${hint}`,
    });
    expect(explain(rig.receipts().at(-1))).toBe('It lacked approval, and could not be held. Exports need a person.');
  });

  it('refuse a request that the agent could read differently', async () => {
    const rules = [
      { when: 'has(args.force) || has(args.items) && args.items.exists(i, has(i.max_price))', then: 'deny' },
    ];
    const rig = await Rig.start(guarding({ rules }));
    const form = 'application/x-www-form-urlencoded';
    for (const [body, status, type, target] of [
      ['{"a":{"b":[{"c":1,"c":2}]}}', 400],
      ['{"a":{"k":1,"\\u212a":2}}', 400],
      ['{"Force":true}', 400],
      ['{"items":[{"maxPrice":1}]}', 400],
      ['{"__proto__":{"force":true}}', 400],
      ['{"n":9007199254740993}', 400],
      ['{"n":50.000000000000000001}', 400],
      ['{"n":1e400}', 400],
      ['{"n":1e-400}', 400],
      ['{"n":1,}', 400],
      [`${'['.repeat(5000)}${']'.repeat(5000)}`, 400],
      ['{}', 400, undefined, '/refunds?force=1'],
      ['a=1&a=2', 400, form],
      ['force[]=1', 400, form],
      ['a=1;force=1', 400, form],
      ['force=1', 415, `${form}; charset=utf-16`],
      ['<force/>', 415, 'text/xml'],
      ['{"force":1}', 403, form],
      ['\ufeff{"force":1}', 403],
      ['{"n":[0.10000000000000001,1.50,-0,1E2,5e-324],"meta":{"Force":1},"a_b":1,"ab":2}', 200],
      ['', 200],
    ] as const)
      expect([body, (await sendText(rig, body, type, target)).status]).toEqual([body, status]);
  });

  it('forward JSON as JSON, whatever it was labelled', async () => {
    const rig = await Rig.start(guarding(LIMITS));
    await sendText(rig, '{"amount":1,"x":"&amount=9999&"}', 'application/x-www-form-urlencoded');
    expect(rig.agent.received[0].headers['content-type']).toBe('application/json');
  });

  it('refuse nothing for the sake of show, and keep only a bounded value', async () => {
    const rig = await Rig.start(guarding({ show: ['args.note', 'path'] }));
    for (const body of ['<a/>', '{"note":1,"note":2}', JSON.stringify({ note: 'x'.repeat(9000), card: '4242' })])
      expect((await sendText(rig, body)).status).toBe(200);
    expect(rig.receipts().flatMap(({ shown }) => shown ?? [])).toEqual([
      { path: '/refunds' },
      { path: '/refunds' },
      { path: '/refunds', 'args.note': `${'x'.repeat(512)}…` },
    ]);
  });

  it('hold for a caller without a proof too, who cannot be asked about', async () => {
    const rig = await Rig.start(guarding({ ...LIMITS, required_posture: '#00000' }));
    const statuses = [1, 51, 5001].map(
      async (amount) => (await rig.send('POST', '/refunds', {}, `{"amount":${amount}}`)).status,
    );
    expect(await Promise.all(statuses)).toEqual([200, 401, 403]);
  });

  it('only record in shadow mode, also for a body that they cannot read', async () => {
    const rig = await Rig.start((config) => (guarding(LIMITS)(config), (config.mode = 'shadow')));
    expect([(await refund(rig, 5001)).status, (await sendText(rig, '<a/>', 'text/xml')).status]).toEqual([200, 200]);
    expect(rig.receipts().flatMap(({ code }) => code ?? [])).toEqual(['denied', 'unsupported_body']);
  });
});

describe('a hold under rules', () => {
  it('is delivered once approved, and stays held through reviews until then', async () => {
    const rig = await Rig.start(guarding(LIMITS));
    const { id } = (await refund(rig, 60)).json;
    const other = (await refund(rig, 1, stranger)).json.id;
    await rig.admin('PUT', `/relations/${stranger.name}`, { intents: ['refund'] });
    await expect.poll(() => rig.holdStatus(other)).toBe('delivered');
    expect(await rig.holdStatus(id)).toBe('held');
    await rig.admin('POST', `/holds/${id}/approve`);
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  });

  it('is judged again under a new config', async () => {
    const rig = await Rig.start(guarding(LIMITS));
    const [small, large] = [(await refund(rig, 60)).json.id, (await refund(rig, 900)).json.id];
    await rig.reconfigure(guarding({ rules: [{ when: 'args.amount > 100', then: 'deny' }] }));
    await expect
      .poll(async () => [await rig.holdStatus(small), await rig.holdStatus(large)])
      .toEqual(['delivered', 'rejected']);
  });

  it('needs as many different people as approvals says', async () => {
    const second = new Actor('second.saint');
    const rig = await Rig.start((config) => {
      guarding({ effect: 'ask', approvals: 2 })(config);
      config.operators[second.name] = { public_key: second.publicKey };
    });
    const { id } = (await refund(rig, 1)).json;
    await rig.admin('POST', `/holds/${id}/approve`);
    expect((await rig.admin('POST', `/holds/${id}/approve`)).json).toMatchObject({
      status: 'held',
      approvals_needed: 2,
    });
    await rig.admin('POST', `/holds/${id}/approve`, undefined, second);
    await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  });
});

describe('rules on other protocols', () => {
  it('read an I-Poll message and the params of an A2A call', async () => {
    const rig = await Rig.start((config) => {
      config.policy.intents = {
        a2a_use: {},
        ipoll_push: { rules: [{ when: "args.content.contains('rm')", then: 'deny' }] },
      };
      const calls = {
        SendMessage: { rules: [{ when: "args.message.parts.exists(p, p.text == 'rm')", then: 'deny' }] },
      };
      config.policy.routes = [{ path: '/a2a', protocol: 'a2a', action: 'a2a_use', calls }];
    });
    for (const [text, decision] of [
      ['ls', 'admit'],
      ['rm', 'reject'],
    ]) {
      const params = { message: { parts: [{ text }] } };
      const responses = [
        await rig.push(planner, { content: text }),
        await rpc(rig, 'message/send', params, '/a2a'),
        await rig.bound(planner, 'POST', '/a2a/message:send', params),
      ];
      expect(responses.map(({ headers }) => headers['cortex-decision'])).toEqual([decision, decision, decision]);
    }
  });

  it('take effects, short forms and patterns under calls', async () => {
    const calls = {
      'tools/call:read_*': 'allow',
      'tools/call:*_secret': 'deny',
      'tools/call:read_own_secret': 'report',
      'tools/call:*_refund*': 'refund',
      'tools/call:pay': { class: 'financial' },
      'tools/call:write': { rules: [{ unless: "under(args.path, '/data/out')", then: 'deny' }] },
      'tools/call:*': 'ask',
      'resources/read:file:///data/*': 'allow',
    };
    const rig = await Rig.start(withCalls(calls, { refund: LIMITS }));
    for (const [name, decision, args] of [
      ['read_file', 'admit'],
      ['read_secret', 'reject'],
      ['read_SECRET', 'reject'],
      ['READ_file', 'hold'],
      ['read_own_secret', 'admit'],
      ['move', 'hold'],
      ['pay', 'hold'],
      ['read_refunds', 'admit', { amount: 1 }],
      ['read_refunds', 'hold', { amount: 51 }],
      ['write', 'admit', { path: '/data/out/a' }],
      ['write', 'reject', { path: '/data/out/../a' }],
    ] as const)
      expect([name, (await callTool(rig, name, args)).decision]).toEqual([name, decision]);
    expect((await rpc(rig, 'resources/read', { uri: 'file:///data/a' })).decision).toBe('admit');
    expect((await rpc(rig, 'resources/read', { uri: 'file:///data/%2e%2e/etc' })).decision).toBe('reject');

    const hold = (await waitingHolds(rig)).find(({ action }) => action === 'refund');
    await rig.admin('POST', `/holds/${hold.id}/approve`);
    expect((await callTool(rig, 'read_refunds', { amount: 51 })).decision).toBe('admit');
  });

  it('hold an ask even where the route rejects strangers', async () => {
    const rig = await Rig.start(withCalls({ 'tools/call:*': 'ask' }, { mcp_use: { on_shortfall: 'reject' } }));
    expect((await callTool(rig, 'any')).decision).toBe('hold');
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'any' } };
    expect((await rig.bound(stranger, 'POST', '/mcp', call)).headers['cortex-decision']).toBe('reject');
  });

  it('prefer an intent that is named like an effect', async () => {
    const rig = await Rig.start(withCalls({ 'tools/call:*': 'deny' }, { deny: {} }));
    expect((await callTool(rig, 'any')).decision).toBe('admit');
  });
});

it("a denial over A2A's REST names its rule", async () => {
  const rig = await Rig.start(
    guarding(
      { effect: 'deny' },
      { method: undefined, path: '/a2a', protocol: 'a2a', calls: { SendMessage: 'refund' } },
    ),
  );
  const { json } = await rig.bound(planner, 'POST', '/a2a/message:send', { message: { messageId: 'm' } });
  expect(json.error.details[0].metadata).toEqual({ rule: 'refund: deny' });
});

describe('a mistake in the rules', () => {
  const load = (intent: string, route = '') =>
    parseSnapshot(
      'c.yaml',
      `name: a.aint\nupstream: http://127.0.0.1:1\npolicy:\n  intents:\n    refund:\n      ${intent}\n  routes:\n    - { path: /r, action: refund, ${route} }\n`,
    );

  it.each([
    [
      'rules:\n        - { when: "true", then: ask }\n        - { when: "args.a >", then: ask }',
      '',
      /^c.yaml:8: .*rules.1.when: /,
    ],
    ['rules: [{ then: ask }]', '', /c.yaml:6: .*needs either when or unless/],
    ['rules: [{ when: "true", then: hold }]', '', /then: .*"allow"/],
    ['budget: { sum: actor, limit: 1, per: day }', '', /budget.sum: must be a number/],
    ['budget: { limit: "$5", per: 1d }', '', /budget.limit: must be a number, without a unit/],
    ['budget: { limit: -1, per: 1d }', '', /budget.limit: must be at least 0$/],
    ['budget: { limit: 1, per: 0s }', '', /budget.per: must be more than 0$/],
    ['budget: { limit: 1, per: 500ms }', '', /budget.per: must be at least 1s$/],
    ['budget: { limit: "-5", per: 1d }', '', /budget.limit: must be at least 0$/],
    ['budget: { limit: 1, per: 400000d }', '', /budget.per: is too long$/],
    ['budget: { limit: 1, per: 1d, reason: "" }', '', /reason: must not be empty$/],
    ['approvals: 1.5', '', /approvals: must be a whole number$/],
    ['approvals: 11', '', /approvals: must be at most 10$/],
    [`budget: { limit: 1, per: 1d, reason: ${'a'.repeat(501)} }`, '', /reason: must have at most 500 characters$/],
    ['show: [arg.a]', '', /show.0: Unknown variable/],
    ['rules: [{ when: "query.a == \'\'", then: ask }]', 'stream: true', /c.yaml:8: .*cannot be streamed/],
    [
      '{}',
      'protocol: mcp, calls: { "tools/call:a": alow }',
      /alow, which is not under policy.intents, nor one of allow/,
    ],
    ['{}', 'protocol: mcp, calls: { "tools/call:a": { effect: alow } }', /calls.tools\/call:a.effect: .*"allow"/],
    ['{}', 'protocol: mcp, calls: { "tools/call:a": { class: nope } }', /class: is not a class/],
  ])('stops the config from loading: %s %s', (intent, route, message) => {
    expect(() => load(intent, route)).toThrow(message);
  });
});
