// Loaded into `cortexgate serve` with --import. The gateway's own histogram has too few buckets for percentiles, so
// this also keeps each duration that the histogram is given, and hands them over when the benchmark asks.
import { pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';
import type * as Telemetry from '../../src/telemetry/metrics.js';

let durations = new Float32Array(4096);
let count = 0;

function keep(seconds: number): void {
  if (count === durations.length) {
    const larger = new Float32Array(count * 2);
    larger.set(durations);
    durations = larger;
  }
  durations[count++] = seconds;
}

function tap({ decisionDuration }: Telemetry.Metrics): void {
  const observe: (seconds: number) => void = decisionDuration.observe.bind(decisionDuration);
  Object.assign(decisionDuration, {
    observe(seconds: number): void {
      observe(seconds);
      keep(seconds);
    },
  });
}

if (isMainThread) {
  const built = new URL('../telemetry/metrics.js', pathToFileURL(process.argv[1] ?? ''));
  const { prototype } = ((await import(built.href)) as typeof Telemetry).Metrics;
  // `serve` calls this method once, which is how its instance is found.
  const addProcessMetrics = Reflect.get(prototype, 'addProcessMetrics');
  prototype.addProcessMetrics = function (this: Telemetry.Metrics): void {
    addProcessMetrics.call(this);
    tap(this);
  };
  process.on('message', () => {
    process.send?.(durations.slice(0, count));
    count = 0;
  });
  process.on('disconnect', () => process.exit());
  process.channel?.unref();
}
