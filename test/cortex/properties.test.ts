import { expect, test } from 'vitest';
import { intentOf, modelVerdict, needsBinding } from '../support/contract-model.js';
import { RandomScenario } from '../support/random-scenario.js';
import { lab } from '../support/signed-documents.js';

/** `SEEDS=7,8,9 npx vitest run test/cortex/properties.test.ts` runs other seeds. */
const SEEDS = (process.env.SEEDS ?? '1,2,3').split(',').map(Number);
const CHANGES = 36;

test.each(SEEDS)('seed %i: the verdict is the same with the cache, without it, and from the model', async (seed) => {
  const scenario = await RandomScenario.start(seed, [1000, 0]);
  // The same few requests come again and again, so that a stale entry would be served.
  const requests = Array.from({ length: 4 }, () => scenario.request());
  const seen = new Set();
  for (let step = 0; step < CHANGES; step += 1) {
    await scenario.change();
    requests[step % requests.length] = scenario.request();
    // Each variant differs in one field, to expose a cache key that omits that field.
    const message = { ...scenario.pick(requests), action: 'ipoll_push' };
    const variants = [
      { ...scenario.pick(requests), proof: scenario.pick(['plain', 'bound', 'challenge']) },
      ...['worker.aint', 'helper.aint'].map((to) => ({ ...message, to })),
    ];
    for (const base of [...requests, ...variants]) {
      const { name, action } = base;
      const canAttest =
        ['book', 'ipoll_push'].includes(action) && !scenario.revoked.has(lab.name) && !scenario.revoked.has(name);
      const request = {
        ...base,
        attested: canAttest && intentOf(scenario.config, action).require_airlock && scenario.pick([true, false]),
      };
      const expected = modelVerdict(scenario, request);
      const verdicts = await Promise.all(scenario.rigs.map((rig) => scenario.send(rig, request)));
      expect(verdicts, `${JSON.stringify(request)} after ${scenario.changeLog.join(', ')}`).toEqual([
        expected,
        expected,
      ]);
      seen.add(expected.decision);
    }
  }
  const hits = scenario.rigs.map((rig) => rig.metric('cortexgate_decision_cache_requests_total', { result: 'hit' }));
  expect((await Promise.all(hits)).map((count) => count > 0)).toEqual([true, false]);
  expect([...seen].sort()).toEqual(['admit', 'hold', 'reject']);
});

test.each(SEEDS)('seed %i: /api/cortex/check predicts the decision on a real request', async (seed) => {
  const scenario = await RandomScenario.start(-seed, [1000]);
  const rig = scenario.rigs[0]!;
  const seen = new Set();
  for (let step = 0; step < CHANGES; step += 1) {
    await scenario.change();
    for (const { name, action, to } of Array.from({ length: 4 }, () => scenario.request())) {
      const { json: advice } = await rig.send('GET', `/api/cortex/check?agent=${name}&action=${action}&target=${to}`);
      // The check treats a revoked name as unknown, and so reports what an unsigned caller may do.
      const signed = needsBinding(intentOf(scenario.config, action)) ? 'bound' : 'plain';
      const proof = scenario.revoked.has(name) && advice.allowed ? 'none' : signed;
      const verdict = await scenario.send(rig, { name, action, to, proof, declared: undefined, attested: false });
      const { decision, route_posture: posture, needs, allowed } = advice;
      expect(
        { decision, posture, allowed, needs: decision === 'hold' ? needs.sort() : undefined },
        `${name} ${action} ${to} after ${scenario.changeLog.join(', ')}`,
      ).toEqual({ ...verdict, allowed: verdict.decision === 'admit' });
      seen.add(decision);
    }
  }
  expect([...seen].sort()).toEqual(['admit', 'hold', 'reject']);
});
