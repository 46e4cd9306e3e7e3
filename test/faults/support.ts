import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { expect, onTestFinished } from 'vitest';
import { type Actor, planner } from '../support/actors.js';
import { call } from '../support/http.js';
import { Postgres } from '../support/postgres.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

/** `FAULTS=short` selects the shorter run that CI uses. */
export const isShort = process.env.FAULTS === 'short';
export const sized = <T>(long: T, short: T) => (isShort ? short : long);

/** `FAULTS_SEED` chooses other moments and another mix of traffic. */
export const SEED = process.env.FAULTS_SEED ?? '1';

/** Numbers from 0 up to 1, the same for the same seed and purpose. */
export function seeded(purpose: string) {
  let drawn = 0;
  return () => createHash('sha256').update(`${SEED} ${purpose} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

export const MIB = 2 ** 20;
/** A gateway whose heap outgrows this crashes, which fails its test. */
export const HEAP_CAP = ['--max-old-space-size=160'];
/** Buffers and the stores live outside the heap, so the resident size is checked too. */
export const MAX_RESIDENT_MIB = 512;

export async function spawnCapped(edit?: Parameters<typeof Rig.prepare>[0]) {
  return (await Rig.prepare(edit)).spawn(HEAP_CAP);
}

export const STORES = ['SQLite', 'PostgreSQL'] as const;

/** The config's `store`: nothing for SQLite, or an empty database on a server that stops when the test ends. */
export async function newStore(kind: (typeof STORES)[number]) {
  if (kind === 'SQLite') return undefined;
  const postgres = await Postgres.create();
  onTestFinished(() => postgres.destroy());
  return postgres.newDatabase();
}

export async function allHolds(rig: Rig) {
  const holds: any[] = [];
  for (let after = ''; ;) {
    const { json } = await rig.admin('GET', `/holds?limit=200${after}`);
    holds.push(...json.holds);
    if (!json.next) return holds;
    after = `&after=${json.next}`;
  }
}

export function report(title: string, figures: object) {
  process.stdout.write(`${title}: ${JSON.stringify(figures)}\n`);
}

export class Tally {
  readonly counts: Record<string, number> = {};

  add(outcome: string) {
    this.counts[outcome] = (this.counts[outcome] ?? 0) + 1;
  }

  get outcomes() {
    return Object.keys(this.counts).sort();
  }
}

/** Such as `200`, `202` or `503 unavailable`. */
export const outcomeOf = ({ status, json }) => [status, json?.code].filter(Boolean).join(' ');

/** Kept-alive connections to one port. A request that gets no complete response has the status 0, and its error as the code. */
export class Caller {
  private readonly pool: Pool;

  constructor(origin: string, connections = 16, timeout = 30_000) {
    this.pool = new Pool(origin, { connections, headersTimeout: timeout, bodyTimeout: timeout });
    onTestFinished(() => this.close());
  }

  async send(method, path, headers = {}, body: string | Buffer = '') {
    try {
      const response = await this.pool.request({ method, path, headers, body: body.length > 0 ? body : null });
      const text = await response.body.text();
      const isJson = text !== '' && String(response.headers['content-type']).includes('json');
      return { status: response.statusCode, headers: response.headers, json: isJson ? JSON.parse(text) : undefined };
    } catch (error: any) {
      return { status: 0, headers: {}, json: { code: error.code ?? error.message } };
    }
  }

  push(actor: Actor, fields = {}, proof: object = actor.jis()) {
    return this.send('POST', PUSH, proof, messageFrom(actor, fields));
  }

  bound(actor: Actor, method, target, data?: object) {
    const body = data ? JSON.stringify(data) : '';
    return this.send(method, target, actor.rfc9421(method, target, body), body);
  }

  close() {
    return this.pool.destroy();
  }
}

/** Repeats `step` in concurrent loops. Returns a function that stops them, and rethrows any error from a step. */
export function repeatConcurrently(concurrency: number, step: () => Promise<unknown>) {
  let running = true;
  const all = Promise.all(
    Array.from({ length: concurrency }, async () => {
      while (running) await step();
    }),
  );
  all.catch(() => (running = false));
  onTestFinished(() => void (running = false));
  return async () => {
    running = false;
    await all;
  };
}

export async function resourceUsage(rig: Rig) {
  const { text } = await call(rig.adminUrl, 'GET', '/metrics');
  const read = (name) => Number(new RegExp(`^${name} (\\S+)$`, 'm').exec(text)![1]);
  return {
    residentMiB: Math.round(read('process_resident_memory_bytes') / MIB),
    heapMiB: Math.round(read('nodejs_heap_size_used_bytes') / MIB),
    descriptors: read('process_open_fds'),
    connections: read('cortexgate_connections'),
    requestsInFlight: read('cortexgate_requests_in_flight'),
    bytesInFlight: read('cortexgate_bytes_in_flight'),
  };
}

/**
 * Sends valid requests and liveness probes during a fault. Returns a function that stops them, and checks that
 * every probe succeeded, that the caller got only the `allowed` outcomes, and that memory stayed bounded.
 */
export function monitorHealth(rig: Rig, title: string, allowed = ['200']) {
  const [honest, probes] = [new Tally(), new Tally()];
  const worst = { residentMiB: 0, honestMs: 0 };
  const stop = repeatConcurrently(1, async () => {
    const started = performance.now();
    honest.add(await rig.push(planner).then(outcomeOf, (error: unknown) => String(error)));
    worst.honestMs = Math.max(worst.honestMs, Math.round(performance.now() - started));
    probes.add(outcomeOf(await call(rig.adminUrl, 'GET', '/healthz')));
    worst.residentMiB = Math.max(worst.residentMiB, (await resourceUsage(rig)).residentMiB);
    await sleep(100);
  });
  return async (figures = {}) => {
    await stop();
    report(title, { ...figures, honest: honest.counts, worst });
    expect(probes.outcomes).toEqual(['200']);
    expect(honest.outcomes.filter((outcome) => !allowed.includes(outcome))).toEqual([]);
    expect(worst.residentMiB).toBeLessThan(MAX_RESIDENT_MIB);
  };
}

/** Checks that the same process becomes ready by itself, has nothing in flight, admits requests and has a valid chain. */
export async function expectRecovered(rig: Rig) {
  await expect.poll(() => isReady(rig)).toBe(true);
  await expect.poll(() => resourceUsage(rig)).toMatchObject({ requestsInFlight: 0, bytesInFlight: 0 });
  expect((await rig.push(planner)).status).toBe(200);
  expect(await rig.stop()).toBe(0);
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
}
