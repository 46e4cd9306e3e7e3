import { statfsSync } from 'node:fs';
import { cpus, totalmem, type } from 'node:os';
import { Surroundings } from './contenders.js';
import type { Cores } from './cores.js';
import { assemble, warmUp } from './field.js';
import { type Curve, curvesOf, figuresOf, type RowFigures } from './figures.js';
import type { Lab } from './lab.js';
import type { Progress } from './progress.js';
import { curvePoints, type Round, runCurveRound, runRound } from './rounds.js';
import { heatsFor, type RowName } from './rows.js';
import {
  measureReload,
  measureStart,
  type ReloadFigures,
  soak,
  type SoakFigures,
  type StartFigures,
} from './trials.js';
import { watchSteal } from './usage.js';

const TMPFS = 0x01021994;

/** What `--only` takes beside the names of rows. */
export const EXTRAS = ['chart', 'start', 'reload', 'soak'] as const;

export interface Plan {
  only?: string[];
  rounds: number;
  /** In milliseconds. */
  turn: number;
  actors: number;
  warmUp?: number;
  /** In seconds. */
  soak?: number;
}

export interface Results {
  date: string;
  plan: Plan;
  machine: { cpu: string; cpus: number; gigabytes: number; system: string; stateInMemory: boolean; cores?: Cores };
  versions: Record<string, string>;
  agent: string;
  /** Of the time that the cores wanted to run while rows were measured. */
  stolenShare: number;
  rows: RowFigures[];
  absent: string[];
  curves: Curve[];
  start?: StartFigures;
  reload?: ReloadFigures;
  soak?: SoakFigures;
}

function machineOf({ root, cores }: Lab): Results['machine'] {
  const stateInMemory = statfsSync(root).type === TMPFS;
  const cpu = cpus()[0]?.model ?? 'unknown CPU';
  return {
    cpu,
    cpus: cpus().length,
    gigabytes: Math.round(totalmem() / 2 ** 30),
    system: type(),
    stateInMemory,
    cores,
  };
}

export async function measure(lab: Lab, plan: Plan, progress: Progress): Promise<Results> {
  const wanted = (name: RowName | (typeof EXTRAS)[number]): boolean => plan.only?.includes(name) ?? true;
  const turn = plan.turn / 1000;
  const surroundings = await Surroundings.start(lab);

  // These two come first, while no other process is on the gateway's core.
  if (wanted('start')) progress('start and idle memory');
  const start = wanted('start') ? await measureStart(surroundings, plan.rounds) : undefined;
  const soaked = plan.soak === undefined ? undefined : await soak(surroundings, plan.soak, progress);

  const heats = heatsFor((name) => wanted(name) || (name === 'default' && wanted('chart')));
  const names = new Set(heats.flatMap(({ rows, direct }) => [...rows, direct]));
  if (wanted('reload')) names.add('large');
  const field = await assemble(surroundings, names, plan, progress);
  const verifier = lab.spawn('bare-verify', [process.execPath, lab.script('bare-verify')], { ipc: true });
  await verifier.line('ready');

  const stolen = watchSteal();
  const rows: RowFigures[] = [];
  const points = [];
  for (const [index, heat] of heats.entries()) {
    progress(`heat ${index + 1}/${heats.length}: warming up`);
    await warmUp([heat.direct, ...heat.rows], field, plan.warmUp);
    const rounds: Round[] = [];
    while (rounds.length < plan.rounds) {
      progress(`heat ${index + 1}/${heats.length}, round ${rounds.length + 1}/${plan.rounds}: ${heat.rows.join(', ')}`);
      rounds.push(await runRound(heat, field, verifier, turn));
    }
    const figures = figuresOf(heat, rounds).sort((one, other) => other.requestsPerSecond - one.requestsPerSecond);
    rows.push(...figures);
    if (!heat.charted || !wanted('chart')) continue;
    points.push(...curvePoints(figures, field));
    for (let round = 1; round <= plan.rounds; round++) {
      progress(`chart, round ${round}/${plan.rounds}`);
      await runCurveRound(points, turn);
    }
  }

  const stolenShare = stolen();
  const large = wanted('reload') ? field.runners.get('large') : undefined;
  if (large) progress(`reload: ${large.row.title}`);
  for (const entrant of field.entrants) entrant.requireReceipts();
  // What the others do in the background, such as reviewing thousands of holds, would count as the reload's pause.
  for (const entrant of field.entrants) if (entrant !== large?.entrant) await entrant.running.gateway?.child.stop();
  if (large) await warmUp(['large'], field, plan.warmUp);
  const reload = large && (await measureReload(large, plan.actors));
  large?.entrant.requireReceipts();
  return {
    date: new Date().toISOString(),
    plan,
    machine: machineOf(lab),
    versions: { 'Node.js': process.versions.node, ...surroundings.versions },
    agent: surroundings.agentKind,
    stolenShare,
    rows,
    absent: field.absent,
    curves: curvesOf(points),
    start,
    reload,
    soak: soaked,
  };
}
