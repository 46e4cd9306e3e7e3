import fc from 'fast-check';
import { Histogram, Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { Durations } from '../../src/telemetry/durations.js';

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
