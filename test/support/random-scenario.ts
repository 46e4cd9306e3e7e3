import { createHash, randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { Actor, operator, worker } from './actors.js';
import { stepClock } from './clock.js';
import { DEFAULT_INTENTS } from './contract-model.js';
import { PUSH, Rig } from './rig.js';
import { accepted, airlock, lab, lane, now, relation, withAttester } from './signed-documents.js';

const owner = new Actor('ops.aint');
const CALLERS = [new Actor('ada.aint'), new Actor('bo.saint')];
const RECIPIENTS = [worker.name, worker.name, 'helper.aint'];
const ACTIONS = Object.keys(DEFAULT_INTENTS);
const SCOPES = ['execute:task', 'execute:task', 'read:notes'];
/** The clock moves in whole steps and evidence ends between two, so the test's own running time never matters. */
const STEP = 1000;

/** Gateways that all get the same seeded changes, and a record of what those changes were. */
export class RandomScenario {
  readonly rigs: Rig[] = [];
  readonly revoked = new Set<string>();
  /** The relation that the config or an operator gave each name, whichever came last. */
  readonly granted = {};
  readonly changeLog: string[] = [];
  evidence: any[] = [];
  score = 0;
  private readonly relationEnded = new Set<string>();
  private draws = 0;

  private constructor(private readonly seed: number) {}

  static async start(seed: number, cacheSizes: number[]) {
    const scenario = new RandomScenario(seed);
    const [policy, audit] = [scenario.policy(), scenario.pick(['sign-ahead', 'sign-ahead', 'durable'])];
    for (const size of cacheSizes) {
      const rig = await Rig.start((config) => {
        withAttester(config);
        Object.assign(config, { policy, audit, also_serves: ['helper'], discovery: 'open' });
        Object.assign(config.limits, { decision_cache: size, hold_ttl: 1, stranger_holds: 10_000 });
        config.autonomy = { classes: { forbidden: { tier: 'never' } } };
        config.owners = { [owner.name]: { public_key: owner.publicKey } };
        for (const { name, publicKey } of CALLERS) config.actors[name] = { public_key: publicKey };
        config.actors['ada.aint'].owner = owner.name;
      });
      scenario.rigs.push(rig);
    }
    return scenario;
  }

  get config() {
    return this.rigs[0]!.config;
  }

  get now() {
    return now();
  }

  pick<T>(choices: readonly T[]): T {
    const draw = createHash('sha256').update(`${this.seed} ${(this.draws += 1)}`);
    return choices[draw.digest().readUInt32BE() % choices.length]!;
  }

  request() {
    const [actor, action] = [this.pick(CALLERS), this.pick(ACTIONS)];
    const isMessage = action.startsWith('ipoll_push');
    return {
      name: actor.name,
      action,
      to: isMessage ? this.pick(RECIPIENTS) : worker.name,
      declared: isMessage ? this.rarely(this.pick(['financial', 'schedule_internal'])) : undefined,
      proof: this.pick(['plain', 'plain', 'bound', 'bound', 'challenge']),
      attested: false,
    };
  }

  async send(rig: Rig, { name, action, to, declared, proof, attested }) {
    const actor = CALLERS.find((caller) => caller.name === name)!;
    const reads = { ipoll_pull: `/api/ipoll/pull/${name}`, look: '/look' };
    const [method, target] = reads[action] ? ['GET', reads[action]] : ['POST', action === 'book' ? '/book' : PUSH];
    const type = action === 'ipoll_push_task' ? 'TASK' : 'PUSH';
    const message = { to, type, content: randomUUID(), metadata: { action_class: declared } };
    const body = method === 'GET' ? '' : JSON.stringify(message);
    if (attested) await accepted(rig, airlock(actor, body, { audience: to }));
    const challenge = () => rig.send('POST', '/api/mux/route/challenge', {}, JSON.stringify({ agent: name }));
    const headers = await {
      none: () => ({}),
      plain: () => actor.jis(),
      bound: () => actor.rfc9421(method, target, body),
      challenge: async () => actor.jis((await challenge()).json.challenge),
    }[proof]();
    const response = await rig.send(method, target, headers, body);
    expect([200, 202, 401, 403], response.text).toContain(response.status);
    const needs = response.status === 202 ? response.json.needs.sort() : undefined;
    return { decision: response.headers['cortex-decision'], posture: response.headers['cortex-posture'], needs };
  }

  /** Applies one random change to every gateway, and to the record. */
  async change() {
    const usual = ['clock', 'clock', 'clock', 'grant', 'relation', 'relation', 'lane', 'channel', 'channel'];
    const rare = ['policy', 'policy', 'configure', 'endRelation', 'withdraw', 'withdraw', 'revoke', 'score'];
    const [revokedName] = this.revoked;
    const kind = revokedName ? 'lift' : this.pick([...usual, ...rare]);
    const terms = {
      actor: this.pick(CALLERS),
      to: this.pick(RECIPIENTS),
      intents: this.pick([['*'], ['*'], ['ipoll_push', 'ipoll_push_task'], [this.pick(ACTIONS)]]),
      until: now() + this.pick([0.5, 1.5, 4.5]) * STEP,
    };
    this.changeLog.push(`${kind} ${terms.actor.name}`);
    await this.changes[kind](terms);
  }

  private readonly changes = {
    clock: () => stepClock(STEP),
    policy: () => {
      const policy = this.policy();
      return this.each((rig) => rig.reconfigure((config) => (config.policy = policy)));
    },
    configure: ({ actor: { name }, intents, until }) => {
      this.granted[name] = { intents, until, C: 4 };
      // The milliseconds make every edit a new one.
      const relation = { intents, expires: new Date(until * 1000 + this.changeLog.length).toISOString() };
      return this.each((rig) => rig.reconfigure(({ actors }) => (actors[name].relation = relation)));
    },
    grant: ({ actor: { name }, intents, until }) => {
      this.granted[name] = { intents, until, C: 4 };
      return this.admin('PUT', `/relations/${name}`, { intents, expires: new Date(until * 1000).toISOString() });
    },
    endRelation: ({ actor: { name } }) => {
      this.granted[name] = undefined;
      this.relationEnded.add(name);
      this.evidence = this.evidence.filter(({ kind, about }) => kind !== 'relation' || about !== name);
      return this.admin('DELETE', `/relations/${name}`);
    },
    relation: ({ actor, to, intents, until }) => {
      const byBoth = to === worker.name && this.pick([true, false]);
      const byOperator = !byBoth || this.relationEnded.has(actor.name) || this.pick([true, false]);
      const signers = [...(byBoth ? [actor, worker] : []), ...(byOperator ? [operator] : [])];
      const document = relation(actor, signers, { to, intents, issued_at: now() + 2, expires_at: until });
      const item = { kind: 'relation', about: actor.name, to, intents, until, C: byBoth ? 5 : 4 };
      return this.post(document, { ...item, messagesOnly: !byOperator, signer: byBoth && actor.name });
    },
    lane: ({ actor, until }) => {
      const item = { kind: 'lane', about: actor.name, until, T: this.pick([2, 3, 5]), signer: lab.name };
      return this.post(lane(actor, { lane: item.T, expires_at: until }), item);
    },
    channel: async ({ actor, to, until }) => {
      const scope = this.pick(SCOPES);
      const undo = await this.each(async (rig) => {
        const { json } = await rig.bound(actor, 'POST', '/api/snaft/propose', { to, scope, ttl: until - now() });
        expect((await rig.admin('POST', `/snaft/${json.proposal_id}/accept`)).json.status).toBe('open');
        return () => rig.admin('POST', `/snaft/${json.proposal_id}/close`);
      });
      this.evidence.push({ kind: 'channel', about: actor.name, to, scope, until, signer: actor.name, undo });
    },
    withdraw: async () => {
      const item = this.pick(this.evidence);
      this.evidence = this.evidence.filter((other) => other !== item);
      for (const undo of item?.undo ?? []) await undo();
    },
    revoke: () => {
      const { name } = this.pick([...CALLERS, lab]);
      this.revoked.add(name);
      this.evidence = this.evidence.filter(({ signer }) => signer !== name);
      return this.admin('POST', '/revoke', { agent: name });
    },
    lift: () => {
      const [name] = this.revoked;
      this.revoked.clear();
      return this.admin('DELETE', `/revocations/${name}`);
    },
    score: () => this.admin('PUT', `/owners/${owner.name}/score`, { sync_score: (this.score = this.pick([59, 60])) }),
  };

  private rarely<T>(value: T) {
    return this.pick([value, ...Array<undefined>(6).fill(undefined)]);
  }

  private policy() {
    const floor = () => ['#', '0124', '012344445', '0023', '0555557', '018889'].map((of) => this.pick(of.split('')));
    const intent = () => ({
      required_posture: floor().join(''),
      families: this.rarely([this.pick(['aint', 'saint'])]),
      require_snaft: this.rarely(this.pick([true, true, false])),
      snaft_scope: this.rarely('read:notes'),
      require_airlock: this.rarely(true),
      require_bound: this.rarely(true),
      on_shortfall: this.rarely('reject'),
      class: this.rarely(this.pick(['financial', 'forbidden'])) ?? this.rarely('schedule_internal'),
    });
    const intents = Object.fromEntries(ACTIONS.map((action) => [action, this.rarely({}) ?? intent()]));
    const routes = [
      { method: 'POST', path: '/book', action: 'book' },
      { method: 'GET', path: '/look', action: 'look' },
    ];
    const waive_timing = this.pick([true, false]);
    // Proposals only set up channels here, so they must always be admitted.
    intents.snaft_propose = { required_posture: '#10000' };
    return JSON.parse(JSON.stringify({ waive_timing, intents, routes }));
  }

  private each<T>(step: (rig: Rig) => Promise<T>) {
    return Promise.all(this.rigs.map(step));
  }

  private admin(method, path, data?: object) {
    return this.each(async (rig) => expect(await rig.admin(method, path, data)).toMatchObject({ status: 200 }));
  }

  private async post(document, item) {
    const undo = await this.each(async (rig) => {
      const id = await accepted(rig, document);
      return () => rig.admin('DELETE', `/documents/${id}`);
    });
    this.evidence.push({ ...item, undo });
  }
}
