import type { RowFigures } from './figures.js';
import type { Results } from './measure.js';
import type { RowName } from './rows.js';

/** The sizes at which the targets are set. A figure from a smaller trial is shown, but not judged. */
export const FULL = { actors: 100_000, soakSeconds: 300, rounds: 3 };

export interface Target {
  figure: string;
  bound: 'at least' | 'at most';
  limit: number;
  unit: string;
  measured: number;
  /** Why the figure decides nothing. */
  unjudged?: string;
  /** Why it is missed, whatever the figure. */
  failed?: string;
  caveat?: string;
}

export function outcomeOf({ bound, limit, measured, unjudged, failed, caveat }: Target): string {
  if (failed !== undefined) return `missed: ${failed}`;
  if (Number.isNaN(measured) || Number.isNaN(limit)) return 'not measured';
  if (unjudged !== undefined) return `not judged: ${unjudged}`;
  const met = bound === 'at least' ? measured >= limit : measured <= limit;
  const percent = Math.abs((measured - limit) / limit) * 100;
  const gap = `${percent.toFixed(percent < 10 ? 1 : 0)}%`;
  return (met ? `met, with ${gap} to spare` : `missed by ${gap}`) + (caveat === undefined ? '' : ` (${caveat})`);
}

export function targetsOf({ rows, plan, start, reload, soak }: Results): Target[] {
  const row = (name: RowName): RowFigures | undefined => rows.find((one) => one.name === name);
  const [gateway, nginx] = [row('default'), row('nginx-auth')];
  const fewRounds = plan.rounds < FULL.rounds ? `fewer than ${FULL.rounds} rounds` : undefined;
  const fewActors = plan.actors < FULL.actors ? `only ${plan.actors} actors` : undefined;
  const limitedIf = (...limited: (boolean | undefined)[]): string | undefined =>
    limited.includes(true) ? 'the generator was a limit' : undefined;

  const speed = (figure: string, limit: number, name: RowName, { peer = false, unjudged = fewRounds } = {}): Target => {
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
  const decision = (at: 'p50' | 'p99', limit: number): Target =>
    atMost(`Decision ${at}, against a bare verify`, limit, '×', gateway?.decisionInVerifies[at], {
      unjudged: fewRounds,
    });
  const added = (at: 'p50' | 'p99'): Target =>
    atMost(`Added ${at}, against nginx + auth service`, nginx?.added[at] ?? NaN, 'µs', gateway?.added[at], {
      unjudged: fewRounds,
      caveat: limitedIf(...[gateway, nginx, row('direct')].map((one) => one?.generatorLimited.steady)),
    });

  return [
    speed('Throughput, against nginx + auth service', 1.25, 'nginx-auth', { peer: true }),
    speed('Throughput, against http-proxy-3 + noble', 15, 'noble', { peer: true }),
    decision('p50', 1.3),
    decision('p99', 4),
    added('p50'),
    added('p99'),
    speed('100,000 actors and 1,000 routes, against 10 and 10', 0.85, 'large', { unjudged: fewActors ?? fewRounds }),
    atMost('Longest pause in a reload of those', 100, 'ms', reload?.longestPauseMilliseconds, { unjudged: fewActors }),
    speed('audit: durable, against the default', 0.7, 'durable'),
    speed('PostgreSQL, against the default', 0.5, 'postgres'),
    atMost('Memory, idle', 100, 'MB', start?.idleMegabytes),
    atMost('Memory after 5 minutes of one actor, no proof refused', 200, 'MB', soak?.megabytes, {
      failed: soak?.refused,
      unjudged: soak && soak.seconds < FULL.soakSeconds ? `only ${Math.round(soak.seconds)} s` : undefined,
      caveat: limitedIf(soak?.generatorLimited),
    }),
    atMost('Start to ready', 500, 'ms', start?.milliseconds),
  ];
}
