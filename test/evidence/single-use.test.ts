import { describe, expect, test } from 'vitest';
import { planner, stranger } from '../support/actors.js';
import { stepClock } from '../support/clock.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { accepted, airlock, lab, now, submit, withAttester } from '../support/signed-documents.js';

describe('an Airlock attestation', () => {
  const BODY = '{"run":"build"}';
  const start = (intent = {}) =>
    Rig.start((config) => {
      withAttester(config);
      config.actors[stranger.name].relation = { intents: ['airlock_run'] };
      config.policy.intents.airlock_run = intent;
    });
  const run = (rig: Rig, body = BODY, proof = planner.jis()) => rig.send('POST', '/api/airlock/run', proof, body);

  test('admits its body once, and only for its subject', async () => {
    const rig = await start({ on_shortfall: 'reject' });
    const document = airlock(planner, BODY);
    await accepted(rig, document);
    await accepted(rig, document);
    expectRefused(rig, await run(rig, `${BODY} `), 'below_floor');
    expectRefused(rig, await run(rig, BODY, stranger.jis()), 'below_floor');
    expect((await run(rig)).status).toBe(200);
    await rig.stop();
    await rig.start();
    expectRefused(rig, await submit(rig, document), 'denied', 1);
    expectRefused(rig, await run(rig), 'below_floor', 1);
  });

  test.each([
    ['reject', 403],
    ['hold', 202],
  ])('admits one of many concurrent requests, and the others get %s', async (on_shortfall, status) => {
    const rig = await start({ on_shortfall });
    await accepted(rig, airlock(planner, BODY));
    // Lets the review that the attestation started finish, so that no hold joins the race.
    await rig.gateway!.services.holdReview.task.idle();
    const responses = await Promise.all(Array.from({ length: 12 }, () => run(rig)));
    expect(responses.map((response) => response.status).sort()).toEqual([200, ...Array(11).fill(status)]);
    expect(rig.agent.received).toHaveLength(1);
  });

  test('is not spent by a replay, or by a request over the rate limit', async () => {
    const rig = await start({ on_shortfall: 'reject', rate_limit: '1/minute' });
    await accepted(rig, airlock(planner, 'first'));
    await accepted(rig, airlock(planner, BODY));
    const proof = planner.jis();
    await run(rig, 'first', proof);
    expectRefused(rig, await run(rig, BODY, proof), 'replayed_proof', 1);
    expectRefused(rig, await run(rig), 'rate_limited', 1);
    stepClock(61);
    expect((await run(rig)).status).toBe(200);
  });

  test.each([
    ['it expires', () => stepClock(3601)],
    ['it is withdrawn', (rig, id) => rig.admin('DELETE', `/documents/${id}`)],
    ['its attester is revoked', (rig) => rig.admin('POST', '/revoke', { agent: lab.name })],
  ])('admits nothing once %s', async (_name, change) => {
    const rig = await start({ on_shortfall: 'reject' });
    await change(rig, await accepted(rig, airlock(planner, BODY)));
    expectRefused(rig, await run(rig), 'below_floor');
  });

  test('releases one of two holds, and stays valid while that delivery is retried', async () => {
    const rig = await start();
    const holds = [(await run(rig)).json, (await run(rig)).json];
    expect(holds[0].needs).toEqual(['airlock']);
    await rig.admin('POST', `/holds/${holds[0].id}/approve`);
    expect(await rig.holdStatus(holds[0].id)).toBe('held');

    rig.agent.respond = (_request, response) => response.writeHead(rig.agent.received.length === 1 ? 503 : 200).end();
    await accepted(rig, airlock(planner, BODY));
    const statuses = async () => (await Promise.all(holds.map(({ id }) => rig.holdStatus(id)))).sort();
    await expect.poll(statuses).toEqual(['delivered', 'held']);
    const [first, ...retries] = rig.agent.received.map(({ headers }) => headers['idempotency-key']);
    expect(retries).toEqual([first]);
    expect((await run(rig)).status).toBe(202);
    expect(rig.receipts().filter(({ step }) => step === 'document_spent')).toHaveLength(1);
  });
});

describe('a challenge', () => {
  const PULL = '/api/ipoll/pull/stranger';
  const issue = async (rig: Rig, agent = 'stranger') =>
    (await rig.send('POST', '/api/mux/route/challenge', {}, JSON.stringify({ agent }))).json.challenge;
  const PROOFS = {
    jis: (nonce) => stranger.jis(nonce),
    rfc9421: (nonce) => stranger.rfc9421('GET', PULL, '', { nonce }),
  };
  const consent = async (rig: Rig, proof) => Number((await rig.send('GET', PULL, proof)).headers['cortex-posture'][2]);

  test.each([
    ['jis', 'rfc9421'],
    ['rfc9421', 'jis'],
  ])('earns C2 under %s, and not a second time under %s', async (first, second) => {
    const rig = await Rig.start();
    const challenge = await issue(rig);
    expect(challenge).toMatch(/^jis-challenge:v1:stranger\.aint:\w+:\d+$/);
    expect(await consent(rig, PROOFS[first](challenge))).toBe(2);
    expect(await consent(rig, PROOFS[second](challenge))).toBe(1);
  });

  test('earns C2 once when raced, and once across a restart', async () => {
    const rig = await Rig.start();
    const [raced, kept] = [await issue(rig), await issue(rig)];
    const signed = (age) => stranger.rfc9421('GET', PULL, '', { nonce: raced, created: now() - age });
    expect((await Promise.all([1, 3, 5, 7].map((age) => consent(rig, signed(age))))).sort()).toEqual([1, 1, 1, 2]);
    await rig.stop();
    await rig.start();
    expect([await consent(rig, PROOFS.jis(raced)), await consent(rig, PROOFS.jis(kept))]).toEqual([1, 2]);
  });

  test.each<[string, (rig: Rig) => Promise<string>]>([
    ["another actor's", (rig) => issue(rig, 'planner')],
    ['renamed', async (rig) => (await issue(rig, 'planner')).replace('planner', 'stranger')],
    ['redated', async (rig) => (await issue(rig)).replace(/\d+$/, (time) => String(time - 1))],
    ["another gateway's", async () => issue(await Rig.start())],
    ['old', (rig) => issue(rig).finally(() => stepClock(125))],
  ])('counts only as an ordinary nonce when it is %s', async (_name, make) => {
    const rig = await Rig.start();
    expect(await consent(rig, PROOFS.rfc9421(await make(rig)))).toBe(1);
  });

  test.each([
    ['reject', 403],
    ['hold', 202],
  ])('meets a floor of C2 once, and then the request gets %s', async (on_shortfall, status) => {
    const rig = await Rig.start(({ policy }) => {
      policy.intents.greet = { required_posture: '#12000', on_shortfall };
      policy.routes = [{ path: '/greet', action: 'greet' }];
    });
    const nonce = await issue(rig);
    const greet = (age) =>
      rig.send('POST', '/greet', stranger.rfc9421('POST', '/greet', '', { nonce, created: now() - age }));
    expect((await greet(0)).status).toBe(200);
    const again = await greet(5);
    expect([again.status, again.headers['cortex-posture']]).toEqual([status, '#11051']);
    expect(rig.receipts().map(({ challenged }) => challenged)).toEqual([true, undefined]);
  });

  test('is used up by a request that is refused', async () => {
    const rig = await Rig.start();
    const challenge = await issue(rig);
    const refused = await rig.send('GET', '/nowhere', PROOFS.jis(challenge));
    expect([refused.json.code, refused.json.route_posture]).toEqual(['no_route', '#12051']);
    expect(await consent(rig, PROOFS.rfc9421(challenge))).toBe(1);
  });

  test('is not used up by a wrong signature', async () => {
    const rig = await Rig.start();
    const challenge = await issue(rig);
    const forged = { ...planner.jis(challenge), 'x-agent-id': stranger.name };
    expectRefused(rig, await rig.send('GET', PULL, forged), 'bad_proof');
    expect(await consent(rig, PROOFS.jis(challenge))).toBe(2);
  });
});
