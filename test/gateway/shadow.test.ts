import { expect, test } from 'vitest';
import { Actor, planner, stranger } from '../support/actors.js';
import { expectRefused } from '../support/refusals.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';
import { accepted, airlock, outcome, withAttester } from '../support/signed-documents.js';

const forger = new Actor(planner.name);

const start = (mode = 'shadow') =>
  Rig.start((config) => {
    withAttester(config);
    config.mode = mode;
    config.policy.intents = {
      pay: { class: 'financial' },
      vote: { class: 'governance' },
      once: { rate_limit: '1/hour' },
      ains_register: { forward: true },
    };
    config.policy.routes = ['pay', 'vote', 'once'].map((action) => ({ path: `/${action}`, action }));
  });

const holds = async (rig: Rig) => (await rig.admin('GET', '/holds')).json.holds;
const twice = async (send) => (await send(), send());

test.each<[string, (rig: Rig) => Promise<any>, string, string?]>([
  ['admitted', (rig) => rig.push(planner), 'admit #14058', planner.name],
  ['held', (rig) => rig.push(stranger), 'hold #11051', stranger.name],
  ['below the floor', (rig) => rig.send('GET', '/once', stranger.jis()), 'reject #11051', stranger.name],
  ['from another sender', (rig) => rig.push(stranger, { from_agent: 'planner' }), 'reject #11051', stranger.name],
  ['over its rate', (rig) => twice(() => rig.send('GET', '/once', planner.jis())), 'reject #14058', planner.name],
  ['without a route', (rig) => rig.send('GET', '/nowhere'), 'reject #00000'],
  [
    'unsigned',
    (rig) => rig.send('POST', PUSH, { 'cortex-actor': planner.name }, messageFrom(planner)),
    'reject #00000',
  ],
  ['forged', (rig) => rig.push(forger), 'reject #00000'],
  ['replayed', (rig) => ((proof) => twice(() => rig.push(planner, {}, proof)))(planner.jis()), 'reject #00000'],
])(
  'a request that is %s is forwarded, and both caller and agent see the would-be decision',
  async (_name, send, expected, actor) => {
    const rig = await start();
    const response = await send(rig);
    expect([response.status, outcome(response), response.headers['cortex-mode']]).toEqual([200, expected, 'shadow']);
    const seen = rig.agent.received.at(-1)!;
    expect([outcome(seen), seen.headers['cortex-mode'], seen.headers['cortex-actor']]).toEqual([
      expected,
      'shadow',
      actor,
    ]);
    expect(await holds(rig)).toEqual([]);
    if (actor)
      expect(rig.receipts()).toContainEqual(
        expect.objectContaining({ actor, mode: 'shadow', decision: expected.split(' ')[0] }),
      );
  },
);

const declaring = (action_class) => messageFrom(planner, { metadata: { action_class } });

test.each([
  ['POST /pay', ''],
  ['POST /VOTE/', ''],
  [`POST ${PUSH}`, declaring('financial')],
  [`POST ${PUSH}`, declaring(' Governance ')],
  ['POST /api/snaft/propose', '{"to":"worker"}'],
  ['PUT /api/snaft/propose', ''],
  ['POST /api/cortex/evidence', '{}'],
  ['GET /api/cortex/holds/none', ''],
  ['PUT /api/cortex/check', ''],
])('%s %s is treated as in enforce, whatever its proof', async (line, body) => {
  const [method, target] = line.split(' ');
  const proofs = [
    () => ({}),
    () => ({ 'x-agent-id': planner.name }),
    () => forger.jis(),
    () => planner.jis('old:1'),
    () => stranger.jis(),
    () => planner.rfc9421(method, target, body),
  ];
  const [shadow, enforce] = [await start(), await start('enforce')];
  for (const proof of proofs) {
    const responses = [
      await shadow.send(method, target, proof(), body),
      await enforce.send(method, target, proof(), body),
    ];
    const [first, second] = responses.map((response) => [
      response.status,
      response.json.code,
      outcome(response),
      response.headers['cortex-mode'],
    ]);
    expect(first).toEqual(second);
  }
  expect(shadow.agent.received).toEqual([]);
});

test("one of the gateway's own routes is enforced even where it is forwarded", async () => {
  const rig = await start();
  expectRefused(rig, await rig.send('POST', '/api/ains/claim/start'), 'unsigned');
  expectRefused(rig, await rig.send('POST', '/api/ains/claim/start', forger.jis()), 'bad_proof');
  expect((await rig.send('POST', '/api/ains/claim/start', planner.jis())).json).toEqual({ status: 'taken' });
});

test('an ambiguous message is not forwarded, signed or not, because it might be a payment', async () => {
  const rig = await start();
  const body = '{"to":"worker","metadata":{},"metadata":{"action_class":"financial"}}';
  for (const proof of [{}, forger.jis(), planner.jis()])
    expectRefused(rig, await rig.send('POST', PUSH, proof, body), 'bad_request');
});

test('only financial holds are released while shadow mode is on', async () => {
  const rig = await start('enforce');
  const { json: message } = await rig.push(stranger);
  await rig.reconfigure((config) => (config.mode = 'shadow'));
  await rig.admin('PUT', '/relations/stranger', {});
  await rig.admin('POST', `/holds/${message.id}/approve`);
  const { json: payment } = await rig.bound(planner, 'POST', '/pay');
  await rig.admin('POST', `/holds/${payment.id}/approve`);
  await expect.poll(() => rig.holdStatus(payment.id)).toBe('delivered');
  expect([await rig.holdStatus(message.id), rig.agent.received.length]).toEqual(['held', 1]);
  await rig.reconfigure((config) => (config.mode = 'enforce'));
  await expect.poll(() => rig.holdStatus(message.id)).toBe('delivered');
});

test('an Airlock attestation is not spent', async () => {
  const rig = await start();
  const run = async () => (await rig.send('POST', '/api/airlock/run', planner.jis(), 'job')).headers['cortex-decision'];
  await accepted(rig, airlock(planner, 'job'));
  expect([await run(), await run()]).toEqual(['admit', 'admit']);
  await rig.reconfigure((config) => (config.mode = 'enforce'));
  expect([await run(), await run()]).toEqual(['admit', 'hold']);
});

test('a challenge is spent only on a route that is enforced', async () => {
  const rig = await start();
  const { challenge: nonce } = (await rig.send('POST', '/api/mux/route/challenge', {}, '{"agent":"stranger"}')).json;
  const send = async (target) => outcome(await rig.send('GET', target, stranger.rfc9421('GET', target, '', { nonce })));
  expect([await send('/once'), await send('/pay'), await send('/vote')]).toEqual([
    'reject #12051',
    'reject #12051',
    'reject #11051',
  ]);
});

test('a challenge is spent by a call whose additional action is enforced', async () => {
  const rig = await start();
  const calls = { SendMessage: 'once', CreateTaskPushNotificationConfig: 'pay' };
  await rig.reconfigure(({ policy }) => (policy.routes = [{ path: '/a2a', protocol: 'a2a', action: 'once', calls }]));
  const { challenge: nonce } = (await rig.send('POST', '/api/mux/route/challenge', {}, '{"agent":"stranger"}')).json;
  const params = {
    message: { parts: [] },
    configuration: { taskPushNotificationConfig: { url: 'https://a.example' } },
  };
  const send = async (id) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id, method: 'SendMessage', params });
    return outcome(await rig.send('POST', '/a2a', stranger.rfc9421('POST', '/a2a', body, { nonce }), body));
  };
  expect([await send(1), await send(2)]).toEqual(['reject #12051', 'reject #11051']);
});

test('a request that is forwarded in spite of its refusal names its receipt to both ends', async () => {
  const rig = await start();
  const { headers } = await rig.send('GET', '/once', stranger.jis());
  expect(rig.receipts()).toMatchObject([{ seq: 1, decision: 'reject' }]);
  expect(headers['cortex-receipt']).toMatch(/-1$/);
  expect(rig.agent.received[0]!.headers['cortex-receipt']).toBe(headers['cortex-receipt']);
});

test.each(['shadow', 'enforce'])(
  'in %s mode the log names the rule, and says whether the request ran',
  async (mode) => {
    const rig = await Rig.start((config) => {
      config.mode = mode;
      config.policy.intents = { ipoll_push: { rules: [{ when: 'size(args.content) > 0', then: 'ask' }] } };
    });
    await rig.push(planner);
    const [line] = rig.logs.filter(({ msg }) => msg === 'decided');
    expect(line).toMatchObject({
      decision: 'hold',
      operation: 'PUSH',
      rule: 'ipoll_push: when size(args.content) > 0',
    });
    expect(line.mode).toBe(mode === 'shadow' ? 'shadow' : undefined);
  },
);
