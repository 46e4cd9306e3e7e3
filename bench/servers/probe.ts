// Loaded into `cortexgate serve` with --import. The gateway's own histogram has too few buckets for percentiles, so
// this also keeps each duration that the histogram is given, and hands them over when the benchmark asks.
import { subscribe } from 'node:diagnostics_channel';
import { isMainThread } from 'node:worker_threads';

let durations = new Float32Array(4096);
let count = 0;

function keep(seconds: unknown): void {
  if (count === durations.length) {
    const larger = new Float32Array(count * 2);
    larger.set(durations);
    durations = larger;
  }
  durations[count++] = Number(seconds);
}

if (isMainThread) {
  subscribe('cortexgate_decision_duration_seconds', keep);
  process.on('message', () => {
    process.send?.(durations.slice(0, count));
    count = 0;
  });
  process.on('disconnect', () => process.exit());
  process.channel?.unref();
}
