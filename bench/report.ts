// Formats the results as Markdown, with aligned tables so that they are also legible in a terminal.
import type { QueueCosts } from './backlog.js';
import type { Percentiles, ScenarioFigures } from './figures.js';
import type { GrowthFigures } from './growth.js';
import { CALLS_AT_ONCE, type McpFigures } from './mcp.js';
import type { Results } from './measure.js';
import { GROUPS } from './scenarios.js';
import { outcomeOf, type Target, targetsOf } from './targets.js';

const LIMITED = '†';
const MAX_STOLEN_SHARE = 0.05;

const formatNumber = (amount: number, digits = 0, unit = ''): string =>
  Number.isFinite(amount)
    ? amount.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit
    : '-';

const formatList = (amounts: number[]): string =>
  amounts.some(Number.isFinite) ? amounts.map((amount) => formatNumber(amount)).join(' / ') : '-';

const formatPercentiles = ({ p50, p99, p999 }: Percentiles): string => formatList([p50, p99, p999]);

/** In milliseconds, as p50 / p99. */
function formatAdded({ p50, p99 }: Percentiles): string {
  if (Number.isNaN(p50)) return '-';
  return [p50, p99].map((amount) => (amount === 0 ? 'noise' : formatNumber(amount / 1000, 1))).join(' / ');
}

/** The columns named in `left` are aligned left, and the others right. */
function table<Item>(items: readonly Item[], columns: Record<string, (item: Item) => string>, left: string[]): string {
  const cells = Object.entries(columns).map(([heading, read]) => {
    const texts = [heading, ...items.map(read)];
    const width = Math.max(...texts.map(({ length }) => length));
    const isLeft = left.includes(heading);
    const padded = texts.map((text) => (isLeft ? text.padEnd(width) : text.padStart(width)));
    return padded.toSpliced(1, 0, (isLeft ? '' : ':').padStart(width, '-'));
  });
  const line = (index: number): string => `| ${cells.map((column) => column[index]).join(' | ')} |`;
  return Array.from({ length: items.length + 2 }, (_, index) => line(index)).join('\n');
}

function targetTable(targets: Target[]): string {
  const amount = (value: number, unit: string): string => formatNumber(value, unit === '×' ? 2 : 0, ` ${unit}`);
  const columns: Record<string, (target: Target) => string> = {
    Figure: ({ figure }) => figure,
    Target: ({ bound, limit, unit }) => `${bound} ${amount(limit, unit)}`,
    Measured: ({ measured, unit }) => amount(measured, unit),
    Outcome: outcomeOf,
  };
  return table(targets, columns, ['Figure', 'Outcome']);
}

function scenarioTable(rows: ScenarioFigures[], isDetailed: boolean): string {
  const mark = (limited: boolean): string => (limited ? `${LIMITED} ` : '');
  const columns: Record<string, (row: ScenarioFigures) => string> = {
    Scenario: ({ title }) => title,
    'Requests/s': (row) => mark(row.generatorLimited.saturation) + formatNumber(row.requestsPerSecond),
    Ratio: ({ timesBaseline, isLevel }) => (isLevel ? 'level' : formatNumber(timesBaseline, 2)),
    'CPU µs': ({ cpuMicrosecondsPerRequest }) => formatNumber(cpuMicrosecondsPerRequest),
    MB: ({ megabytes }) => formatNumber(megabytes),
    ...(isDetailed && {
      'Cache hits': ({ cacheHitShare }) => formatNumber(cacheHitShare * 100, 0, '%'),
      'Decision µs': ({ decision }) => formatList([decision.mean, decision.p50, decision.p99]),
    }),
    'Added ms': ({ name, added, generatorLimited }) =>
      name === 'direct' ? '-' : mark(generatorLimited.steady) + formatAdded(added),
  };
  return table(rows, columns, ['Scenario']);
}

function growthTable(rows: GrowthFigures[]): string {
  const columns: Record<string, (row: GrowthFigures) => string> = {
    'What grows': ({ thing, size }) => `${formatNumber(size)} ${thing}`,
    Job: ({ job }) => job,
    'CPU µs': ({ microseconds }) => formatNumber(microseconds[0]),
    'At ten times': ({ microseconds }) => formatNumber(microseconds[1]),
    Ratio: ({ microseconds: [usual, tenTimes] }) => formatNumber(tenTimes / usual, 1),
    'The job grows': ({ jobGrows }) => (jobGrows === 1 ? 'no' : 'tenfold'),
  };
  return table(rows, columns, ['What grows', 'Job', 'The job grows']);
}

function mcpTable(rows: McpFigures[]): string {
  const columns: Record<string, (row: McpFigures) => string> = {
    'MCP call': ({ title }) => title,
    'Calls/s': ({ callsPerSecond }) => formatNumber(callsPerSecond),
    Ratio: ({ timesDirect }) => formatNumber(timesDirect, 2),
    'Latency µs': ({ latency }) => formatList([latency.p50, latency.p99]),
    'Added ms': ({ added }) => (added ? formatAdded(added) : '-'),
  };
  return table(rows, columns, ['MCP call']);
}

function conditions({ date, machine, versions, agent, plan, stolenShare }: Results): string {
  const { cpu, cpus, gigabytes, system, cores, stateInMemory } = machine;
  const others = `the agent (${agent})${versions.PostgreSQL === undefined ? '' : ' and PostgreSQL'}`;
  const programs = Object.entries(versions).map((entry) => entry.join(' '));
  return [
    `Measured on ${date.slice(0, 10)}: ${cpu}, ${cpus} cores, ${gigabytes} GiB, ${system}; ${programs.join(', ')}.`,
    cores
      ? `Each proxy ran on core ${cores.proxy}, the load on core ${cores.load}, ${others} on core ${cores.agent}.`
      : `Nothing was pinned, which needs taskset and two cores, so a proxy could use several.`,
    `Rounds: ${plan.rounds}, in turns of ${plan.turn} ms.`,
    ...(stolenShare > 0 ? [`CPU steal time was ${formatNumber(stolenShare * 100, 1, '%')}.`] : []),
    ...(stolenShare > MAX_STOLEN_SHARE
      ? ['That is enough to swamp the latencies and to skew the ratios: run it again.']
      : []),
    ...(stateInMemory ? ['The state was on tmpfs, where a sync costs nothing: set TMPDIR to a folder on a disk.'] : []),
  ].join('\n');
}

const list = (notes: (string | false | undefined)[]): string =>
  notes.flatMap((note) => (note ? `- ${note}` : [])).join('\n');
const paragraphs = (parts: (string | false | undefined)[]): string => `${parts.filter(Boolean).join('\n\n')}\n`;
const isPeer = ({ name }: ScenarioFigures): boolean =>
  GROUPS.some(({ charted, scenarios, direct }) => charted && [...scenarios, direct].includes(name));

function legend(rows: ScenarioFigures[]): (string | false)[] {
  const limited = rows.some(({ generatorLimited }) => generatorLimited.saturation || generatorLimited.steady);
  return [
    rows.length > 0 &&
      'Added latency is p50 / p99 at 1,000 requests a second. "noise" and "level" mean that the rounds disagree on which is ahead.',
    limited && `${LIMITED} The load generator's core was the bottleneck, so the proxy itself can do better.`,
  ];
}

/** What a user needs to know: the gateway beside its peers, and a new gateway. */
export function formatSummary(results: Results): string {
  const { rows, start, cold } = results;
  const peers = rows.filter(isPeer);
  return paragraphs([
    conditions(results),
    peers.length > 0 && scenarioTable(peers, false),
    list([
      ...legend(peers),
      start &&
        `The gateway starts in ${formatNumber(start.milliseconds)} ms, and uses ${formatNumber(start.idleMegabytes)} MB when idle.`,
      cold &&
        `At 10 requests a second, from a fresh start, it adds ${formatAdded(cold.added.gateway)} ms.` +
          (cold.added.nginx ? ` nginx with the auth service adds ${formatAdded(cold.added.nginx)} ms.` : ''),
      cold?.added.nginx &&
        `In their first seconds at saturation, it runs at ${cold.firstSeconds.map((ratio) => formatNumber(ratio, 2)).join(', ')} times nginx with the auth service.`,
    ]),
  ]);
}

/** The targets, and every figure that the summary leaves out. */
export function formatDetails(results: Results): string {
  const { rows, plan, skipped, reload, mcp, replicas, backlog, growth, soak } = results;
  const targets = targetsOf(results).filter((target) => !plan.only || outcomeOf(target) !== 'not measured');
  const others = rows.filter((row) => !isPeer(row) || row.name === 'default');
  const direct = rows.find(({ name }) => name === 'direct');
  const both = (cost: keyof QueueCosts): string =>
    formatList([backlog?.empty[cost] ?? NaN, backlog?.full[cost] ?? NaN]);
  return paragraphs([
    targets.length > 0 && targetTable(targets),
    others.length > 0 && scenarioTable(others, true),
    mcp && mcpTable(mcp),
    growth && growthTable(growth),
    list([
      others.length > 0 &&
        'Ratio is throughput against `cortexgate` in the same turns; for scenarios with routes, against 10 actors and 10 routes. Decision is mean / p50 / p99.',
      ...legend(others),
      direct &&
        `With no proxy a response took ${formatPercentiles(direct.latency)} µs at p50 / p99 / p99.9; the generator's own lag was ${formatPercentiles(direct.sendLag)} µs.`,
      mcp &&
        `For an MCP call, latency is p50 / p99 of one call at a time, and calls a second are with ${CALLS_AT_ONCE} at once. Ratio and added latency are against the same server with no gateway.`,
      reload &&
        `The large config took ${formatNumber(reload.startSeconds, 1)} s to start, and ${formatNumber(reload.seconds, 1)} s from a change to being in force. With no limit on it, memory peaked at ${formatNumber(reload.peakMegabytes)} MB.`,
      replicas &&
        `Requests a second on one replica / three: ${replicas.map(({ kind, one, three }) => `${formatList([one, three])} ${kind}`).join(', ')}.`,
      backlog &&
        `With no holds / ${formatNumber(backlog.holds)}: ${both('reloadCpu')} ms of CPU for a reload, ${both('firstDelivery')} ms to a first delivery, and ${both('idleCpuPerMinute')} ms of CPU for an idle minute.`,
      soak &&
        `One actor sent ${formatNumber(soak.requests)} requests in ${formatNumber(soak.seconds)} s; memory peaked at ${formatNumber(soak.peakMegabytes)} MB.`,
      skipped.length > 0 && `Not run: ${skipped.join('; ')}.`,
    ]),
  ]);
}

export function formatReport(results: Results): string {
  return `${formatSummary(results)}\n${formatDetails(results)}`;
}
