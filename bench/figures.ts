// Computes the reported figures from the samples. A figure that was not measured is NaN, and null in the JSON.
import { Latencies } from '../src/tools/load/latency.js';
import { type CurvePoint, isReported, type Round, type RoundSamples } from './rounds.js';
import type { Sample } from './runner.js';
import type { Group, ScenarioName } from './scenarios.js';
import { sum } from './usage.js';

/** A core with less idle time than this share was saturated. */
const IDLE_SHARE = 0.1;

/**
 * In microseconds. p50 and p99 are medians of the rounds; p99.9 is over all of them together. A difference that is not
 * above zero in every round is lost in the noise, and is given as 0.
 */
export interface Percentiles {
  samples: number;
  p50: number;
  p99: number;
  p999: number;
}

export interface ScenarioFigures {
  name: ScenarioName;
  title: string;
  requestsPerSecond: number;
  requestsPerSecondByRound: number[];
  baseline: ScenarioName;
  /** The median of each round's ratio. */
  timesBaseline: number;
  /** Some rounds were faster than the baseline, and some slower. */
  isLevel: boolean;
  cpuMicrosecondsPerRequest: number;
  megabytes: number;
  /** In microseconds, at half of saturation. The mean is exact; the percentiles are estimated from buckets. */
  decision: { mean: number; p50: number; p99: number };
  cacheHitShare: number;
  /** At the steady rate. `added` subtracts the same round's percentile without a proxy. */
  latency: Percentiles;
  added: Percentiles;
  sendLag: Percentiles;
  /** Whether the load generator's core was the bottleneck in most rounds. */
  generatorLimited: { saturation: boolean; steady: boolean };
}

export interface Curve {
  name: ScenarioName;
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

export function percentiles(rounds: Latencies[], subtracted?: Latencies[]): Percentiles {
  const typical = (percentile: 'p50' | 'p99'): number => {
    const each = rounds.map(
      (round, index) => at(percentile, round) - (subtracted ? at(percentile, subtracted[index]) : 0),
    );
    return each.some((amount) => amount <= 0) ? 0 : median(each);
  };
  const all = Latencies.merge(rounds);
  const p999 = at('p999', all) - (subtracted ? at('p999', Latencies.merge(subtracted)) : 0);
  return { samples: all.summary().count, p50: typical('p50'), p99: typical('p99'), p999: Math.max(0, p999) };
}

const throughput = (samples?: RoundSamples): number =>
  samples ? samples.saturation.requests / samples.saturation.seconds : NaN;
const inMostRounds = (samples: Sample[], test: (sample: Sample) => boolean): boolean =>
  samples.filter(test).length > samples.length / 2;
const fellBehind = (sample: Sample): boolean => sample.result().generatorLimited;

/** If the proxy used all of its own core, it was the bottleneck, however busy the generator was. */
function saturatedGenerator(sample: Sample): boolean {
  if (sample.cpuSeconds / sample.seconds > 1 - IDLE_SHARE) return false;
  return fellBehind(sample) || sample.loadCoreIdleSeconds / sample.seconds < IDLE_SHARE;
}

export function figuresOf(group: Group, rounds: readonly Round[]): ScenarioFigures[] {
  const samplesOf = (name: ScenarioName): RoundSamples[] => rounds.flatMap((round) => round.get(name) ?? []);
  const reported = [...(rounds[0] ?? [])].filter(([name]) => isReported(group, name));
  return reported.map(([name, { runner }]) => {
    const samples = samplesOf(name);
    const [saturated, steady] = [samples.map((one) => one.saturation), samples.map((one) => one.steady)];
    const latencies = steady.map(({ latency }) => latency);
    const decisions = samples.map((one) => one.decisions);
    const ratios = rounds.map((round) => throughput(round.get(name)) / throughput(round.get(group.baseline)));
    return {
      name,
      title: runner.scenario.title,
      requestsPerSecond: median(samples.map(throughput)),
      requestsPerSecondByRound: samples.map(throughput),
      baseline: group.baseline,
      timesBaseline: median(ratios),
      isLevel: Math.min(...ratios) < 1 && Math.max(...ratios) > 1,
      cpuMicrosecondsPerRequest: median(saturated.map(({ cpuSeconds, requests }) => (cpuSeconds * 1e6) / requests)),
      megabytes: runner.megabytes(),
      decision: {
        mean: median(decisions.map((round) => round.meanMicroseconds())),
        p50: median(decisions.map((round) => round.quantileMicroseconds(0.5))),
        p99: median(decisions.map((round) => round.quantileMicroseconds(0.99))),
      },
      cacheHitShare: sum(decisions.map(({ cacheHits }) => cacheHits)) / sum(decisions.map(({ count }) => count)),
      latency: percentiles(latencies),
      added: percentiles(
        latencies,
        samplesOf(group.direct).map((direct) => direct.steady.latency),
      ),
      sendLag: percentiles(steady.map(({ sendLag }) => sendLag)),
      generatorLimited: {
        saturation: inMostRounds(saturated, saturatedGenerator),
        steady: inMostRounds(steady, fellBehind),
      },
    };
  });
}

export function curvesOf(points: readonly CurvePoint[]): Curve[] {
  const titles = new Map(points.map(({ name, runner }) => [name, runner.scenario.title]));
  return [...titles].map(([name, title]) => ({
    name,
    title,
    points: points
      .filter((point) => point.name === name)
      .map(({ rate, samples }) => ({
        offered: rate,
        ...percentiles(samples.map(({ latency }) => latency)),
        generatorLimited: inMostRounds(samples, fellBehind),
      })),
  }));
}
