import { Refusal, type RefusalCode } from '../src/core/refusal.js';
import type { Expected, Traffic } from '../src/tools/load/workload.js';
import { FORGER, fromActors, STRANGER, toRoutes, USUAL } from './cast.js';
import { type ContenderName, MANY_ROUTES } from './contenders.js';

export interface Row {
  title: string;
  contender: ContenderName;
  /** Where it differs from 1 KiB PUSHes by ten actors, with bound RFC 9421 signatures. */
  traffic?: Partial<Traffic>;
  /** Admitted, if it is left out. */
  expected?: Expected;
}

export const rejected = (code: RefusalCode): Expected => ({
  status: new Refusal(code, '').status,
  decision: 'reject',
  code,
});

export function rowsFor(manyActors: number) {
  const actors = `${manyActors.toLocaleString('en-US')} actors`;
  const [sender, path] = [fromActors(manyActors), toRoutes(MANY_ROUTES)];
  const big = { bodyBytes: 64 * 1024 };
  return {
    direct: { title: 'no proxy', contender: 'none' },
    default: { title: 'cortexgate', contender: 'usual' },
    'nginx-auth': { title: 'nginx + auth service', contender: 'nginxAuth' },
    'traefik-auth': { title: 'Traefik + auth service', contender: 'traefikAuth' },
    noble: { title: 'http-proxy-3 + noble', contender: 'noble' },
    'http-proxy': { title: 'bare http-proxy-3', contender: 'httpProxy' },
    nginx: { title: 'plain nginx', contender: 'nginx' },
    durable: { title: 'audit: durable', contender: 'durable' },
    postgres: { title: 'PostgreSQL', contender: 'postgres' },
    'cache-miss': { title: 'cache miss', contender: 'tinyCache' },
    'cache-off': { title: 'cache off', contender: 'noCache' },
    small: { title: '10 actors, 10 routes', contender: 'usual', traffic: { path: toRoutes(USUAL.routes) } },
    large: { title: `${actors}, 1,000 routes`, contender: 'large', traffic: { sender, path } },
    actors: { title: `PUSHes of ${actors}`, contender: 'large', traffic: { sender } },
    routes: { title: '10 actors, 1,000 routes', contender: 'varied', traffic: { path } },
    jis: { title: 'jis proof', contender: 'varied', traffic: { scheme: 'jis' } },
    ainternet: { title: 'ainternet proof', contender: 'varied', traffic: { scheme: 'ainternet' } },
    hold: {
      title: 'hold',
      contender: 'varied',
      traffic: { sender: () => STRANGER },
      expected: { status: 202, decision: 'hold' },
    },
    reject: {
      title: 'reject: no route',
      contender: 'varied',
      traffic: { path: () => '/nowhere' },
      expected: rejected('no_route'),
    },
    forged: {
      title: 'reject: forged',
      contender: 'varied',
      traffic: { sender: () => FORGER },
      expected: rejected('bad_proof'),
    },
    '64k': { title: '64 KiB body', contender: 'varied', traffic: big },
    'direct-64k': { title: 'no proxy, 64 KiB body', contender: 'none', traffic: big },
  } satisfies Record<string, Row>;
}

export type RowName = keyof ReturnType<typeof rowsFor>;

/** Rows that take turns with each other. No figure is compared with one from another heat. */
export interface Heat {
  /** Neighbours are closest in time. */
  rows: RowName[];
  /** Throughput is given as a multiple of this row's. */
  baseline: RowName;
  /** Latency is given as what is added to this row's. */
  direct: RowName;
  /** How often a round goes through the rows and back. */
  laps: number;
  /** Its rows are the lines of the chart. */
  charted: boolean;
}

const heat = (rows: RowName[], changes: Partial<Heat> = {}): Heat => ({
  rows,
  baseline: 'default',
  direct: 'direct',
  laps: 1,
  charted: false,
  ...changes,
});

const PEERS = heat(['nginx', 'http-proxy', 'noble', 'default', 'nginx-auth', 'traefik-auth'], {
  laps: 2,
  charted: true,
});

export const HEATS: readonly Heat[] = [
  PEERS,
  heat(['durable', 'default', 'postgres']),
  heat(['cache-off', 'cache-miss', 'default', 'actors']),
  heat(['routes', 'small', 'large'], { baseline: 'small' }),
  heat(['ainternet', 'jis', 'default', 'reject', 'forged', 'hold']),
  heat(['default', '64k'], { direct: 'direct-64k' }),
];

/** The heats that hold the wanted rows, cut down to those and to what they are compared with. */
export function heatsFor(wanted: (name: RowName) => boolean): Heat[] {
  return HEATS.flatMap((whole) => {
    const asked = whole.rows.filter((name) => wanted(name) && (name !== 'default' || whole.charted));
    const rows = whole.rows.filter((name) => asked.includes(name) || name === whole.baseline);
    return asked.length > 0 ? [{ ...whole, rows }] : [];
  });
}
