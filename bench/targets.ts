import type { QueueCosts } from './backlog.js';
import type { ScenarioFigures } from './figures.js';
import type { Results } from './measure.js';
import type { ScenarioName } from './scenarios.js';

/** The sizes at which the targets apply. A figure from a smaller run is shown, but not judged. */
export const FULL = { actors: 100_000, soakSeconds: 300, rounds: 3 };

export interface Target {
  figure: string;
  bound: 'at least' | 'at most';
  limit: number;
  unit: string;
  measured: number;
  /** If set, the reason why the figure is not judged. */
  unjudged?: string;
  /** If set, the reason why the target is missed whatever the figure. */
  failed?: string;
  caveat?: string;
}

export function outcomeOf({ bound, limit, measured, unjudged, failed, caveat }: Target): string {
  if (failed !== undefined) return `missed: ${failed}`;
  if (Number.isNaN(measured)) return 'not measured';
  if (unjudged !== undefined) return `not judged: ${unjudged}`;
  const met = bound === 'at least' ? measured >= limit : measured <= limit;
  const percent = Math.abs((measured - limit) / limit) * 100;
  const gap = `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
  return (met ? `met, with ${gap} to spare` : `missed by ${gap}`) + (caveat === undefined ? '' : ` (${caveat})`);
}

export function targetsOf({ rows, plan, start, reload, replicas, backlog, soak }: Results): Target[] {
  const row = (name: ScenarioName): ScenarioFigures | undefined => rows.find((one) => one.name === name);
  const fewRounds = plan.rounds < FULL.rounds ? `fewer than ${FULL.rounds} rounds` : undefined;
  const fewActors = plan.actors < FULL.actors ? `only ${plan.actors} actors` : undefined;
  const limitedIf = (...limited: (boolean | undefined)[]): string | undefined =>
    limited.includes(true) ? 'the generator was a limit' : undefined;

  const throughput = (
    figure: string,
    limit: number,
    name: ScenarioName,
    { peer = false, unjudged = fewRounds } = {},
  ): Target => {
    const { timesBaseline = NaN, generatorLimited, baseline = name } = row(name) ?? {};
    const caveat = limitedIf(generatorLimited?.saturation, row(baseline)?.generatorLimited.saturation);
    const measured = peer ? 1 / timesBaseline : timesBaseline;
    return { figure, bound: 'at least', limit, unit: '×', measured, unjudged, caveat };
  };
  const atMost = (figure: string, limit: number, unit: string, measured?: number, more?: Partial<Target>): Target => ({
    figure,
    bound: 'at most',
    limit,
    unit,
    measured: measured ?? NaN,
    ...more,
  });

  const timesSmallStart = (seconds?: number): number => ((seconds ?? NaN) * 1000) / (start?.milliseconds ?? NaN);
  const withBacklog = (figure: string, cost: keyof QueueCosts): Target =>
    atMost(`${figure}, with 99,000 holds against none`, 2, '×', backlog && backlog.full[cost] / backlog.empty[cost], {
      unjudged: fewActors,
    });

  return [
    throughput('Throughput, against nginx + auth service', 1.25, 'nginx-auth', { peer: true }),
    throughput('100,000 actors and 1,000 routes, against 10 and 10', 0.85, 'large', {
      unjudged: fewActors ?? fewRounds,
    }),
    atMost('Longest pause in a reload of those', 100, 'ms', reload?.longestPauseMilliseconds, { unjudged: fewActors }),
    atMost('Start with those, against 10 and 10', 8, '×', timesSmallStart(reload?.startSeconds), {
      unjudged: fewActors,
    }),
    atMost('Reload of those, against that start', 8, '×', timesSmallStart(reload?.seconds), { unjudged: fewActors }),
    ...['admits', 'holds', 'approvals'].map((kind): Target => ({
      figure: `Three replicas against one: ${kind}`,
      bound: 'at least',
      limit: 2.5,
      unit: '×',
      measured: replicas?.find((figures) => figures.kind === kind)?.ratio ?? NaN,
      unjudged: fewRounds,
    })),
    withBacklog('CPU for a reload', 'reloadCpu'),
    withBacklog('From a new relation to its first delivery', 'firstDelivery'),
    withBacklog('CPU while idle', 'idleCpuPerMinute'),
    throughput('Five rules and a budget, against the default', 0.85, 'rules'),
    throughput('A bearer token, against the default', 0.85, 'token'),
    throughput('An identity document, against the default', 0.85, 'document'),
    throughput('audit: durable, against the default', 0.7, 'durable'),
    throughput('PostgreSQL, against the default', 0.5, 'postgres'),
    atMost('Memory after 5 minutes of one actor, no proof refused', 200, 'MB', soak?.megabytes, {
      failed: soak?.refused,
      unjudged: soak && soak.seconds < FULL.soakSeconds ? `only ${Math.round(soak.seconds)} s` : undefined,
      caveat: limitedIf(soak?.generatorLimited),
    }),
  ];
}
