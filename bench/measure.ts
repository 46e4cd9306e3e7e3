import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { LatencySummary } from '../src/load/latency.js';
import { type Load, type LoadResult, runLoad } from '../src/load/run-load.js';
import type { Contender } from './contenders.js';
import type { Scenario } from './scenario.js';
import type { RunningServer } from './server-process.js';

const FIRST_GUESS_PER_SECOND = 2500;
/** A saturation run is signed for this many times the rate last seen, so that its requests outlast its time. */
const HEADROOM = 1.5;

export interface Settings {
  seconds: number;
  connections: number;
  upstream: string;
  core: number | undefined;
  progress: (step: string) => void;
}

export interface Phase extends LoadResult {
  offered: Load['rate'];
  decision: LatencySummary;
  cpuMicrosecondsPerRequest: number;
}

export interface Measurement {
  contender: string;
  does: string;
  saturation: Phase;
  halfLoad: Phase;
}

/** One load, with the server's own account of it. The two must agree on how many requests there were. */
async function runPhase(server: RunningServer, load: Load): Promise<Phase> {
  await server.read();
  const result = await runLoad(load);
  const { cpuMicroseconds, decisions, receipts } = await server.read();
  for (const [what, count] of Object.entries({ decisions: decisions.count, receipts })) {
    if (count !== undefined && count !== result.requests) {
      throw new Error(`${result.requests} requests were answered, but there are ${count} ${what}`);
    }
  }
  const cpuMicrosecondsPerRequest = cpuMicroseconds / result.requests;
  return { ...result, offered: load.rate, decision: decisions, cpuMicrosecondsPerRequest };
}

async function runPhases(
  server: RunningServer,
  contender: Contender,
  scenario: Scenario,
  { seconds, connections, progress }: Settings,
): Promise<Measurement> {
  const common = { url: server.url, seconds, connections };
  const phase = (step: string, rate: Load['rate'], perSecond: number): Promise<Phase> => {
    progress(`${contender.name}: ${step}`);
    const workload = scenario.sign(Math.ceil(perSecond * seconds));
    return runPhase(server, { ...common, rate, workload, expected: contender.answers(scenario.expected) });
  };

  // A contender that verified nothing would win.
  const refused = contender.answers({ status: 401, decision: 'reject', code: 'bad_proof' });
  await runLoad({ ...common, rate: 'saturation', workload: scenario.forge(8), expected: refused });

  const cold = await phase('warming up', 'saturation', FIRST_GUESS_PER_SECOND);
  const warm = await phase('still warming up', 'saturation', cold.requestsPerSecond * HEADROOM);
  const saturation = await phase('saturation', 'saturation', warm.requestsPerSecond * HEADROOM);
  const half = Math.ceil(saturation.requestsPerSecond / 2);
  const halfLoad = await phase(`${half} requests/s`, half, half);
  return { contender: contender.name, does: contender.does, saturation, halfLoad };
}

/** Starts a contender from nothing, and measures it at saturation and then at half of that rate. */
export async function measure(contender: Contender, scenario: Scenario, settings: Settings): Promise<Measurement> {
  const folder = mkdtempSync(join(tmpdir(), 'cortexgate-bench-'));
  let server: RunningServer | undefined;
  try {
    server = await contender.start(scenario.writeConfig(folder, settings.upstream), settings.core);
    return await runPhases(server, contender, scenario, settings);
  } finally {
    await server?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
