// Formats the results as Markdown, with aligned tables so that they are also legible in a terminal.
import type { Percentiles, ScenarioFigures } from './figures.js';
import { CALLS_AT_ONCE, type McpFigures } from './mcp.js';
import type { Results } from './measure.js';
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

function scenarioTable(rows: ScenarioFigures[]): string {
  const mark = (limited: boolean): string => (limited ? `${LIMITED} ` : '');
  const columns: Record<string, (row: ScenarioFigures) => string> = {
    Scenario: ({ title }) => title,
    'Requests/s': (row) => mark(row.generatorLimited.saturation) + formatNumber(row.requestsPerSecond),
    Ratio: ({ timesBaseline }) => formatNumber(timesBaseline, 2),
    'CPU µs': ({ cpuMicrosecondsPerRequest }) => formatNumber(cpuMicrosecondsPerRequest),
    MB: ({ megabytes }) => formatNumber(megabytes),
    'Cache hits': ({ cacheHitShare }) => formatNumber(cacheHitShare * 100, 0, '%'),
    'Decision µs': ({ decision }) => formatList([decision.mean, decision.p50, decision.p99]),
    'Added µs': ({ name, added, generatorLimited }) =>
      mark(generatorLimited.steady) + (name === 'direct' ? '0' : formatPercentiles(added)),
  };
  return table(rows, columns, ['Scenario']);
}

function mcpTable(rows: McpFigures[]): string {
  const columns: Record<string, (row: McpFigures) => string> = {
    'MCP call': ({ title }) => title,
    'Calls/s': ({ callsPerSecond }) => formatNumber(callsPerSecond),
    Ratio: ({ timesDirect }) => formatNumber(timesDirect, 2),
    'Latency µs': ({ latency }) => formatList([latency.p50, latency.p99]),
    'Added µs': ({ added }) => (added ? formatList([added.p50, added.p99]) : '0'),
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

function notes({ rows, skipped, start, reload, mcp, soak }: Results): string[] {
  const direct = rows.find(({ name }) => name === 'direct');
  const limited = rows.some(({ generatorLimited }) => generatorLimited.saturation || generatorLimited.steady);
  return [
    rows.length > 0 &&
      'Decision is mean / p50 / p99, at half of saturation. The mean is exact; the percentiles are estimated from histogram buckets.',
    rows.length > 0 && 'Added latency is p50 / p99 / p99.9, at 1,000 requests a second.',
    rows.length > 0 &&
      'Ratio is throughput against `cortexgate` in the same turns; for scenarios with routes, against 10 actors and 10 routes.',
    limited && `${LIMITED} The load generator's core was the bottleneck, so the proxy itself can do better.`,
    direct &&
      `With no proxy a response took ${formatPercentiles(direct.latency)} µs; the generator's own lag was ${formatPercentiles(direct.sendLag)} µs.`,
    mcp &&
      `For an MCP call, latency is p50 / p99 of one call at a time, and calls a second are with ${CALLS_AT_ONCE} at once. Ratio and added latency are against the same server with no gateway.`,
    start &&
      `The gateway started in ${formatNumber(start.milliseconds)} ms, and used ${formatNumber(start.idleMegabytes)} MB when idle.`,
    reload &&
      `The large config took ${formatNumber(reload.startSeconds, 1)} s to start, and ${formatNumber(reload.seconds, 1)} s from a change to being in force.`,
    soak &&
      `One actor sent ${formatNumber(soak.requests)} requests in ${formatNumber(soak.seconds)} s; memory peaked at ${formatNumber(soak.peakMegabytes)} MB.`,
    skipped.length > 0 && `Not run: ${skipped.join('; ')}.`,
  ].filter((note) => typeof note === 'string');
}

export function formatReport(results: Results): string {
  const { rows, plan } = results;
  const targets = targetsOf(results).filter((target) => !plan.only || outcomeOf(target) !== 'not measured');
  const parts = [
    conditions(results),
    targets.length > 0 ? targetTable(targets) : '',
    rows.length > 0 ? scenarioTable(rows) : '',
    results.mcp ? mcpTable(results.mcp) : '',
    notes(results)
      .map((note) => `- ${note}`)
      .join('\n'),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
