// From samples to the figures that are reported. One that was not measured is NaN, and null in the JSON.
import { Latencies } from '../src/tools/load/latency.js';
import { type CurvePoint, isShown, type Outing, type Round } from './rounds.js';
import type { Heat, RowName } from './rows.js';
import type { Sample } from './runner.js';
import { sum } from './usage.js';

/** A core with less idle time than this share was saturated. */
const IDLE_SHARE = 0.1;

/** In microseconds. p50 and p99 are medians of the rounds; p99.9 is over all of them together. */
export interface Percentiles {
  samples: number;
  p50: number;
  p99: number;
  p999: number;
}

export interface RowFigures {
  name: RowName;
  title: string;
  requestsPerSecond: number;
  requestsPerSecondByRound: number[];
  baseline: RowName;
  /** The median of each round's ratio. */
  timesBaseline: number;
  cpuMicrosecondsPerRequest: number;
  megabytes: number;
  /** At half of saturation. */
  decision: Percentiles;
  cacheHitShare: number;
  bareVerifyMicroseconds: number;
  decisionInVerifies: { p50: number; p99: number };
  /** At the steady rate. `added` is less the same percentile without a proxy, round by round. */
  latency: Percentiles;
  added: Percentiles;
  sendLag: Percentiles;
  /** Where, in most rounds, the generator or what shares its core was the limit. */
  generatorLimited: { saturation: boolean; steady: boolean };
}

export interface Curve {
  name: RowName;
  title: string;
  points: (Percentiles & { offered: number; generatorLimited: boolean })[];
}

export function median(amounts: readonly number[]): number {
  const sorted = amounts.filter((amount) => !Number.isNaN(amount)).sort((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

function at(percentile: 'p50' | 'p99' | 'p999', latencies: Latencies | undefined): number {
  const summary = latencies?.summary();
  return summary?.count ? summary[percentile] : NaN;
}

function percentiles(rounds: Latencies[], less?: Latencies[]): Percentiles {
  const typical = (percentile: 'p50' | 'p99'): number =>
    median(rounds.map((round, index) => at(percentile, round) - (less ? at(percentile, less[index]) : 0)));
  const all = Latencies.of(rounds);
  const p999 = at('p999', all) - (less ? at('p999', Latencies.of(less)) : 0);
  return { samples: all.summary().count, p50: typical('p50'), p99: typical('p99'), p999 };
}

const throughput = (outing?: Outing): number => (outing ? outing.saturation.requests / outing.saturation.seconds : NaN);
const mostly = (samples: Sample[], holds: (sample: Sample) => boolean): boolean =>
  samples.filter(holds).length > samples.length / 2;
const fellBehind = (sample: Sample): boolean => sample.result().generatorLimited;

/** A contender that used all of its own core was the limit, however busy the generator was. */
function saturatedGenerator(sample: Sample): boolean {
  if (sample.cpuSeconds / sample.seconds > 1 - IDLE_SHARE) return false;
  return fellBehind(sample) || sample.loadCoreIdleSeconds / sample.seconds < IDLE_SHARE;
}

export function figuresOf(heat: Heat, rounds: readonly Round[]): RowFigures[] {
  const outingsOf = (name: RowName): Outing[] => rounds.flatMap((round) => round.get(name) ?? []);
  const shown = [...(rounds[0] ?? [])].filter(([name]) => isShown(heat, name));
  return shown.map(([name, { runner }]) => {
    const outings = outingsOf(name);
    const [saturated, steady] = [outings.map((one) => one.saturation), outings.map((one) => one.steady)];
    const latencies = steady.map(({ latency }) => latency);
    const inVerifies = (percentile: 'p50' | 'p99'): number =>
      median(outings.map(({ half, verifies }) => at(percentile, half.decisions) / at('p50', verifies)));
    return {
      name,
      title: runner.row.title,
      requestsPerSecond: median(outings.map(throughput)),
      requestsPerSecondByRound: outings.map(throughput),
      baseline: heat.baseline,
      timesBaseline: median(rounds.map((round) => throughput(round.get(name)) / throughput(round.get(heat.baseline)))),
      cpuMicrosecondsPerRequest: median(saturated.map(({ cpuSeconds, requests }) => (cpuSeconds * 1e6) / requests)),
      megabytes: runner.megabytes(),
      decision: percentiles(outings.map(({ half }) => half.decisions)),
      cacheHitShare: sum(outings.map(({ cacheHits }) => cacheHits)) / sum(outings.map(({ half }) => half.requests)),
      bareVerifyMicroseconds: median(outings.map(({ verifies }) => at('p50', verifies))),
      decisionInVerifies: { p50: inVerifies('p50'), p99: inVerifies('p99') },
      latency: percentiles(latencies),
      added: percentiles(
        latencies,
        outingsOf(heat.direct).map((direct) => direct.steady.latency),
      ),
      sendLag: percentiles(steady.map(({ sendLag }) => sendLag)),
      generatorLimited: { saturation: mostly(saturated, saturatedGenerator), steady: mostly(steady, fellBehind) },
    };
  });
}

export function curvesOf(points: readonly CurvePoint[]): Curve[] {
  const titles = new Map(points.map(({ name, runner }) => [name, runner.row.title]));
  return [...titles].map(([name, title]) => ({
    name,
    title,
    points: points
      .filter((point) => point.name === name)
      .map(({ rate, samples }) => ({
        offered: rate,
        ...percentiles(samples.map(({ latency }) => latency)),
        generatorLimited: mostly(samples, fellBehind),
      })),
  }));
}
