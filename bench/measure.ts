import { statfsSync } from 'node:fs';
import { cpus, totalmem, type } from 'node:os';
import { Backends, NotInstalled } from './backends.js';
import { type BacklogFigures, measureBacklog } from './backlog.js';
import { type ColdFigures, measureCold } from './cold.js';
import type { Cores } from './cores.js';
import { type Curve, curvesOf, figuresOf, type ScenarioFigures } from './figures.js';
import { type GrowthFigures, measureGrowth } from './growth.js';
import type { Harness } from './harness.js';
import { type McpFigures, measureMcp } from './mcp.js';
import type { Progress } from './progress.js';
import { measureReload, type ReloadFigures } from './reload.js';
import { measureReplicas, type ReplicaFigures } from './replicas.js';
import { curvePoints, type Round, runCurveRound, runRound } from './rounds.js';
import { groupsFor, type ScenarioName } from './scenarios.js';
import { startScenarios, warmUp } from './setup.js';
import { soak, type SoakFigures } from './soak.js';
import { measureStart, type StartFigures } from './start.js';
import { watchSteal } from './usage.js';

const TMPFS = 0x01021994;

/** The values that `--only` accepts besides scenario names. */
export const EXTRAS = ['chart', 'start', 'cold', 'reload', 'mcp', 'replicas', 'backlog', 'growth', 'soak'] as const;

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
  /** The hypervisor's steal time while the scenarios ran, as a share of all non-idle CPU time. */
  stolenShare: number;
  rows: ScenarioFigures[];
  skipped: string[];
  curves: Curve[];
  start?: StartFigures;
  reload?: ReloadFigures;
  mcp?: McpFigures[];
  cold?: ColdFigures;
  replicas?: ReplicaFigures[];
  backlog?: BacklogFigures;
  growth?: GrowthFigures[];
  soak?: SoakFigures;
}

function machineOf({ root, cores }: Harness): Results['machine'] {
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

export async function measure(harness: Harness, plan: Plan, progress: Progress): Promise<Results> {
  const wanted = (name: ScenarioName | (typeof EXTRAS)[number]): boolean => plan.only?.includes(name) ?? true;
  const turnSeconds = plan.turn / 1000;
  const backends = await Backends.start(harness);

  // These come first, while no other process is on the gateway's core.
  const wantsStart = wanted('start') || wanted('reload');
  if (wantsStart) progress('start and idle memory');
  const start = wantsStart ? await measureStart(backends, plan.rounds) : undefined;
  const cold = wanted('cold') ? await measureCold(harness, plan, progress) : undefined;
  const soaked = plan.soak === undefined ? undefined : await soak(backends, plan.soak, progress);

  const groups = groupsFor((name) => wanted(name) || (name === 'default' && wanted('chart')));
  const names = new Set(groups.flatMap(({ scenarios, direct }) => [...scenarios, direct]));
  if (wanted('reload')) names.add('large');
  const { runners, proxies, skipped } = await startScenarios(backends, names, plan.actors, progress);

  const stolen = watchSteal();
  const rows: ScenarioFigures[] = [];
  const points = [];
  for (const [index, group] of groups.entries()) {
    progress(`group ${index + 1}/${groups.length}: warming up`);
    await warmUp([group.direct, ...group.scenarios], runners, plan.warmUp);
    const rounds: Round[] = [];
    while (rounds.length < plan.rounds) {
      progress(
        `group ${index + 1}/${groups.length}, round ${rounds.length + 1}/${plan.rounds}: ${group.scenarios.join(', ')}`,
      );
      rounds.push(await runRound(group, runners, turnSeconds));
    }
    const figures = figuresOf(group, rounds).sort((one, other) => other.requestsPerSecond - one.requestsPerSecond);
    rows.push(...figures);
    if (!group.charted || !wanted('chart')) continue;
    points.push(...curvePoints(figures, runners));
    for (let round = 1; round <= plan.rounds; round++) {
      progress(`chart, round ${round}/${plan.rounds}`);
      await runCurveRound(points, turnSeconds);
    }
  }

  const stolenShare = stolen();
  const large = wanted('reload') ? runners.get('large') : undefined;
  if (large) progress(`reload: ${large.scenario.title}`);
  for (const proxy of proxies) proxy.requireReceipts();
  // Other gateways are stopped, because their background work, such as reviewing holds, would count as the pause.
  for (const proxy of proxies) if (proxy !== large?.proxy) await proxy.server.gateway?.child.stop();
  if (large) await warmUp(['large'], runners, plan.warmUp);
  const reload = large && (await measureReload(large, plan.actors));
  large?.proxy.requireReceipts();
  await large?.proxy.server.gateway?.child.stop();
  const skip = (error: unknown): undefined => {
    if (!(error instanceof NotInstalled)) throw error;
    skipped.push(`replicas (${error.message})`);
  };
  const replicas = wanted('replicas') ? await measureReplicas(backends, plan, progress).catch(skip) : undefined;
  const backlog = wanted('backlog') ? await measureBacklog(backends, plan, progress) : undefined;
  const growth = wanted('growth') ? await measureGrowth(harness, plan, progress) : undefined;
  const mcp = wanted('mcp') ? await measureMcp(harness, plan, progress) : undefined;
  return {
    date: new Date().toISOString(),
    plan,
    machine: machineOf(harness),
    versions: { 'Node.js': process.versions.node, ...backends.versions },
    agent: backends.agentKind,
    stolenShare,
    rows,
    skipped,
    curves: curvesOf(points),
    start,
    reload,
    mcp,
    cold,
    replicas,
    backlog,
    growth,
    soak: soaked,
  };
}
