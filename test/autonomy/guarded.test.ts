import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { InputError } from '../../src/core/input-error.js';
import { BUILT_IN_CLASSES, TIERS } from '../../src/policy/autonomy.js';
import { evaluate } from '../../src/policy/evaluate.js';
import { NO_FACTS } from '../../src/policy/facts.js';
import { newIntent } from '../../src/policy/intent.js';
import { operator, planner, stranger } from '../support/actors.js';
import { messageFrom, PUSH } from '../support/rig.js';
import { act, override, owner, setScore, startWithOwners } from './support.js';

const SEED = 24358;
const GUARDED = ['financial', 'governance'];
const NOW = 1000;

const decide = ({ caller, recipient, ...action }: any, settings, facts, now) =>
  evaluate({ caller, recipient, actions: [action] }, settings, facts, now).verdict;

const maybe = <T>(arbitrary: fc.Arbitrary<T>) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const tier = fc.constantFrom(...TIERS);
const score = fc.integer({ min: 0, max: 100 });
const guarded = fc.constantFrom(...GUARDED);
const anyClass = fc.oneof(guarded, fc.constantFrom(...BUILT_IN_CLASSES.keys(), 'custom'));
const context = maybe(fc.constantFrom('work', 'social'));
const overrides = fc.array(fc.record({ class: anyClass, context, tier, by: fc.constantFrom('owner', 'operator') }), {
  maxLength: 6,
});

/** Includes rules that the config loader would refuse. */
const rules = fc.record({
  audit: fc.constantFrom('sign-ahead', 'durable'),
  waiveTiming: fc.boolean(),
  attested: fc.record({ lane: fc.boolean(), airlock: fc.boolean() }),
  classes: fc
    .array(fc.tuple(anyClass, fc.record({ tier, minScore: maybe(score) })))
    .map((tuned) => new Map([...BUILT_IN_CLASSES, ...tuned])),
});

const expiresAt = maybe(fc.constantFrom(NOW - 1, NOW + 1));
const few = <T>(arbitrary: fc.Arbitrary<T>) => fc.array(arbitrary, { maxLength: 2 });
const facts = fc.record({
  operator: fc.boolean(),
  relations: few(fc.record({ intents: fc.constantFrom(['*'], ['other']), consent: fc.constantFrom(4, 5), expiresAt })),
  channels: few(fc.record({ scope: fc.constant(['execute:task']), expiresAt })),
  lanes: few(fc.record({ lane: fc.integer({ min: 1, max: 5 }), expiresAt })),
  grants: few(fc.record({ action: fc.constant('act'), needs: fc.subarray(['relation', 'snaft']), expiresAt })),
  autonomy: fc.record({ owner: maybe(fc.constant(owner.name)), score: maybe(score), overrides }),
});

const inputWith = (classes: fc.Arbitrary<(string | undefined)[]>) =>
  fc
    .record({
      classes,
      context,
      floor: fc.constantFrom('#00000', '#10000', '#14058', '#24358'),
      caller: fc.option(fc.record({ name: fc.constant(planner.name), bound: fc.boolean(), challenged: fc.boolean() }), {
        nil: undefined,
      }),
      holdable: fc.boolean(),
      approved: fc.subarray(['relation', 'snaft']),
    })
    .map(({ classes: [name, declaredClass], context, floor, ...rest }): any => ({
      ...rest,
      declaredClass,
      recipient: 'worker.aint',
      intent: { ...newIntent('act'), floor, class: name, context },
    }));

const withGuarded = fc.oneof(fc.tuple(guarded, maybe(anyClass)), fc.tuple(maybe(anyClass), guarded));

test('a financial or governance action is admitted only with a bound proof and an approval of that request', () => {
  let admittedOnApproval = 0;
  fc.assert(
    fc.property(inputWith(withGuarded), rules, facts, (input, rules: any, facts: any) => {
      expect(decide(input, rules, facts, NOW).decision).not.toBe('admit');
      if (decide({ ...input, approved: ['approval'] }, rules, facts, NOW).decision !== 'admit') return;
      admittedOnApproval += 1;
      expect(input.caller.bound).toBe(true);
    }),
    { seed: SEED, numRuns: 5000 },
  );
  expect(admittedOnApproval).toBeGreaterThan(100);
});

test('a score or an override changes neither the posture nor the floor, and replaces no missing evidence', () => {
  const input = inputWith(fc.tuple(maybe(anyClass), maybe(anyClass)));
  let decisionsChanged = 0;
  fc.assert(
    fc.property(input, rules, facts, score, overrides, (input, rules: any, facts: any, score, overrides) => {
      const classless = { ...input, declaredClass: undefined, intent: { ...input.intent, class: undefined } };
      const route = decide(classless, rules, { ...facts, autonomy: NO_FACTS.autonomy }, NOW);
      const verdicts = [facts.autonomy, { score, overrides }].map((autonomy) =>
        decide(input, rules, { ...facts, autonomy }, NOW),
      );
      for (const { posture, floor, decision, code, needs } of verdicts) {
        expect([posture, floor]).toEqual([route.posture, route.floor]);
        if (decision === 'admit') expect(route.decision).toBe('admit');
        if (code !== 'denied') expect(needs.filter((need) => need !== 'approval')).toEqual(route.needs);
      }
      if (verdicts[0]!.decision !== verdicts[1]!.decision) decisionsChanged += 1;
    }),
    { seed: SEED, numRuns: 5000 },
  );
  expect(decisionsChanged).toBeGreaterThan(50);
});

const spelling = (name: string) => fc.constantFrom(name, name.toUpperCase(), ` ${name} `);
const tuning = fc
  .array(fc.tuple(anyClass.chain(spelling), fc.record({ tier: maybe(tier), min_score: maybe(score) })), {
    maxLength: 3,
  })
  .map((entries) => Object.fromEntries(entries));

function load(classes: object, name = 'financial') {
  const config = {
    name: 'worker.aint',
    upstream: 'http://127.0.0.1:8000',
    autonomy: { classes },
    policy: { intents: { act: { class: name, required_posture: '#10000' } } },
  };
  try {
    return parseSnapshot('cortexgate.yaml', JSON.stringify(config));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

test('no valid config loosens the financial or governance class, however it spells the name', () => {
  const seen = { loaded: 0, refused: 0 };
  fc.assert(
    fc.property(tuning, guarded.chain(spelling), facts, (classes, name, facts: any) => {
      const snapshot = load(classes, name);
      seen[snapshot ? 'loaded' : 'refused'] += 1;
      if (!snapshot) return;
      for (const name of GUARDED) expect(['ask_first', 'never']).toContain(snapshot.settings.classes.get(name)?.tier);
      const caller = { name: planner.name, bound: true, challenged: false };
      const input: any = { caller, intent: snapshot.intents.get('act'), recipient: 'worker.aint', holdable: true };
      const { decision, code, needs } = decide(input, snapshot.settings, facts, NOW);
      expect(decision === 'hold' ? needs.join() : code).toMatch(/^(approval|denied)$/);
    }),
    { seed: SEED, numRuns: 400 },
  );
  expect(Math.min(seen.loaded, seen.refused)).toBeGreaterThan(50);
});

test('no setting of a running gateway lets a financial or governance action reach the agent unapproved', async () => {
  const rig = await startWithOwners();
  const settings = fc.record({
    mode: fc.constantFrom('enforce', 'shadow'),
    classes: tuning.filter((classes) => load(classes) !== undefined),
    floor: fc.constantFrom('#00000', '#24358'),
    pushClass: maybe(fc.constantFrom('read_team', 'send_external')),
    declared: guarded.chain(spelling),
    score,
    overrides,
  });
  await fc.assert(
    fc.asyncProperty(settings, async ({ mode, classes, floor, pushClass, declared, score, overrides }) => {
      await rig.reconfigure((config) => {
        Object.assign(config, { mode, autonomy: { classes } });
        config.policy.intents.pay.required_posture = floor;
        config.policy.intents.ipoll_push = { class: pushClass };
      });
      await setScore(rig, score);
      // A `never` would stay for all later rounds, and leave nothing to loosen.
      for (const { class: name, tier, context, by } of overrides.filter(({ tier }) => tier !== 'never')) {
        const { status } = await override(rig, name, tier, { context, by: by === 'owner' ? owner : operator });
        if (GUARDED.includes(name) && tier !== 'ask_first') expect(status).toBe(403);
      }
      const message = messageFrom(planner, { metadata: { action_class: declared } });
      const responses = [
        await act(rig, 'pay'),
        await act(rig, 'govern'),
        await rig.bound(planner, 'POST', PUSH, JSON.parse(message)),
      ];
      for (const { status } of responses) expect([202, 403]).toContain(status);
      expect((await rig.send('POST', '/pay', planner.jis(), '{}')).json.code).toBe('below_floor');
      expect((await rig.send('POST', PUSH, planner.jis(), message)).json.code).toBe('below_floor');
      expect((await rig.send('POST', '/pay', {}, '{}')).status).toBe(401);
      expect((await rig.send('POST', PUSH, {}, message)).status).toBe(401);
      expect(rig.agent.received).toEqual([]);
    }),
    { seed: SEED, numRuns: 30, endOnFailure: true },
  );
  await rig.reconfigure((config) => Object.assign(config, { mode: 'enforce', autonomy: {} }));
  const { id } = (await act(rig, 'pay', planner, { approved: true })).json;
  await rig.admin('POST', `/holds/${id}/approve`, {}, owner);
  await expect.poll(() => rig.holdStatus(id)).toBe('delivered');
  expect(rig.agent.received.map(({ body }) => body)).toEqual(['{"approved":true}']);
});

test.each(['pay', 'govern'])(
  'approving %s with for_seconds grants the relation, but each request still needs an approval',
  async (action) => {
    const rig = await startWithOwners();
    const first = (await act(rig, action, stranger)).json;
    const waiting = (await act(rig, action, stranger)).json;
    expect(first.needs).toEqual(['relation', 'approval']);
    await rig.admin('POST', `/holds/${first.id}/approve`, { for_seconds: 3600 });
    await expect.poll(() => rig.holdStatus(first.id)).toBe('delivered');
    await expect.poll(async () => (await rig.admin('GET', `/holds/${waiting.id}`)).json.needs).toEqual(['approval']);
    expect((await act(rig, action, stranger)).json.needs).toEqual(['approval']);
    expect(rig.agent.received).toHaveLength(1);
  },
);

test('an approval stops counting when its action is reclassified as financial', async () => {
  const rig = await startWithOwners((config) => delete config.actors[planner.name].relation);
  const { id } = (await act(rig, 'draft')).json;
  expect((await rig.admin('POST', `/holds/${id}/approve`, {}, owner)).json.needs).toEqual(['relation']);
  await rig.reconfigure((config) => (config.policy.intents.draft.class = 'financial'));
  await rig.admin('PUT', `/relations/${planner.name}`, { intents: ['*'] });
  await expect.poll(async () => (await rig.admin('GET', `/holds/${id}`)).json.needs).toEqual(['approval']);
  expect(rig.agent.received).toEqual([]);
});

test('on a running gateway, a score changes neither the posture nor the floor', async () => {
  const rig = await startWithOwners((config) => (config.actors[stranger.name].owner = owner.name));
  for (const score of [0, 60, 80, 100]) {
    await setScore(rig, score);
    expect((await act(rig, 'draft')).headers['cortex-posture']).toBe('#14059');
    expect((await act(rig, 'draft', stranger)).json).toMatchObject({
      route_posture: '#11051',
      required_posture: '#24358',
      needs: score < 80 ? ['relation', 'approval'] : ['relation'],
    });
  }
});
