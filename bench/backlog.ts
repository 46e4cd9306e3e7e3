// Measures what a long queue of holds costs, against a gateway whose queue is empty.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { signedRequests } from '../src/tools/load/workload.js';
import { DEFAULT_TRAFFIC, stranger } from './actors.js';
import type { Backends } from './backends.js';
import { admin, push, WITH_OPERATOR } from './calls.js';
import { median } from './figures.js';
import { Gateway } from './gateway.js';
import type { Plan } from './measure.js';
import type { Progress } from './progress.js';
import { HOLD_LIMITS } from './proxies.js';
import { cpuSeconds } from './usage.js';

const SENDERS = 99;
const TRIES = 7;
/** Long enough for the work that a reload asks for to show. */
const AFTER_RELOAD_MILLISECONDS = 2000;
/** Some background work runs once a minute. */
const IDLE_MILLISECONDS = 60_000;
const SETTLE_MILLISECONDS = 15_000;

/** In milliseconds. */
export interface QueueCosts {
  reloadCpu: number;
  firstDelivery: number;
  idleCpuPerMinute: number;
}

export interface BacklogFigures {
  holds: number;
  empty: QueueCosts;
  full: QueueCosts;
}

export async function cpuMilliseconds({ child }: Gateway, work: () => Promise<unknown>): Promise<number> {
  const before = cpuSeconds([child.pid]);
  await work();
  return (cpuSeconds([child.pid]) - before) * 1000;
}

function reloadCpu(gateway: Gateway): Promise<number> {
  const toggled = (line: string): string => (line.endsWith('info') ? 'log_level: warn' : 'log_level: info');
  writeFileSync(gateway.configFile, readFileSync(gateway.configFile, 'utf8').replace(/^log_level: \w+/m, toggled));
  return cpuMilliseconds(gateway, () => admin(gateway, 'POST', '/reload').then(() => sleep(AFTER_RELOAD_MILLISECONDS)));
}

async function firstDelivery(gateway: Gateway, index: number): Promise<number> {
  const id = await push(gateway, stranger(index), 'hold');
  const started = performance.now();
  await admin(gateway, 'PUT', `/relations/${stranger(index).name}`, {});
  while ((await admin<{ status: string }>(gateway, 'GET', `/holds/${id}`)).status !== 'delivered') await sleep(2);
  return performance.now() - started;
}

export async function measureBacklog(
  { harness, agent }: Backends,
  plan: Plan,
  progress: Progress,
): Promise<BacklogFigures> {
  const holds = Math.round(plan.actors * 0.99);
  const strangers = Array.from({ length: SENDERS + TRIES }, (_, index) => stranger(index));
  const settings = { ...WITH_OPERATOR, log_level: 'info', limits: HOLD_LIMITS };
  const start = (): Promise<Gateway> => Gateway.start(harness, agent.url, { strangers, settings });
  const [empty, full] = [await start(), await start()];

  progress(`backlog: making ${holds} holds`);
  const source = signedRequests({ ...DEFAULT_TRAFFIC, sender: (index) => stranger(index % SENDERS) });
  function* requests(): Generator<ReturnType<typeof source.next>['value']> {
    for (let made = 0; made < holds; made++) yield source.next().value;
  }
  const workload = { requests: requests(), freshUntil: Infinity };
  await harness
    .generator(full.url)
    .run({ workload, expected: { decision: 'hold' }, rate: 'saturation', seconds: 3600 });
  await sleep(SETTLE_MILLISECONDS);

  progress('backlog: idle, reloads and deliveries');
  const idle = await Promise.all([empty, full].map((each) => cpuMilliseconds(each, () => sleep(IDLE_MILLISECONDS))));
  const samples = [empty, full].map((gateway) => ({ gateway, reloads: [] as number[], deliveries: [] as number[] }));
  for (let index = SENDERS; index < SENDERS + TRIES; index++) {
    for (const { gateway, deliveries } of samples) deliveries.push(await firstDelivery(gateway, index));
    await Promise.all(samples.map(async ({ gateway, reloads }) => reloads.push(await reloadCpu(gateway))));
  }
  await Promise.all([empty.child.stop(), full.child.stop()]);
  const costsOf = (index: number): QueueCosts => ({
    reloadCpu: median(samples[index]?.reloads ?? []),
    firstDelivery: median(samples[index]?.deliveries ?? []),
    idleCpuPerMinute: idle[index] ?? NaN,
  });
  return { holds, empty: costsOf(0), full: costsOf(1) };
}
