// Measures new processes, whose code V8 has not compiled yet: at a sidecar's usual rate, and in their first seconds of load.
import { Tally } from '../src/tools/load/tally.js';
import { signBeforehand, signedRequests } from '../src/tools/load/workload.js';
import { DEFAULT_TRAFFIC } from './actors.js';
import { Backends } from './backends.js';
import { median, type Percentiles, percentiles } from './figures.js';
import type { Harness } from './harness.js';
import type { Plan } from './measure.js';
import { versionOf } from './peers.js';
import type { Progress } from './progress.js';
import { defineProxies } from './proxies.js';

const QUIET = { rate: 10, seconds: 5 };
const FIRST_SECONDS = [1, 2, 3];
/** More than either can answer in a second. */
const SIGNED_FOR_A_SECOND = 6000;

export interface ColdFigures {
  /** The latency that each adds at 10 requests a second. */
  added: { gateway: Percentiles; nginx?: Percentiles };
  /** The gateway's throughput against nginx with the auth service, in each of their first seconds. */
  firstSeconds: number[];
}

type Subject = 'none' | 'default' | 'nginxAuth';

/** Starts a proxy and its auth service anew, runs each load on it, and stops it. */
async function onNew(harness: Harness, subject: Subject, loads: (typeof QUIET | 'saturation')[]): Promise<Tally[]> {
  const backends = await Backends.start(harness);
  const source = signedRequests(DEFAULT_TRAFFIC);
  const plans = loads.map((load) => ({
    ...(load === 'saturation' ? { rate: load, seconds: 1 } : load),
    workload: signBeforehand(source, load === 'saturation' ? SIGNED_FOR_A_SECOND : load.rate * load.seconds),
  }));
  const { url, children } = await defineProxies(backends, 0)[subject].start();
  const [generator, tallies] = [harness.generator(url), [] as Tally[]];
  for (const plan of plans) tallies.push(await generator.run({ ...plan, expected: { status: 200 } }, new Tally()));
  await generator.close();
  await Promise.all([...children, ...backends.agent.children].map((child) => child.stop()));
  return tallies;
}

export async function measureCold(harness: Harness, plan: Plan, progress: Progress): Promise<ColdFigures> {
  const hasNginx = versionOf('nginx') !== undefined;
  const quiet: Record<Subject, Tally[]> = { none: [], default: [], nginxAuth: [] };
  const ratios: number[][] = [];
  for (let round = 1; round <= plan.rounds; round++) {
    progress(`new processes, round ${round}/${plan.rounds}`);
    for (const subject of ['none', 'default', ...(hasNginx ? (['nginxAuth'] as const) : [])] as const)
      quiet[subject].push(...(await onNew(harness, subject, [QUIET])));
    if (!hasNginx) continue;
    const rates = async (subject: Subject): Promise<number[]> => {
      const tallies = await onNew(
        harness,
        subject,
        FIRST_SECONDS.map(() => 'saturation'),
      );
      return tallies.map(({ requests, seconds }) => requests / seconds);
    };
    const [gateway, nginx] = [await rates('default'), await rates('nginxAuth')];
    ratios.push(gateway.map((rate, second) => rate / (nginx[second] ?? NaN)));
  }
  const added = (subject: Subject): Percentiles =>
    percentiles(
      quiet[subject].map(({ latency }) => latency),
      quiet.none.map(({ latency }) => latency),
    );
  return {
    added: { gateway: added('default'), nginx: hasNginx ? added('nginxAuth') : undefined },
    firstSeconds: hasNginx ? FIRST_SECONDS.map((_, second) => median(ratios.map((round) => round[second] ?? NaN))) : [],
  };
}
