// Measures the CPU time of a job while something that grows has its usual size, and ten times that.
import { setTimeout as sleep } from 'node:timers/promises';
import { AGENT, caller, stranger, WORKER } from './actors.js';
import { cpuMilliseconds } from './backlog.js';
import { admin, call, open, push, repeat, WITH_OPERATOR } from './calls.js';
import type { ConfigOptions } from './config.js';
import { median } from './figures.js';
import { Gateway } from './gateway.js';
import type { Harness } from './harness.js';
import type { Plan } from './measure.js';
import { startScript } from './peers.js';
import type { Progress } from './progress.js';
import { HOLD_LIMITS } from './proxies.js';
import { forwardAndReverse } from './rounds.js';

const AT_ONCE = 16;
const WARM_UP_TURNS = 5;

export interface GrowthFigures {
  thing: string;
  size: number;
  job: string;
  /** How many times more work the job itself is at ten times the size. */
  jobGrows: 1 | 10;
  /** CPU time for one job, at each size. */
  microseconds: [usual: number, tenTimes: number];
}

interface Job {
  run(gateway: Gateway, index: number, size: number): Promise<unknown>;
  grows?: 10;
  /** How many make a turn. */
  times?: number;
}

interface Thing {
  size: number;
  config?(size: number): ConfigOptions;
  /** Adds one of the thing to a running gateway. */
  add?(gateway: Gateway, index: number): Promise<unknown>;
  jobs: Record<string, Job>;
}

const admit: Job = { run: (gateway) => push(gateway, caller(0), 'admit') };
const hold = (gateway: Gateway, index: number): Promise<string> => push(gateway, stranger(index % 10), 'hold');
const listOf = <Item>(length: number, item: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => item(index));
const rpc = ({ url }: Gateway, method: string, params: object): Promise<unknown> =>
  call(url, caller(0), 'POST', '/mcp', { jsonrpc: '2.0', id: 1, method, params });
const ownRoute = (route: object): ConfigOptions => ({
  policy: { intents: { own: {} }, routes: [{ action: 'own', ...route }] },
});

const THINGS: Record<string, Thing> = {
  actors: {
    size: 1000,
    config: (actors) => ({ actors }),
    jobs: { 'a message': { run: (gateway, index, size) => push(gateway, caller((index * 7919) % size), 'admit') } },
  },
  routes: {
    size: 100,
    config: (routes) => ({ routes }),
    jobs: {
      'a request': {
        run: ({ url }, index, size) => call(url, caller(0), 'POST', `/tools/tool-${index % size}/runs/1`, {}),
      },
    },
  },
  rules: {
    size: 5,
    config: (size) => ({
      intents: {
        ipoll_push: { rules: listOf(size, (index) => ({ when: `size(args.content) > ${5000 + index}`, then: 'ask' })) },
      },
    }),
    jobs: { 'a message': { ...admit, grows: 10 } },
  },
  tools: {
    size: 50,
    config: (size) =>
      ownRoute({
        ...{ path: '/mcp', protocol: 'mcp', filter_lists: true, pin_tools: true },
        calls: Object.fromEntries(listOf(size, (index) => [`tools/call:tool_${index}`, 'allow'])),
      }),
    jobs: {
      'a list': { run: (gateway) => rpc(gateway, 'tools/list', {}), grows: 10, times: 20 },
      'a call': { run: (gateway, index, size) => rpc(gateway, 'tools/call', { name: `tool_${index % size}` }) },
    },
  },
  holds: {
    size: 1000,
    config: () => ({ strangers: listOf(10, stranger) }),
    add: hold,
    jobs: {
      'a page of the list': { run: (gateway) => admin(gateway, 'GET', '/holds?status=held&limit=20'), times: 50 },
      'a hold and its rejection': {
        run: async (gateway, index) => admin(gateway, 'POST', `/holds/${await hold(gateway, index)}/reject`),
        times: 100,
      },
    },
  },
  receipts: {
    size: 2000,
    add: (gateway) => push(gateway, caller(0), 'admit'),
    jobs: {
      'a page of a search': { run: (gateway) => admin(gateway, 'GET', '/receipts?limit=20'), times: 20 },
      'a message': admit,
    },
  },
  'mailbox messages': {
    size: 1000,
    config: () => ({ settings: { mailbox: true } }),
    add: (gateway) => push(gateway, caller(0), 'admit'),
    jobs: {
      'a message and its pull': {
        async run(gateway) {
          await push(gateway, caller(0), 'admit');
          await call(gateway.url, WORKER, 'GET', `/api/ipoll/pull/${AGENT}?limit=1`);
        },
        times: 100,
      },
    },
  },
  'open streams': {
    size: 100,
    config: () => ownRoute({ path: '/stream', stream: true }),
    add: async ({ url }) => (await open(url, caller(0), 'GET', '/stream')).body.on('error', () => undefined).resume(),
    jobs: { 'an idle second': { run: () => sleep(1000), grows: 10, times: 1 }, 'a message': admit },
  },
  'charges to a budget': {
    size: 1000,
    config: () => ({ intents: { ipoll_push: { budget: { limit: 1e9, per: '1h' } } } }),
    add: (gateway) => push(gateway, caller(0), 'admit'),
    jobs: { 'a message': admit },
  },
};

async function startWith(harness: Harness, thing: Thing, size: number): Promise<Gateway> {
  const agent = await startScript(harness, 'growth-agent', [String(Math.min(size, 1000))], harness.cores?.agent);
  const options = thing.config?.(size);
  const settings = { ...WITH_OPERATOR, limits: { ...HOLD_LIMITS, unread_messages: 1e7 }, ...options?.settings };
  const strangers = [WORKER, ...(options?.strangers ?? [])];
  const gateway = await Gateway.start(harness, agent.url, { ...options, strangers, settings });
  await repeat(thing.add ? size : 0, AT_ONCE, async (index) => thing.add?.(gateway, index));
  return gateway;
}

export async function measureGrowth(harness: Harness, plan: Plan, progress: Progress): Promise<GrowthFigures[]> {
  const figures: GrowthFigures[] = [];
  for (const [name, thing] of Object.entries(THINGS)) {
    progress(`growth: ${name}`);
    const sizes = [thing.size, thing.size * 10];
    const subjects = await Promise.all(
      sizes.map(async (size) => ({ size, gateway: await startWith(harness, thing, size) })),
    );
    for (const [job, given] of Object.entries(thing.jobs)) {
      const { grows = 1, times = 200 } = given;
      const runs = subjects.map((subject) => ({ ...subject, done: 0, samples: [] as number[] }));
      for (const each of forwardAndReverse(runs, plan.rounds + (times > 1 ? WARM_UP_TURNS : 0))) {
        const { gateway, size } = each;
        const cpu = await cpuMilliseconds(gateway, () =>
          repeat(times, AT_ONCE, () => given.run(gateway, each.done++, size)),
        );
        each.samples.push((cpu * 1000) / times);
      }
      const [usual = NaN, tenTimes = NaN] = runs.map(({ samples }) => median(samples.slice(-2 * plan.rounds)));
      figures.push({ thing: name, size: thing.size, job, jobGrows: grows, microseconds: [usual, tenTimes] });
    }
    await Promise.all(subjects.map(({ gateway }) => gateway.child.stop()));
  }
  return figures;
}
