import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { pull, read, withMailbox } from '../mailbox/support.js';
import { type Actor, operator, planner, stranger, worker } from '../support/actors.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { messageFrom, PUSH, Rig } from '../support/rig.js';
import { Caller, HEAP_CAP, newStore, outcomeOf, repeatConcurrently, report, SEED } from './support.js';
import { seeded, sized, STORES, Tally } from './support.js';

const KILLS = sized(60, 5);

/** What the gateway acknowledged and what the agents pulled, across all restarts. */
class Traffic {
  readonly outcomes = new Tally();
  /** The content of each message, response and approved hold that was acknowledged, by id. */
  readonly acknowledged = new Map<string, string>();
  readonly pulled = new Map<string, string>();
  pulledAgain = 0;
  private readonly unanswered: string[] = [];
  private readonly toApprove: { id: string; content: string }[] = [];
  private readonly toRespondTo: string[] = [];

  /** A push that was cut off is repeated with its `Idempotency-Key`. */
  async push(caller: Caller, actor: Actor) {
    const content = (actor === planner && this.unanswered.shift()) || randomUUID();
    const headers = { ...actor.jis(), 'idempotency-key': content };
    const { status, json } = this.count(await caller.send('POST', PUSH, headers, messageFrom(actor, { content })));
    if (status === 200) this.acknowledged.set(json.id, content);
    else if (status === 202) this.toApprove.push({ id: json.id, content });
    else if (actor === planner) this.unanswered.push(content);
  }

  async approve(admin: Caller) {
    const hold = this.toApprove.shift();
    if (!hold) return sleep(5);
    const { status } = this.count(await admin.bound(operator, 'POST', `/admin/holds/${hold.id}/approve`));
    if (status === 200) this.acknowledged.set(hold.id, hold.content);
  }

  async pull(caller: Caller, actor: Actor) {
    const target = `/api/ipoll/pull/${actor.name}?mark_read=true`;
    this.note(this.count(await caller.send('GET', target, actor.jis())).json.polls ?? []);
  }

  async respond(caller: Caller) {
    const [poll_id, response] = [this.toRespondTo.pop(), randomUUID()];
    if (!poll_id) return sleep(5);
    const { status, json } = this.count(
      await caller.bound(worker, 'POST', '/api/ipoll/respond', { poll_id, response }),
    );
    if (status === 200) this.acknowledged.set(json.response_id, response);
  }

  note(polls: { id: string; type: string; content: string }[]) {
    for (const { id, type, content } of polls) {
      if (this.pulled.has(id)) this.pulledAgain += 1;
      else if (type === 'PUSH') this.toRespondTo.push(id);
      this.pulled.set(id, content);
    }
  }

  get missing() {
    return [...this.acknowledged].filter(([id, content]) => this.pulled.get(id) !== content);
  }

  private count<Response extends { status: number; json: any }>(response: Response) {
    this.outcomes.add(response.status ? outcomeOf(response) : 'cut off');
    return response;
  }
}

test.each(STORES)(
  `kill -9 at ${KILLS} moments loses no acknowledged message, and stores none twice, on %s (seed ${SEED})`,
  { timeout: 3_600_000 },
  async (kind) => {
    const store = await newStore(kind);
    const rig = await Rig.prepare((config) => {
      withMailbox(Object.assign(config, { store }));
      Object.assign(config.limits, { unread_messages: 1e6, stranger_holds: 1e5, holds_per_actor: 1e5 });
    });
    const [moments, traffic] = [seeded('moments'), new Traffic()];
    const restart = async () => {
      await rig.spawn(HEAP_CAP);
      await expect.poll(() => isReady(rig)).toBe(true);
    };

    for (let kill = 0; kill < KILLS; kill++) {
      await restart();
      const [caller, admin, before] = [new Caller(rig.url), new Caller(rig.adminUrl), traffic.acknowledged.size];
      const loads = [
        repeatConcurrently(6, () => traffic.push(caller, planner)),
        repeatConcurrently(1, () => traffic.push(caller, stranger).then(() => sleep(50))),
        repeatConcurrently(1, () => traffic.approve(admin)),
        repeatConcurrently(2, () => traffic.pull(caller, worker)),
        repeatConcurrently(1, () => traffic.pull(caller, planner)),
        repeatConcurrently(2, () => traffic.respond(caller)),
      ];
      await expect.poll(() => traffic.acknowledged.size, { timeout: 60_000 }).toBeGreaterThan(before + 20);
      await sleep(moments() * 700);
      rig.child!.kill('SIGKILL');
      await Promise.all([...loads.map((stop) => stop()), rig.stop('SIGKILL')]);
      await Promise.all([caller.close(), admin.close()]);
    }

    // What the last gateway had leased, to a pull or to a delivery, comes back when the lease ends.
    await restart();
    const pullAll = async () => {
      for (const actor of [worker, planner, stranger]) traffic.note(await pull(rig, actor, 'mark_read=true&limit=500'));
      return traffic.missing;
    };
    await expect.poll(pullAll, { timeout: 240_000, interval: 250 }).toEqual([]);

    const stored: string[] = [];
    for (let page; page?.length !== 0; stored.push(...page.map(({ content }) => content)))
      page = (await read(rig, worker, `history/worker?limit=500&offset=${stored.length}`)).json.polls;
    const { acknowledged, pulled, pulledAgain, outcomes } = traffic;
    const held = [...acknowledged.keys()].filter((id) => id.startsWith('h_')).length;
    report(`mailbox on ${kind}`, { acknowledged: acknowledged.size, held, pulledAgain, outcomes: outcomes.counts });
    expect(outcomes.outcomes).toEqual(['200', '202', 'cut off']);
    expect(held).toBeGreaterThan(0);
    expect(stored.length).toBeGreaterThanOrEqual(pulled.size);
    expect(new Set(stored).size).toBe(stored.length);
    expect(await rig.stop()).toBe(0);
    expect(await verifyReceipts(rig)).toMatchObject({ exit: 0, verified: true });
  },
);
