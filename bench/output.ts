import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { drawChart } from './chart.js';
import { inRepository } from './harness.js';
import type { Results } from './measure.js';
import { formatDetails, formatReport, formatSummary } from './report.js';
import { outcomeOf, targetsOf } from './targets.js';

const REGION = /(<!-- figures: start[^\n]*-->\n).*(<!-- figures: end -->)/s;

export function writeResults(results: Results, folder: string): void {
  const targets = targetsOf(results).map((target) => ({ ...target, outcome: outcomeOf(target) }));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'results.json'), `${JSON.stringify({ ...results, targets }, null, 2)}\n`);
  writeFileSync(join(folder, 'results.md'), formatReport(results));
  const chart = join(folder, 'latency.svg');
  if (results.curves.length > 0) writeFileSync(chart, drawChart(results.curves));
  else rmSync(chart, { force: true });
}

async function rewriteFigures(file: string, figures: string): Promise<void> {
  const page = readFileSync(file, 'utf8');
  if (!REGION.test(page)) throw new Error(`${file} has lost the comments that mark its figures`);
  const rewritten = page.replace(REGION, (_, start: string, end: string) => `${start}\n${figures}\n${end}`);
  writeFileSync(file, await format(rewritten, { ...(await resolveConfig(file)), filepath: file }));
}

/** Rewrites the marked regions of the performance page and of the benchmark's README, and the chart. */
export async function publish(results: Results): Promise<void> {
  const { rounds, turn, soak } = results.plan;
  const command = `npm run bench -- --rounds ${rounds} --turn ${turn} --soak ${soak}`;
  writeFileSync(inRepository('docs/performance.svg'), drawChart(results.curves));
  await rewriteFigures(inRepository('docs/performance.md'), formatSummary(results));
  await rewriteFigures(inRepository('bench/README.md'), `From \`${command}\`.\n\n${formatDetails(results)}`);
}
