import { Refusal, type RefusalCode } from '../src/core/refusal.js';
import type { Expected, Traffic } from '../src/tools/load/workload.js';
import { FORGER, fromActors, STRANGER, toRoutes, DEFAULT_SIZE } from './actors.js';
import { fromDocumentHolders, fromTokenHolders } from './identities.js';
import { type ProxyName, MANY_ROUTES } from './proxies.js';

/** A kind of traffic sent to one proxy. Each scenario is a row of the report. */
export interface Scenario {
  title: string;
  proxy: ProxyName;
  /** Overrides of `DEFAULT_TRAFFIC`. */
  traffic?: Partial<Traffic>;
  /** Defaults to `ADMITTED`. */
  expected?: Expected;
}

export const ADMITTED: Expected = { status: 200, decision: 'admit' };

export const rejected = (code: RefusalCode): Expected => ({
  status: new Refusal(code, '').status,
  decision: 'reject',
  code,
});

export function defineScenarios(manyActors: number) {
  const actors = `${manyActors.toLocaleString('en-US')} actors`;
  const [sender, path] = [fromActors(manyActors), toRoutes(MANY_ROUTES)];
  const big = { bodyBytes: 64 * 1024 };
  return {
    direct: { title: 'no proxy', proxy: 'none' },
    default: { title: 'cortexgate', proxy: 'default' },
    'nginx-auth': { title: 'nginx + auth service', proxy: 'nginxAuth' },
    'traefik-auth': { title: 'Traefik + auth service', proxy: 'traefikAuth' },
    'http-proxy': { title: 'bare http-proxy-3', proxy: 'httpProxy' },
    nginx: { title: 'plain nginx', proxy: 'nginx' },
    durable: { title: 'audit: durable', proxy: 'durable' },
    postgres: { title: 'PostgreSQL', proxy: 'postgres' },
    rules: { title: 'five rules and a budget', proxy: 'rules' },
    'rules-day': { title: 'rules, after a busy day', proxy: 'rulesAfterDay' },
    token: { title: 'bearer token', proxy: 'tokens', traffic: { sender: fromTokenHolders } },
    document: { title: 'identity document', proxy: 'documents', traffic: { sender: fromDocumentHolders } },
    'cache-miss': { title: 'cache miss', proxy: 'tinyCache' },
    'cache-off': { title: 'cache off', proxy: 'noCache' },
    small: { title: '10 actors, 10 routes', proxy: 'default', traffic: { path: toRoutes(DEFAULT_SIZE.routes) } },
    large: { title: `${actors}, 1,000 routes`, proxy: 'large', traffic: { sender, path } },
    actors: { title: `PUSHes of ${actors}`, proxy: 'large', traffic: { sender } },
    routes: { title: '10 actors, 1,000 routes', proxy: 'manyRoutes', traffic: { path } },
    jis: { title: 'jis proof', proxy: 'manyRoutes', traffic: { scheme: 'jis' } },
    ainternet: { title: 'ainternet proof', proxy: 'manyRoutes', traffic: { scheme: 'ainternet' } },
    hold: {
      title: 'hold',
      proxy: 'manyRoutes',
      traffic: { sender: () => STRANGER },
      expected: { status: 202, decision: 'hold' },
    },
    reject: {
      title: 'reject: no route',
      proxy: 'manyRoutes',
      traffic: { path: () => '/nowhere' },
      expected: rejected('no_route'),
    },
    forged: {
      title: 'reject: forged',
      proxy: 'manyRoutes',
      traffic: { sender: () => FORGER },
      expected: rejected('bad_proof'),
    },
    '64k': { title: '64 KiB body', proxy: 'manyRoutes', traffic: big },
    'direct-64k': { title: 'no proxy, 64 KiB body', proxy: 'none', traffic: big },
  } satisfies Record<string, Scenario>;
}

export type ScenarioName = keyof ReturnType<typeof defineScenarios>;

/** Scenarios that run in alternating turns. Figures are compared only within a group. */
export interface Group {
  /** In running order, so that adjacent scenarios are measured closest in time. */
  scenarios: ScenarioName[];
  /** Throughput is given as a multiple of this scenario's. */
  baseline: ScenarioName;
  /** The scenario without a proxy, whose latency is subtracted to give added latency. */
  direct: ScenarioName;
  /** How many times a round runs the scenarios forward and in reverse. */
  repeats: number;
  /** Whether the chart shows this group. */
  charted: boolean;
}

const group = (scenarios: ScenarioName[], changes: Partial<Group> = {}): Group => ({
  scenarios,
  baseline: 'default',
  direct: 'direct',
  repeats: 1,
  charted: false,
  ...changes,
});

const PEERS = group(['nginx', 'http-proxy', 'default', 'nginx-auth', 'traefik-auth'], {
  repeats: 2,
  charted: true,
});

export const GROUPS: readonly Group[] = [
  PEERS,
  group(['durable', 'default', 'postgres']),
  group(['rules', 'default']),
  group(['rules-day', 'default']),
  group(['token', 'default', 'document']),
  group(['cache-off', 'cache-miss', 'default', 'actors']),
  group(['routes', 'small', 'large'], { baseline: 'small' }),
  group(['ainternet', 'jis', 'default', 'reject', 'forged', 'hold']),
  group(['default', '64k'], { direct: 'direct-64k' }),
];

/** Returns the groups that contain a wanted scenario, each reduced to the wanted scenarios and its baseline. */
export function groupsFor(wanted: (name: ScenarioName) => boolean): Group[] {
  return GROUPS.flatMap((full) => {
    const asked = full.scenarios.filter((name) => wanted(name) && (name !== 'default' || full.charted));
    const scenarios = full.scenarios.filter((name) => asked.includes(name) || name === full.baseline);
    return asked.length > 0 ? [{ ...full, scenarios }] : [];
  });
}
