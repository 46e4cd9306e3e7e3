// Measures three replicas against one, each cluster on a database of its own that is 5 ms away.
import { setTimeout as sleep } from 'node:timers/promises';
import { caller, stranger } from './actors.js';
import type { Backends } from './backends.js';
import { admin, push, repeat, WITH_OPERATOR } from './calls.js';
import { median } from './figures.js';
import { Gateway } from './gateway.js';
import type { Plan } from './measure.js';
import { startScript } from './peers.js';
import type { Progress } from './progress.js';
import { HOLD_LIMITS } from './proxies.js';
import { forwardAndReverse } from './rounds.js';
import { sum } from './usage.js';

const ROUND_TRIP_MILLISECONDS = 5;
/** The same callers use every replica, and each has one request under way at each. */
const CALLERS = [0, 1];
const TURN_MILLISECONDS = 1000;
const WARM_UP_REQUESTS = 1500;

export interface ReplicaFigures {
  kind: string;
  /** Requests a second. */
  one: number;
  three: number;
  /** The median of each round's ratio. */
  ratio: number;
}

interface Cluster {
  replicas: Gateway[];
  holds: string[];
}

type Act = (cluster: Cluster, replica: Gateway, caller: number) => Promise<unknown>;

const KINDS: Record<string, Act> = {
  admits: (_cluster, replica, index) => push(replica, caller(index), 'admit'),
  holds: async ({ holds }, replica, index) => holds.push(await push(replica, stranger(index), 'hold')),
  approvals: ({ holds }, replica) => admin(replica, 'POST', `/holds/${holds.shift()}/approve`),
};

async function startCluster(backends: Backends, size: number): Promise<Cluster> {
  const { harness, agent } = backends;
  const store = new URL(await backends.database());
  const relay = await startScript(harness, 'delay', [store.port, `${ROUND_TRIP_MILLISECONDS}`], harness.cores?.agent);
  store.port = new URL(relay.url).port;
  const settings = { ...WITH_OPERATOR, store: store.href, limits: HOLD_LIMITS };
  const replicas: Gateway[] = [];
  while (replicas.length < size)
    replicas.push(await Gateway.start(harness, agent.url, { strangers: CALLERS.map(stranger), settings }));
  return { replicas, holds: [] };
}

/** Returns requests a second. Afterwards it waits until what was approved is delivered, so that no turn pays for another. */
async function turn(cluster: Cluster, act: Act): Promise<number> {
  const started = performance.now();
  const loop = async (replica: Gateway, index: number): Promise<number> => {
    let count = 0;
    for (; performance.now() < started + TURN_MILLISECONDS; count++) await act(cluster, replica, index);
    return count;
  };
  const counts = await Promise.all(cluster.replicas.flatMap((replica) => CALLERS.map((index) => loop(replica, index))));
  const rate = (sum(counts) * 1000) / (performance.now() - started);
  for (const replica of cluster.replicas)
    while ((await admin<{ holds: unknown[] }>(replica, 'GET', '/holds?status=released&limit=1')).holds.length > 0)
      await sleep(200);
  return rate;
}

export async function measureReplicas(backends: Backends, plan: Plan, progress: Progress): Promise<ReplicaFigures[]> {
  progress('replicas: warming up');
  const clusters = [await startCluster(backends, 1), await startCluster(backends, 3)];
  const all = clusters.flatMap(({ replicas }) => replicas);
  const warmUp = Math.min(WARM_UP_REQUESTS, plan.warmUp ?? Infinity);
  await Promise.all(all.map((replica) => repeat(warmUp, 16, () => push(replica, caller(0), 'admit'))));
  const figures: ReplicaFigures[] = [];
  for (const [kind, act] of Object.entries(KINDS)) {
    progress(`replicas: ${kind}`);
    for (const cluster of clusters) await turn(cluster, act);
    const rounds: number[][] = [];
    while (rounds.length < plan.rounds) {
      const rates = new Map(clusters.map((cluster) => [cluster, 0]));
      for (const cluster of forwardAndReverse(clusters, 1))
        rates.set(cluster, (rates.get(cluster) ?? 0) + (await turn(cluster, act)) / 2);
      rounds.push([...rates.values()]);
    }
    const typical = (of: (rates: number[]) => number): number => median(rounds.map(of));
    const [one, three] = [typical(([rate = NaN]) => rate), typical(([, rate = NaN]) => rate)];
    figures.push({ kind, one, three, ratio: typical(([ofOne = NaN, ofThree = NaN]) => ofThree / ofOne) });
  }
  await Promise.all(all.map(({ child }) => child.stop()));
  return figures;
}
