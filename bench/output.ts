import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { drawChart } from './chart.js';
import type { Results } from './measure.js';
import { formatReport } from './report.js';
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

/** Rewrites the marked region of the performance page, and its chart. */
export async function publish(results: Results, docs: string): Promise<void> {
  const file = join(docs, 'performance.md');
  const page = readFileSync(file, 'utf8');
  if (!REGION.test(page)) throw new Error(`${file} has lost the comments that mark its figures`);
  const { rounds, turn, soak } = results.plan;
  const command = `npm run bench -- --rounds ${rounds} --turn ${turn} --soak ${soak}`;
  const chart = '![End-to-end latency against offered load, for the gateway and its peers](performance.svg)';
  const figures = `\nFrom \`${command}\`.\n${formatReport(results)}\n${chart}\n\n`;
  const rewritten = page.replace(REGION, (_, start: string, end: string) => start + figures + end);
  writeFileSync(join(docs, 'performance.svg'), drawChart(results.curves));
  writeFileSync(file, await format(rewritten, { ...(await resolveConfig(file)), filepath: file }));
}
