import { Command, InvalidArgumentError, Option } from 'commander';
import { asList } from '../src/cli/options.js';
import { stopSignal } from '../src/cli/signals.js';
import { messageOf } from '../src/core/input-error.js';
import { inRepository, Harness } from './harness.js';
import { EXTRAS, measure, type Plan } from './measure.js';
import { publish, writeResults } from './output.js';
import { showProgress } from './progress.js';
import { formatReport } from './report.js';
import { GROUPS } from './scenarios.js';
import { FULL } from './targets.js';

const PARTS: string[] = [...new Set(GROUPS.flatMap(({ scenarios }) => scenarios)), ...EXTRAS];

function between(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

function asParts(text: string, earlier?: string[]): string[] {
  const parts = asList(text, earlier);
  if (parts.every((part) => PARTS.includes(part))) return parts;
  throw new InvalidArgumentError(`Choose among ${PARTS.join(', ')}.`);
}

const command = new Command('npm run bench --')
  .description('Measures the gateway and its peers, in alternating turns, under the same load.')
  .option('--only <parts>', `just these, and what they are compared with: ${PARTS.join(', ')}`, asParts)
  .option('--rounds <n>', 'each figure is the median of this many', between(1, 25), FULL.rounds)
  .option('--turn <ms>', 'the length of one turn', between(20, 5000), 100)
  .option('--actors <n>', 'in the large config', between(10, 1_000_000), FULL.actors)
  .option('--warm-up <n>', 'the most requests that warm up a scenario; for a quick check', between(1, 12_000))
  .addOption(
    new Option('--soak [seconds]', 'also saturate a gateway from one actor, and read its memory')
      .preset(String(FULL.soakSeconds))
      .argParser(between(1, 3600)),
  )
  .option('--out <folder>', 'for results.md, results.json and latency.svg (default: bench/out)')
  .addOption(
    new Option('--publish', 'make a long run with the soak, and rewrite the figures in the docs')
      .conflicts(['only', 'warmUp'])
      .implies({ rounds: 5, turn: 250, soak: FULL.soakSeconds }),
  )
  .parse();

const { out, publish: publishing, ...plan } = command.opts<Plan & { out?: string; publish?: true }>();
if (plan.only?.includes('soak')) plan.soak ??= FULL.soakSeconds;
if (publishing && (plan.rounds < FULL.rounds || plan.actors !== FULL.actors)) {
  command.error(`error: --publish needs at least ${FULL.rounds} rounds, and ${FULL.actors} actors`);
}

const harness = new Harness();
try {
  const interrupted = stopSignal().then((signal) => Promise.reject(new Error(`it was stopped by ${signal}`)));
  const results = await Promise.race([measure(harness, plan, showProgress), interrupted]);
  writeResults(results, out ?? inRepository('bench/out'));
  showProgress(`done; the results are in ${out ?? 'bench/out'}`);
  console.log(`\n${formatReport(results)}`);
  if (results.soak?.refused !== undefined) throw new Error(`in the soak, ${results.soak.refused}`);
  if (publishing) await publish(results);
} catch (error) {
  console.error(`\nThe run failed: ${messageOf(error)}`);
  process.exitCode = 1;
} finally {
  await harness.close();
}
// An interrupted measurement may still be waiting for something that has been closed.
process.exit();
