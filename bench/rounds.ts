// A machine's speed drifts, so scenarios that are compared run in short turns, forward and in reverse: A B C, C B A.
import { DecisionMetrics } from './metrics.js';
import { type Runner, Sample } from './runner.js';
import type { Group, ScenarioName } from './scenarios.js';
import type { Runners } from './setup.js';

/** Added latency is measured at this rate, for each scenario whose capacity is at least `rate * headroom`. */
const STEADY = { rate: 1000, headroom: 1.1 };
/** The loads in the chart, as fractions of each scenario's capacity. */
const CURVE_SHARES = [0.2, 0.45, 0.7, 0.9];
/** In the chart, a capacity counts as at most this multiple of the gateway's, so that the curves stay comparable. */
const CURVE_MAX_MULTIPLE = 2;

/** What one scenario measured in one round. A load that it did not run leaves an empty sample. */
export class RoundSamples {
  readonly saturation = new Sample();
  readonly steady = new Sample();
  readonly decisions = new DecisionMetrics();

  constructor(readonly runner: Runner) {}
}

export type Round = Map<ScenarioName, RoundSamples>;

export function forwardAndReverse<Item>(items: readonly Item[], repeats: number): Item[] {
  return Array.from({ length: repeats }, () => [...items, ...items.toReversed()]).flat();
}

export async function runRound(group: Group, runners: Runners, turnSeconds: number): Promise<Round> {
  const round: Round = new Map();
  for (const name of [...group.scenarios, group.direct]) {
    const runner = runners.get(name);
    if (runner) round.set(name, new RoundSamples(runner));
  }
  const order = forwardAndReverse([...round], group.repeats);

  for (const [name, { runner, saturation }] of order) {
    if (name !== group.direct || group.charted) await runner.saturate(turnSeconds, saturation);
  }
  for (const [name, { runner, decisions }] of order) {
    if (isReported(group, name)) await runner.measureDecisions(turnSeconds, decisions);
  }
  for (const [name, { runner, steady }] of order) {
    const wanted = name === group.direct || isReported(group, name);
    if (wanted && runner.capacity >= STEADY.rate * STEADY.headroom) await runner.pace(STEADY.rate, turnSeconds, steady);
  }
  return round;
}

/** The default and no-proxy scenarios run in several groups as a reference. Only the charted group reports them. */
export function isReported(group: Group, name: ScenarioName): boolean {
  return group.charted || (name !== 'default' && name !== group.direct);
}

export interface CurvePoint {
  name: ScenarioName;
  runner: Runner;
  rate: number;
  /** One sample for each round. */
  samples: Sample[];
}

/** Lists the chart's points, ordered so that the scenarios alternate. */
export function curvePoints(rows: { name: ScenarioName; requestsPerSecond: number }[], runners: Runners): CurvePoint[] {
  const maxRate = CURVE_MAX_MULTIPLE * (rows.find(({ name }) => name === 'default')?.requestsPerSecond ?? Infinity);
  return CURVE_SHARES.flatMap((share) =>
    rows.flatMap(({ name, requestsPerSecond: capacity }) => {
      const runner = runners.get(name);
      return runner ? [{ name, runner, rate: Math.ceil(share * Math.min(capacity, maxRate)), samples: [] }] : [];
    }),
  );
}

export async function runCurveRound(points: readonly CurvePoint[], turnSeconds: number): Promise<void> {
  for (const { runner, rate, samples } of points) {
    const sample = new Sample();
    await runner.pace(rate, turnSeconds, sample);
    samples.push(sample);
  }
}
