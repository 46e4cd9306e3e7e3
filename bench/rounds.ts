// A machine's speed drifts, so rows that are compared take short turns, there and back: A B C, C B A.
import { Latencies } from '../src/tools/load/latency.js';
import type { Field } from './field.js';
import type { Child } from './lab.js';
import type { Heat, RowName } from './rows.js';
import { type Runner, Sample } from './runner.js';

/** The rate at which added latency is measured, for rows that can carry it with this much to spare. */
export const STEADY = { rate: 1000, headroom: 1.1 };
/** Of each row's own saturation. */
const CURVE_SHARES = [0.2, 0.45, 0.7, 0.9];
/** The curves of what verifies nothing stop at this multiple of the gateway's saturation. */
const CURVE_REACH = 2;

/** One row in one round of a heat. A sample that it had no turns for stays empty. */
export class Outing {
  readonly saturation = new Sample();
  readonly half = new Sample();
  readonly steady = new Sample();
  /** Bare verifies, timed just before each turn at half of saturation. */
  readonly verifies = new Latencies();
  /** At half of saturation. */
  cacheHits = 0;

  constructor(readonly runner: Runner) {}
}

export type Round = Map<RowName, Outing>;

function thereAndBack<Item>(items: readonly Item[], laps: number): Item[] {
  return Array.from({ length: laps }, () => [...items, ...items.toReversed()]).flat();
}

/** `turn` is in seconds. */
export async function runRound(heat: Heat, { runners }: Field, verifier: Child, turn: number): Promise<Round> {
  const round: Round = new Map();
  for (const name of [...heat.rows, heat.direct]) {
    const runner = runners.get(name);
    if (runner) round.set(name, new Outing(runner));
  }
  const order = thereAndBack([...round], heat.laps);

  for (const [name, { runner, saturation }] of order) {
    if (name !== heat.direct || heat.charted) await runner.saturate(turn, saturation);
  }
  for (const [name, outing] of order) {
    const { runner, half, verifies } = outing;
    const { gateway } = runner.entrant.running;
    if (!gateway || !isShown(heat, name)) continue;
    const hitsBefore = await gateway.cacheHits();
    for (const milliseconds of await verifier.ask<number[]>('time')) verifies.record(milliseconds);
    await runner.pace(runner.capacity / 2, turn, half);
    outing.cacheHits += (await gateway.cacheHits()) - hitsBefore;
  }
  for (const [name, { runner, steady }] of order) {
    const wanted = name === heat.direct || isShown(heat, name);
    if (wanted && runner.capacity >= STEADY.rate * STEADY.headroom) await runner.pace(STEADY.rate, turn, steady);
  }
  return round;
}

/** The default and no-proxy rows run in every heat, for comparison, but are reported from the first. */
export function isShown(heat: Heat, name: RowName): boolean {
  return heat.charted || (name !== 'default' && name !== heat.direct);
}

export interface CurvePoint {
  name: RowName;
  runner: Runner;
  rate: number;
  /** One for each round. */
  samples: Sample[];
}

/** The loads of the chart, in an order in which the rows take turns. */
export function curvePoints(rows: { name: RowName; requestsPerSecond: number }[], { runners }: Field): CurvePoint[] {
  const reach = CURVE_REACH * (rows.find(({ name }) => name === 'default')?.requestsPerSecond ?? Infinity);
  return CURVE_SHARES.flatMap((share) =>
    rows.flatMap(({ name, requestsPerSecond: saturation }) => {
      const runner = runners.get(name);
      return runner ? [{ name, runner, rate: Math.ceil(share * Math.min(saturation, reach)), samples: [] }] : [];
    }),
  );
}

export async function runCurveRound(points: readonly CurvePoint[], turn: number): Promise<void> {
  for (const { runner, rate, samples } of points) {
    const sample = new Sample();
    await runner.pace(rate, turn, sample);
    samples.push(sample);
  }
}
