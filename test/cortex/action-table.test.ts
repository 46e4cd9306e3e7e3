import { expect, test } from 'vitest';
import { BUILT_IN_INTENTS } from '../../src/policy/intent.js';
import { Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { claim, startClaim } from '../support/claimants.js';
import { expectRefused } from '../support/refusals.js';
import { Rig } from '../support/rig.js';
import { accepted, airlock, lane, relation, submit, succession, withAttester } from '../support/signed-documents.js';

/** Uses the default floors without the timing waiver, so that each test must supply all the evidence. */
const start = () =>
  Rig.start((config) => {
    withAttester(config);
    config.claims = 'open';
    config.policy.waive_timing = false;
  });

const newcomer = new Actor('newcomer.aint');
const forger = new Actor(stranger.name);
const get = (target) => (rig: Rig, actor: Actor) => rig.send('GET', target, actor.jis());
const post =
  (target, body = '{}') =>
  (rig: Rig, actor: Actor) =>
    rig.send('POST', target, actor.jis(), body);

/** These actions need at most an identity. A proof that is present must still verify. */
const FOR_ANY_ACTOR = {
  ains_resolve: get('/api/ains/resolve/worker'),
  cortex_check: get('/api/cortex/check?action=ipoll_push'),
  route_challenge: post('/api/mux/route/challenge', '{"agent":"stranger"}'),
  ipoll_status: get('/api/ipoll/status'),
  ipoll_pull: get('/api/ipoll/pull/stranger'),
  wayback_read: get('/api/wayback/seals/stranger'),
  hold_read: async (rig, actor) => get(`/api/cortex/holds/${(await rig.push(stranger)).json.id}`)(rig, actor),
  snaft_accept: (rig, actor) => rig.bound(actor, 'GET', '/api/snaft/incoming'),
  evidence_submit: (rig, actor) => submit(rig, lane(stranger), actor),
  ains_register: (rig, actor) =>
    startClaim(rig, actor === forger ? new Actor(newcomer.name) : newcomer, { public_key: newcomer.publicKey }),
};

const EVIDENCE = {
  relation: (rig, action) => accepted(rig, relation(stranger, [operator], { intents: [action, 'snaft_propose'] })),
  lane: (rig) => accepted(rig, lane(stranger)),
  snaft: (rig) => rig.openChannel(stranger),
  airlock: (rig) => accepted(rig, airlock(stranger, '{}')),
};

const FOR_EVIDENCE: Record<string, [(rig: Rig, actor: Actor) => Promise<any>, string[]]> = {
  ipoll_push: [(rig, actor) => rig.push(actor), ['relation', 'lane']],
  ipoll_push_task: [(rig, actor) => rig.push(actor, { poll_type: 'TASK' }), ['relation', 'snaft', 'lane']],
  snaft_propose: [post('/api/snaft/propose', `{"to":"${worker.name}"}`), ['relation']],
  wayback_read_other: [get('/api/wayback/seals/planner'), ['relation', 'lane']],
  wayback_seal: [post('/api/wayback/seal'), ['relation', 'lane']],
  airlock_run: [post('/api/airlock/run'), ['relation', 'lane', 'airlock']],
};

const FOR_OPERATORS = {
  ains_rotate_key: (rig, actor) => rig.admin('POST', '/rotate', succession(newcomer, new Actor(newcomer.name)), actor),
  cortex_policy_update: (rig, actor) => rig.admin('POST', '/reload', undefined, actor),
  ains_admin: (rig, actor) => rig.admin('POST', '/revoke', { agent: newcomer.name }, actor),
};

const admissions = (rig: Rig, action) => rig.metric('cortexgate_decisions_total', { action, decision: 'admit' });

test('every built-in action has a row here', () => {
  const rows = Object.keys({ ...FOR_ANY_ACTOR, ...FOR_EVIDENCE, ...FOR_OPERATORS });
  expect(rows.sort()).toEqual(BUILT_IN_INTENTS.map(({ action }) => action).sort());
});

test.each(Object.entries(FOR_ANY_ACTOR))(
  '%s is admitted for any actor, and refused with a forged proof',
  async (action, request) => {
    const rig = await start();
    expectRefused(rig, await request(rig, forger), 'bad_proof');
    expect([200, 201]).toContain((await request(rig, stranger)).status);
    expect(await admissions(rig, action)).toBe(1);
  },
);

test.each(Object.entries(FOR_EVIDENCE))(
  '%s is admitted only once all of its evidence is present',
  async (action, [request, needs]) => {
    const rig = await start();
    for (const [index, need] of needs.entries()) {
      const { json } = await request(rig, stranger);
      expect(json).toMatchObject({ action, needs: needs.slice(index) });
      if (json.decision === 'hold') await rig.admin('POST', `/holds/${json.id}/reject`);
      else expect(json.code).toBe('below_floor');
      await EVIDENCE[need](rig, action);
    }
    expect(rig.agent.received).toEqual([]);
    expect([200, 201]).toContain((await request(rig, stranger)).status);
    expect(await admissions(rig, action)).toBe(1);
  },
);

test.each(Object.entries(FOR_OPERATORS))(
  '%s is only for operators, whatever evidence others have',
  async (action, request) => {
    const rig = await start();
    await claim(rig, newcomer);
    await accepted(rig, relation(planner, [planner, worker, operator], { intents: ['*', action] }));
    await accepted(rig, lane(planner, { lane: 5 }));
    expectRefused(rig, await request(rig, planner), 'denied');
    expect((await request(rig, operator)).status).toBe(200);
    expect(rig.receipts()).toContainEqual(expect.objectContaining({ action, decision: 'admit', actor: operator.name }));
  },
);
