// The results as Markdown, aligned so that it also reads in a terminal.
import type { Percentiles, RowFigures } from './figures.js';
import type { Results } from './measure.js';
import { outcomeOf, type Target, targetsOf } from './targets.js';

const LIMITED = '†';
const MOST_STOLEN = 0.05;

const shown = (amount: number, digits = 0, unit = ''): string =>
  Number.isFinite(amount)
    ? amount.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit
    : '-';

const spread = ({ samples, p50, p99, p999 }: Percentiles): string =>
  samples > 0 ? [p50, p99, p999].map((amount) => shown(amount)).join(' / ') : '-';

/** The columns that `left` names hold words, and the others figures. */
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
  const amount = (value: number, unit: string): string => shown(value, unit === '×' ? 2 : 0, ` ${unit}`);
  const columns: Record<string, (target: Target) => string> = {
    Figure: ({ figure }) => figure,
    Target: ({ bound, limit, unit }) => (Number.isNaN(limit) ? '-' : `${bound} ${amount(limit, unit)}`),
    Measured: ({ measured, unit }) => amount(measured, unit),
    Outcome: outcomeOf,
  };
  return table(targets, columns, ['Figure', 'Outcome']);
}

function rowTable(rows: RowFigures[]): string {
  const mark = (limited: boolean): string => (limited ? `${LIMITED} ` : '');
  const columns: Record<string, (row: RowFigures) => string> = {
    Row: ({ title }) => title,
    'Requests/s': (row) => mark(row.generatorLimited.saturation) + shown(row.requestsPerSecond),
    Ratio: ({ timesBaseline }) => shown(timesBaseline, 2),
    'CPU µs': ({ cpuMicrosecondsPerRequest }) => shown(cpuMicrosecondsPerRequest),
    MB: ({ megabytes }) => shown(megabytes),
    'Cache hits': ({ cacheHitShare }) => shown(cacheHitShare * 100, 0, '%'),
    'Decision µs': ({ decision }) => spread(decision),
    'Added µs': ({ name, added, generatorLimited }) =>
      mark(generatorLimited.steady) + (name === 'direct' ? '0' : spread(added)),
  };
  return table(rows, columns, ['Row']);
}

function conditions({ date, machine, versions, agent, plan, stolenShare }: Results): string {
  const { cpu, cpus, gigabytes, system, cores, stateInMemory } = machine;
  const others = `the agent (${agent})${versions.PostgreSQL === undefined ? '' : ' and PostgreSQL'}`;
  const programs = Object.entries(versions).map((entry) => entry.join(' '));
  return [
    `Measured on ${date.slice(0, 10)}: ${cpu}, ${cpus} cores, ${gigabytes} GiB, ${system}; ${programs.join(', ')}.`,
    cores
      ? `Each contender ran on core ${cores.contender}, the load on core ${cores.load}, ${others} on core ${cores.agent}.`
      : `Nothing was pinned, which needs taskset and two cores, so a contender could use several.`,
    `Rounds: ${plan.rounds}, in turns of ${plan.turn} ms.`,
    ...(stolenShare > 0 ? [`The host took ${shown(stolenShare * 100, 1, '%')} of the cores' time for others.`] : []),
    ...(stolenShare > MOST_STOLEN
      ? ['That is enough to swamp the latencies and to skew the ratios: run it again.']
      : []),
    ...(stateInMemory ? ['The state was on tmpfs, where a sync costs nothing: set TMPDIR to a folder on a disk.'] : []),
  ].join('\n');
}

function notes({ rows, absent, reload, soak }: Results): string[] {
  const [gateway, direct] = ['default', 'direct'].map((name) => rows.find((row) => row.name === name));
  const limited = rows.some(({ generatorLimited }) => generatorLimited.saturation || generatorLimited.steady);
  return [
    rows.length > 0 &&
      'Latencies are p50 / p99 / p99.9: decisions at half of saturation, and added latency at 1,000 requests a second.',
    rows.length > 0 &&
      'Ratio is throughput against `cortexgate` in the same turns; for rows with routes, against 10 and 10.',
    limited && `${LIMITED} The generator, or what shares its core, was the limit. The row itself can do better.`,
    gateway && `One bare libsodium verify took ${shown(gateway.bareVerifyMicroseconds, 1)} µs.`,
    direct &&
      `With no proxy an answer took ${spread(direct.latency)} µs; the generator's own lag was ${spread(direct.sendLag)} µs.`,
    reload &&
      `The large config took ${shown(reload.startSeconds, 1)} s to start, and ${shown(reload.seconds, 1)} s from a change to being in force.`,
    soak &&
      `One actor sent ${shown(soak.requests)} requests in ${shown(soak.seconds)} s; memory peaked at ${shown(soak.peakMegabytes)} MB.`,
    absent.length > 0 && `Not run: ${absent.join('; ')}.`,
  ].filter((note) => typeof note === 'string');
}

export function formatReport(results: Results): string {
  const { rows, plan } = results;
  const targets = targetsOf(results).filter((target) => !plan.only || outcomeOf(target) !== 'not measured');
  const parts = [
    conditions(results),
    targets.length > 0 ? targetTable(targets) : '',
    rows.length > 0 ? rowTable(rows) : '',
    notes(results)
      .map((note) => `- ${note}`)
      .join('\n'),
  ];
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}
