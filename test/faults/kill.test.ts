import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Actor, operator, planner } from '../support/actors.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { PUSH, Rig } from '../support/rig.js';
import {
  allHolds,
  Caller,
  HEAP_CAP,
  repeatConcurrently,
  newStore,
  outcomeOf,
  report,
  SEED,
  seeded,
  sized,
  STORES,
  Tally,
} from './support.js';

const KILLS = sized(200, 5);
const strangers = Array.from({ length: 8 }, (_, index) => new Actor(`stranger-${index}.aint`));

/** The requests that callers sent and the responses that they got, across all restarts. */
class History {
  readonly outcomes = new Tally();
  readonly replays = new Tally();
  /** The content of each hold that got its 202, by id. */
  readonly holds = new Map<string, string>();
  readonly approved = new Set<string>();
  private readonly toApprove: string[] = [];
  private sent: { actor: Actor; content: string; proof: object; accepted: boolean }[] = [];

  async push(caller: Caller, actor: Actor) {
    const [content, proof] = [randomUUID(), actor.jis()];
    const response = await caller.push(actor, { content }, proof);
    this.outcomes.add(response.status ? outcomeOf(response) : 'cut off');
    this.sent.push({ actor, content, proof, accepted: response.status !== 0 });
    if (response.status !== 202) return;
    this.holds.set(response.json.id, content);
    if (this.holds.size % 3 === 0) this.toApprove.push(response.json.id);
  }

  async approve(admin: Caller) {
    const id = this.toApprove.shift();
    if (!id) return sleep(5);
    if ((await admin.bound(operator, 'POST', `/admin/holds/${id}/approve`)).status === 200) this.approved.add(id);
  }

  /** Replays the last proofs before the kill. A proof that got no response may not have been spent, and may pass. */
  async replay(caller: Caller) {
    const latest = this.sent.slice(-40);
    this.sent = [];
    await Promise.all(
      latest.map(async ({ actor, content, proof, accepted }) => {
        const outcome = outcomeOf(await caller.push(actor, { content }, proof));
        this.replays.add(outcome);
        if (accepted) expect(outcome).toBe('401 replayed_proof');
      }),
    );
  }
}

test.each(STORES)(
  `kill -9 at ${KILLS} moments under load loses no hold, approval, receipt or spent proof on %s (seed ${SEED})`,
  { timeout: 3_600_000 },
  async (kind) => {
    const store = await newStore(kind);
    const rig = await Rig.prepare((config) => {
      config.store = store;
      for (const { name, publicKey } of strangers) config.actors[name] = { public_key: publicKey };
      Object.assign(config.limits, { stranger_holds: 1e5, holds_per_actor: 1e5, finished_holds: 1e5 });
    });
    const [moments, mix, history] = [seeded('moments'), seeded('mix'), new History()];
    let startUpKills = 0;

    const restart = async () => {
      await rig.spawn(HEAP_CAP);
      await expect.poll(() => isReady(rig)).toBe(true);
      const caller = new Caller(rig.url);
      await history.replay(caller);
      return caller;
    };

    for (let kill = 0; kill < KILLS; kill++) {
      rig.write((config) => (config.audit = moments() < 0.5 ? 'durable' : 'sign-ahead'));
      const began = performance.now();
      const caller = await restart();
      const startUp = performance.now() - began;
      const admin = new Caller(rig.adminUrl);
      const loops = [
        repeatConcurrently(8, () => history.push(caller, planner)),
        repeatConcurrently(3, () => history.push(caller, strangers[Math.floor(mix() * strangers.length)]!)),
        repeatConcurrently(1, () => history.approve(admin)),
      ];
      // The kill waits for an amount of work, not of time, so that it comes under load on a slow machine too.
      const holdsBefore = history.holds.size + 1 + moments() * 12;
      const isDue = () => history.holds.size >= holdsBefore && history.approved.size > 0;
      await expect.poll(isDue, { interval: 2, timeout: 60_000 }).toBe(true);
      await sleep(moments() * 30);
      await Promise.all([rig.stop('SIGKILL'), ...loops.map((stop) => stop())]);
      expect(rig.child!.signalCode).toBe('SIGKILL');
      await Promise.all([caller.close(), admin.close()]);
      if (kill % 50 === 49) report(`kill -9 on ${kind}`, { soFar: kill + 1 });

      // Now and then the next start is killed too, while it recovers.
      if (kill % 20 !== 2) continue;
      const starting = rig.spawn(HEAP_CAP).catch(() => undefined);
      await sleep(startUp * (0.5 + moments() * 0.4));
      await Promise.all([rig.stop('SIGKILL'), starting]);
      expect(rig.child!.signalCode).toBe('SIGKILL');
      startUpKills += 1;
    }

    await restart();
    await expect
      .poll(async () => (await rig.admin('GET', '/holds?status=released')).json.holds, { timeout: 120_000 })
      .toEqual([]);
    const stored = new Map((await allHolds(rig)).map((hold) => [hold.id, hold]));
    expect(await rig.stop()).toBe(0);

    const receipts = new Map(rig.receipts().map((receipt) => [receipt.seq, receipt]));
    const arrivals = rig.agent.received.map(({ headers, body }) => ({
      hold: headers['idempotency-key'],
      content: JSON.parse(body).content,
      receipt: receipts.get(Number(headers['cortex-receipt'].split('-')[1])),
      hash: createHash('sha256').update(body).digest('hex'),
    }));
    const direct = arrivals.filter(({ hold }) => !hold);
    const delivered = new Map(arrivals.filter(({ hold }) => hold).map(({ hold, content }) => [hold, content]));
    const receipted = new Set([...receipts.values()].map(({ hold }) => hold));
    report(`kill -9 on ${kind}`, {
      kills: KILLS,
      startUpKills,
      outcomes: history.outcomes.counts,
      replays: history.replays.counts,
      approved: history.approved.size,
      forwarded: arrivals.length,
      deliveredAgain: arrivals.length - direct.length - delivered.size,
      receipts: receipts.size,
    });

    expect(history.outcomes.outcomes).toEqual(['200', '202', 'cut off']);
    const ids = [...history.holds.keys()];
    expect(ids.filter((id) => stored.get(id)?.path !== PUSH || !receipted.has(id))).toEqual([]);
    expect([...history.approved].filter((id) => stored.get(id).status !== 'delivered')).toEqual([]);
    expect([...history.approved].filter((id) => delivered.get(id) !== history.holds.get(id))).toEqual([]);
    expect(new Set(direct.map(({ content }) => content)).size).toBe(direct.length);
    expect(arrivals.filter(({ receipt, hash }) => receipt?.body_sha256 !== hash)).toEqual([]);
    for (const source of [[], ['--state', 'state']])
      expect(await verifyReceipts(rig, ...source)).toMatchObject({ exit: 0, chains: [{ count: receipts.size }] });
  },
);
