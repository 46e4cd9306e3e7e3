import { createRequire } from 'node:module';
import fc from 'fast-check';
import { Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { Pool } from '../../src/core/dispatchers.js';
import { Durations } from '../../src/telemetry/durations.js';
import { Metrics } from '../../src/telemetry/metrics.js';

test("durations are exposed exactly as the library's own histogram would", async () => {
  const buckets = [25e-6, 0.001, 0.25, 1];
  const seconds = fc.oneof(fc.constantFrom(...buckets), fc.double({ min: 0, max: 2, noNaN: true }));
  await fc.assert(
    fc.asyncProperty(fc.array(seconds), async (observed) => {
      const [ours, theirs] = [new Registry(), new Registry()];
      const durations = new Durations('took', 'Help.', buckets);
      ours.registerMetric(durations as any);
      const histogram = new Histogram({ name: 'took', help: 'Help.', buckets, registers: [theirs] });
      for (const value of observed) for (const metric of [durations, histogram]) metric.observe(value);
      expect(await ours.metrics()).toBe(await theirs.metrics());
    }),
  );
});

test('a tally counts each event once, however often it is scraped', async () => {
  const { registry, decisionCache } = new Metrics();
  for (const total of [2, 4]) {
    decisionCache.add('hit');
    decisionCache.inc({ result: 'hit' });
    for (const scraped of [await registry.metrics(), await registry.metrics()])
      expect(scraped).toContain(`cortexgate_decision_cache_requests_total{result="hit"} ${total}\n`);
  }
});

test("the dispatchers are undici's own, and load without its entry point", () => {
  const require = createRequire(import.meta.url);
  expect(require.cache[require.resolve('undici')]).toBeUndefined();
  expect(Pool).toBe(require('undici').Pool);
});
