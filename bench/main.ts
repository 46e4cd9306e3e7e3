import { cpus } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../src/core/input-error.js';
import { GATEWAY, PEERS } from './contenders.js';
import { claimCores } from './cores.js';
import { measure, type Measurement } from './measure.js';
import { formatReport, type Report } from './report.js';
import { admittedPushes } from './scenario.js';
import { startServer } from './server-process.js';

interface Options {
  seconds: number;
  connections: number;
  json?: true;
}

function upTo(most: number): (text: string) => number {
  return (text) => {
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

async function run({ seconds, connections }: Options): Promise<Report> {
  const cores = claimCores();
  const scenario = admittedPushes({ actors: 10, bodyBytes: 1024 });
  const agent = await startServer('agent', [], cores?.agent);
  try {
    const settings = { seconds, connections, upstream: agent.url, core: cores?.contender, progress: console.error };
    const gateway = await measure(GATEWAY, scenario, settings);
    const peers: Measurement[] = [];
    for (const peer of PEERS) peers.push(await measure(peer, scenario, settings));
    const machine = { cpu: cpus()[0]?.model ?? 'unknown CPU', node: process.versions.node, cores };
    return { machine, scenario: scenario.description, seconds, connections, gateway, peers };
  } finally {
    await agent.stop();
  }
}

const options = new Command('npm run bench --')
  .description('Measures the gateway and its peers, in turn, under the same load.')
  .option('--seconds <n>', 'the length of each phase', upTo(60), 5)
  .option('--connections <n>', 'connections to the contender', upTo(1000), 64)
  .option('--json', 'print every figure as JSON')
  .parse()
  .opts<Options>();

try {
  const report = await run(options);
  console.log(options.json ? JSON.stringify(report, null, 2) : `\n${formatReport(report)}`);
} catch (error) {
  console.error(`The run failed: ${messageOf(error)}`);
  process.exitCode = 1;
}
