import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Actor, operator, worker } from '../support/actors.js';
import { DatabaseLink } from '../support/database-link.js';
import { isReady, verifyReceipts } from '../support/replicas.js';
import { Rig } from '../support/rig.js';
import { relation } from '../support/signed-documents.js';
import { allHolds, Caller, repeatConcurrently, newStore, report, SEED, seeded, sized, STORES } from './support.js';

const KILLS = sized(100, 4);
const WORKERS_PER_CYCLE = 2;

interface Ports {
  proxy: Caller;
  admin: (method: string, path: string, data?: object) => ReturnType<Caller['send']>;
}

/** A request, the state that it leads to, and the evidence receipts that it adds. */
type Step = [send: (ports: Ports) => ReturnType<Caller['send']>, state: string, ...receipts: string[]];

/** Changes to one subject that end in the state they began in. Each step's state differs from the one before. */
interface Cycle {
  steps: Step[];
  readState(get: (path: string) => Promise<any>): Promise<string>;
  /** Where the subject is not an actor without a relation. */
  configure?(config: any): void;
}

const CYCLES: Record<string, (subject: Actor) => Cycle> = {
  holds(subject) {
    let id;
    const push = async ({ proxy }: Ports) => {
      const response = await proxy.push(subject);
      id = response.json.id;
      return response;
    };
    return {
      steps: [
        [push, 'held'],
        [({ admin }) => admin('POST', `/holds/${id}/approve`, { for_seconds: 86_400 }), 'granted', 'grant_made'],
        [({ admin }) => admin('DELETE', `/relations/${subject.name}`), '', 'relation_ended'],
        [push, 'held'],
        [({ admin }) => admin('POST', `/holds/${id}/reject`), ''],
        [push, 'held'],
        [({ admin }) => admin('POST', `/holds/${id}/approve`), ''],
      ],
      async readState(get) {
        const { holds } = await get(`/holds?status=held&actor=${subject.name}`);
        const waiting = holds.filter(({ approvals }) => approvals.length === 0);
        id = waiting[0]?.id;
        const { relations } = await get('/relations?limit=200');
        const grants = relations.filter(({ actor, source }) => actor === subject.name && source === 'approval');
        return [...waiting.map(() => 'held'), ...grants.map(() => 'granted')].join();
      },
    };
  },

  revocations: ({ name }) => ({
    steps: [
      [({ admin }) => admin('POST', '/revoke', { agent: name }), 'revoked', 'revoked'],
      [({ admin }) => admin('DELETE', `/revocations/${name}`), '', 'revocation_lifted'],
    ],
    readState: async (get) =>
      (await get('/revocations')).revocations.some(({ agent }) => agent === name) ? 'revoked' : '',
  }),

  relations: ({ name }) => ({
    steps: [
      [({ admin }) => admin('PUT', `/relations/${name}`, {}), 'active', 'relation_granted'],
      [({ admin }) => admin('DELETE', `/relations/${name}`), '', 'relation_ended'],
    ],
    async readState(get) {
      const { relations } = await get('/relations?limit=200');
      return relations.some(({ actor, status }) => actor === name && status === 'active') ? 'active' : '';
    },
  }),

  documents(subject) {
    let id;
    const submit = async ({ proxy }: Ports) => {
      const response = await proxy.bound(subject, 'POST', '/api/cortex/evidence', relation(subject, [operator]));
      id = response.json.id;
      return response;
    };
    return {
      steps: [
        [submit, 'accepted', 'document_accepted'],
        [({ admin }) => admin('DELETE', `/documents/${id}`), '', 'document_withdrawn'],
      ],
      async readState(get) {
        const { documents } = await get(`/documents?subject=${subject.name}`);
        id = documents[0]?.id;
        return documents.map(() => 'accepted').join();
      },
    };
  },

  snaft(subject) {
    let id;
    const propose = async ({ proxy }: Ports) => {
      const response = await proxy.bound(subject, 'POST', '/api/snaft/propose', { to: worker.name, ttl: 3600 });
      id = response.json.proposal_id;
      return response;
    };
    return {
      configure: ({ actors }) =>
        (actors[subject.name] = { public_key: subject.publicKey, relation: { intents: ['*'] } }),
      steps: [
        [propose, 'pending', 'snaft_pending'],
        [({ admin }) => admin('POST', `/snaft/${id}/accept`), 'open', 'snaft_open'],
        [({ admin }) => admin('POST', `/snaft/${id}/close`), '', 'snaft_closed'],
        [propose, 'pending', 'snaft_pending'],
        [({ admin }) => admin('POST', `/snaft/${id}/reject`), '', 'snaft_rejected'],
      ],
      async readState(get) {
        const { proposals } = await get('/snaft?limit=200');
        const live = proposals.filter(({ from, status }) => from === subject.name && /pending|open/.test(status));
        id = live[0]?.proposal_id;
        return live.map(({ status }) => status).join();
      },
    };
  },

  owners({ name, publicKey }) {
    const [override, score] = [`/owners/${name}/overrides/read_team`, `/owners/${name}/score`];
    return {
      configure: ({ owners }) => (owners[name] = { public_key: publicKey }),
      steps: [
        [({ admin }) => admin('PUT', override, { tier: 'never' }), 'never', 'override_set'],
        [({ admin }) => admin('DELETE', override), '', 'override_removed'],
        [({ admin }) => admin('PUT', score, { sync_score: 72 }), '72', 'score_set'],
        [({ admin }) => admin('DELETE', score), '', 'score_reset'],
      ],
      async readState(get) {
        const { overrides, sync_score } = await get(`/owners/${name}`);
        return [...overrides.map(({ tier }) => tier), sync_score].filter(Boolean).join();
      },
    };
  },
};

/** Repeats a cycle, and counts the steps that took effect. */
class Worker {
  done = 0;
  private interrupted = false;

  constructor(
    readonly subject: Actor,
    readonly cycle: Cycle,
  ) {}

  get expectedReceipts() {
    return Array.from({ length: this.done }, (_, index) => this.step(index).slice(2) as string[]).flat();
  }

  async next(ports: Ports) {
    if (this.interrupted) return sleep(5);
    const { status, json } = await this.step(this.done)[0](ports);
    this.interrupted = status === 0;
    if (this.interrupted) return;
    expect(status, `${this.subject.name}: ${JSON.stringify(json)}`).toBeLessThan(300);
    this.done += 1;
  }

  /** After a restart, the stored state tells whether the step that got no response took effect. */
  async resume(rig: Rig) {
    const state = await this.cycle.readState(async (path) => (await rig.admin('GET', path)).json);
    if (this.interrupted && state === this.step(this.done)[1]) this.done += 1;
    expect(state, `the state of ${this.subject.name}`).toBe(this.step(this.done - 1)[1]);
    this.interrupted = false;
  }

  private step(index: number) {
    return this.cycle.steps.at(index % this.cycle.steps.length)!;
  }
}

/** The receipts that a stored hold must have. Attempts to deliver it are not changes, and are not counted. */
const receiptsOf = ({ id, status, approvals }) =>
  ['created', ...approvals.map(() => 'approved'), ...(status === 'delivered' ? ['released'] : []), status]
    .filter((step) => step !== 'held')
    .map((step) => `${id} ${step}`);

/** The items of `all` that are left after each item of `taken` has removed one. */
function without(all: string[], taken: string[]) {
  const counts = new Map<string, number>();
  for (const item of taken) counts.set(item, (counts.get(item) ?? 0) + 1);
  return all.filter((item) => counts.set(item, (counts.get(item) ?? 0) - 1).get(item)! < 0);
}

async function killAtNextCommit(rig: Rig, link: DatabaseLink) {
  link.onCommit = () => rig.child!.kill('SIGKILL');
  await expect.poll(() => rig.child!.killed).toBe(true);
  link.onCommit = undefined;
}

test.each(STORES)(
  `after kill -9 at ${KILLS} moments on %s, each change has one receipt and each receipt its change (seed ${SEED})`,
  { timeout: 3_600_000 },
  async (kind) => {
    const workers = Object.entries(CYCLES).flatMap(([name, cycleOf]) =>
      Array.from({ length: WORKERS_PER_CYCLE }, (_, index) => {
        const subject = new Actor(`${name}-${index}.aint`);
        return new Worker(subject, cycleOf(subject));
      }),
    );
    const database = await newStore(kind);
    const link = database ? await DatabaseLink.to(database) : undefined;
    const rig = await Rig.prepare((config) => {
      Object.assign(config, { store: link?.url, owners: {} });
      Object.assign(config.limits, { stranger_holds: 1e5, holds_per_actor: 1e5, finished_holds: 1e5 });
      for (const { subject, cycle } of workers) {
        if (cycle.configure) cycle.configure(config);
        else config.actors[subject.name] = { public_key: subject.publicKey };
      }
    });
    const restart = async () => {
      await rig.spawn();
      await expect.poll(() => isReady(rig)).toBe(true);
      await Promise.all(workers.map((each) => each.resume(rig)));
    };

    const moments = seeded('moments');
    for (let kill = 0; kill < KILLS; kill++) {
      await restart();
      const [proxy, adminPort] = [new Caller(rig.url), new Caller(rig.adminUrl)];
      const admin = (method, path, data?: object) => adminPort.bound(operator, method, `/admin${path}`, data);
      // The kill waits for two steps of every worker, so that even the short run takes each step of each cycle.
      const goals = workers.map(({ done }) => done + 2);
      const stops = workers.map((each) => repeatConcurrently(1, () => each.next({ proxy, admin })));
      try {
        const behind = () =>
          workers.filter(({ done }, index) => done < goals[index]!).map(({ subject }) => subject.name);
        await expect.poll(behind, { interval: 2, timeout: 60_000 }).toEqual([]);
        await sleep(moments() * 30);
        // PostgreSQL's transactions run one at a time, so a random moment seldom falls just after a commit.
        if (link && kill % 4 !== 3) await killAtNextCommit(rig, link);
      } finally {
        await Promise.all([rig.stop('SIGKILL'), ...stops.map((stop) => stop())]);
      }
      expect(rig.child!.signalCode).toBe('SIGKILL');
      await Promise.all([proxy.close(), adminPort.close()]);
    }

    await restart();
    const isUndelivered = ({ status, approvals }) => approvals.length > 0 && status !== 'delivered';
    await expect
      .poll(async () => (await allHolds(rig)).filter(isUndelivered).length, { interval: 250, timeout: 120_000 })
      .toBe(0);
    const holds = await allHolds(rig);
    expect(await rig.stop()).toBe(0);

    const receipts = rig.receipts();
    const expected = [
      ...holds.flatMap(receiptsOf),
      ...workers.flatMap((each) => each.expectedReceipts.map((step) => `${each.subject.name} ${step}`)),
    ];
    const written = receipts.flatMap(({ event, step, decision, hold, actor, owner }) => {
      if (event === 'evidence') return `${actor ?? owner} ${step}`;
      if (event === 'hold' && step !== 'delivering') return `${hold} ${step}`;
      return event === 'decision' && decision === 'hold' ? `${hold} created` : [];
    });
    report(`kill -9 during changes on ${kind}`, { kills: KILLS, changes: expected.length, holds: holds.length });

    for (const source of [[], ['--state', 'state']])
      expect(await verifyReceipts(rig, ...source)).toMatchObject({ exit: 0, chains: [{ count: receipts.length }] });
    expect({
      changesWithoutReceipt: without(expected, written),
      receiptsWithoutChange: without(written, expected),
    }).toEqual({ changesWithoutReceipt: [], receiptsWithoutChange: [] });
  },
);
