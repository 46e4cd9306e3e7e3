// Loaded into `cortexgate serve` with --import. The gateway's own histogram has too few buckets for percentiles, so
// this also keeps each duration that the histogram is given, and hands them over when the benchmark asks.
import { isMainThread } from 'node:worker_threads';
import { Histogram } from 'prom-client';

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

interface Observing {
  name: string;
  /** What prom-client makes each histogram's `observe`. If that changes, a run fails for want of decisions. */
  observeWithoutExemplar: (this: Observing, seconds: number, labelled?: number) => void;
}

if (isMainThread) {
  const prototype = Histogram.prototype as unknown as Observing;
  const observe = prototype.observeWithoutExemplar;
  prototype.observeWithoutExemplar = function (seconds, labelled): void {
    observe.call(this, seconds, labelled);
    if (this.name === 'cortexgate_decision_duration_seconds') keep(seconds);
  };
  process.on('message', () => {
    process.send?.(durations.slice(0, count));
    count = 0;
  });
  process.on('disconnect', () => process.exit());
  process.channel?.unref();
}
