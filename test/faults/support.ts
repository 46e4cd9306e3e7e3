import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { expect, onTestFinished } from 'vitest';
import { type Actor, planner } from '../support/actors.js';
import { call } from '../support/http.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';

/** `FAULTS=short` is the cut that CI runs. */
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
/** A gateway whose heap outgrows this dies, and its test with it. */
export const HEAP_CAP = ['--max-old-space-size=160'];
/** Buffers and the stores live outside the heap, so the resident size is checked too. */
export const MOST_RESIDENT_MIB = 512;

export async function spawnCapped(edit?: Parameters<typeof Rig.prepare>[0]) {
  return (await Rig.prepare(edit)).spawn(HEAP_CAP);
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

/** Kept-alive connections to one port. A request that gets no whole answer has the status 0, and its error as the code. */
export class Caller {
  private readonly pool: Pool;

  constructor(origin: string, connections = 16) {
    this.pool = new Pool(origin, { connections, headersTimeout: 30_000, bodyTimeout: 30_000 });
    onTestFinished(() => this.close());
  }

  async send(method, path, headers = {}, body: string | Buffer = '') {
    try {
      const answer = await this.pool.request({ method, path, headers, body: body.length > 0 ? body : null });
      const text = await answer.body.text();
      const isJson = text !== '' && String(answer.headers['content-type']).includes('json');
      return { status: answer.statusCode, headers: answer.headers, json: isJson ? JSON.parse(text) : undefined };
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

/** Runs `step` over and over in some lanes. Gives the function that stops them, and throws what a step threw. */
export function keepDoing(lanes: number, step: () => Promise<unknown>) {
  let going = true;
  const all = Promise.all(
    Array.from({ length: lanes }, async () => {
      while (going) await step();
    }),
  );
  all.catch(() => (going = false));
  onTestFinished(() => void (going = false));
  return async () => {
    going = false;
    await all;
  };
}

export async function vitals(rig: Rig) {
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
 * Plays an honest caller and a liveness probe during a fault. Gives the function that ends the watch, and checks that
 * every probe was answered, that the caller got only the `allowed` outcomes, and that memory stayed bounded.
 */
export function watch(rig: Rig, title: string, allowed = ['200']) {
  const [honest, probes] = [new Tally(), new Tally()];
  const worst = { residentMiB: 0, honestMs: 0 };
  const stop = keepDoing(1, async () => {
    const started = performance.now();
    honest.add(await rig.push(planner).then(outcomeOf, (error: unknown) => String(error)));
    worst.honestMs = Math.max(worst.honestMs, Math.round(performance.now() - started));
    probes.add(outcomeOf(await call(rig.adminUrl, 'GET', '/healthz')));
    worst.residentMiB = Math.max(worst.residentMiB, (await vitals(rig)).residentMiB);
    await sleep(100);
  });
  return async (figures = {}) => {
    await stop();
    report(title, { ...figures, honest: honest.counts, worst });
    expect(probes.outcomes).toEqual(['200']);
    expect(honest.outcomes.filter((outcome) => !allowed.includes(outcome))).toEqual([]);
    expect(worst.residentMiB).toBeLessThan(MOST_RESIDENT_MIB);
  };
}

/** With no help from anyone, the same process is ready, holds on to nothing, admits, and has a whole chain. */
export async function expectRecovered(rig: Rig) {
  await expect.poll(() => isReady(rig)).toBe(true);
  await expect.poll(() => vitals(rig)).toMatchObject({ requestsInFlight: 0, bytesInFlight: 0 });
  expect((await rig.push(planner)).status).toBe(200);
  expect(await rig.stop()).toBe(0);
  expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
}
