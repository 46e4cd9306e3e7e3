import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Snapshot } from '../config/snapshot.js';
import type { Documents } from '../evidence/documents/documents.js';
import { factsOf } from '../evidence/facts-of.js';
import type { StoredEvidence } from '../evidence/kind.js';
import type { EvidenceLoader } from '../evidence/loader.js';
import type { Charge, Spending } from '../policy/budget.js';
import { evaluate } from '../policy/evaluate.js';
import { NO_FACTS, unchangedPeriod } from '../policy/facts.js';
import type { Intent } from '../policy/intent.js';
import type { ActionInput, DecisionInput, Evaluation } from '../policy/verdict.js';
import { spendingOf } from '../store/budgets.js';
import type { EvidenceReader, RecordReader } from '../store/records.js';
import type { Metrics } from '../telemetry/metrics.js';

/** A hub can drop a key that signed someone's evidence, and the store's revision does not show that. */
const HUB_RECHECK_MILLISECONDS = 1000;

export interface EvaluationResult extends Readonly<Evaluation> {
  /** Absent where the store had nothing on the caller. */
  readonly evidence?: StoredEvidence;
  /** The store's revision before anything was read. */
  readonly revision: number;
  /** The period in which the result stays true, if neither the config nor the store changes. */
  readonly period: { from: number; until: number };
}

/** Supplies the evidence and the time to the pure evaluation. */
export interface Evaluator {
  evaluate(snapshot: Snapshot, input: DecisionInput): EvaluationResult | Promise<EvaluationResult>;
  findAirlock?: Documents['findAirlock'];
  /** What has been spent of a budget. By default nothing has. */
  spendingOf?: (charge: Charge) => Promise<Spending>;
  /** The time that rules see. By default it is the present. */
  now?: () => number;
}

export function evaluateWith(
  snapshot: Snapshot,
  input: DecisionInput,
  { stored = {}, revision = 0, now = Date.now() }: { stored?: StoredEvidence; revision?: number; now?: number } = {},
): EvaluationResult {
  const facts = input.caller ? factsOf(snapshot, input.caller.name, stored) : NO_FACTS;
  const period = unchangedPeriod(facts, now);
  if (snapshot.config.ains.hub !== undefined) period.until = Math.min(period.until, now + HUB_RECHECK_MILLISECONDS);
  const evidence = Object.keys(stored).length > 0 ? stored : undefined;
  return { ...evaluate(input, snapshot.settings, facts, now), evidence, revision, period };
}

/** Reads the store for every evaluation. */
export function storeEvaluator(
  store: EvidenceReader & RecordReader,
  loader: EvidenceLoader,
  documents: Documents,
): Evaluator {
  return {
    findAirlock: documents.findAirlock.bind(documents),
    spendingOf: (charge) => spendingOf(store, charge),
    async evaluate(snapshot, input) {
      if (!input.caller) return evaluateWith(snapshot, input);
      const revision = store.revision();
      const stored = await loader.load(snapshot, input.caller.name, input.recipient);
      return evaluateWith(snapshot, input, { stored, revision });
    },
  };
}

/** `T` with every function in it made impossible, which also rules out a Map or a Set: JSON would drop their contents. */
type PlainData<T> = T extends string | number | boolean | null | undefined
  ? T
  : T extends (...parameters: never[]) => unknown
    ? never
    : { [Key in keyof T]: PlainData<T[Key]> };

/** An intent is most of an input's text, and is the same object from one request to the next. */
const intentDigests = new WeakMap<Intent, string>();

function digestOf(intent: PlainData<Intent> & Intent): string {
  const digest = intentDigests.get(intent) ?? hash('sha256', JSON.stringify(intent), 'base64').slice(0, 22);
  intentDigests.set(intent, digest);
  return digest;
}

/** The whole input, so that nothing can be left out. An input that JSON cannot hold fails the type check here. */
function cacheKey(input: PlainData<DecisionInput> & DecisionInput): string {
  const actions = input.actions.map((action: ActionInput) => ({ ...action, intent: digestOf(action.intent) }));
  return JSON.stringify({ ...input, actions });
}

/** The decision cache. An entry ends with the config, with any change of evidence, and with the first evidence to expire. */
export class CachedEvaluator implements Evaluator {
  readonly findAirlock: Evaluator['findAirlock'];
  readonly spendingOf: Evaluator['spendingOf'];
  private cache: { snapshot: Snapshot; entries?: LRUCache<string, EvaluationResult> } | undefined;

  constructor(
    private readonly uncached: Evaluator,
    private readonly store: EvidenceReader,
    private readonly metrics: Pick<Metrics, 'decisionCache'>,
  ) {
    this.findAirlock = uncached.findAirlock;
    this.spendingOf = uncached.spendingOf;
  }

  async evaluate(snapshot: Snapshot, input: DecisionInput): Promise<EvaluationResult> {
    const entries = input.caller && this.entriesFor(snapshot);
    if (!entries) return this.uncached.evaluate(snapshot, input);
    const key = cacheKey(input);
    const [cached, now] = [entries.get(key), Date.now()];
    const hit = cached?.revision === this.store.revision() && now >= cached.period.from && now < cached.period.until;
    this.metrics.decisionCache.inc({ result: hit ? 'hit' : 'miss' });
    if (hit) return cached;
    const result = await this.uncached.evaluate(snapshot, input);
    entries.set(key, result);
    return result;
  }

  /** For a change that the store's revision does not show. */
  clear(): void {
    this.cache = undefined;
  }

  /** Each config has its own entries, so that a slow evaluation under an old config cannot be cached for a new one. */
  private entriesFor(snapshot: Snapshot): LRUCache<string, EvaluationResult> | undefined {
    if (this.cache?.snapshot !== snapshot) {
      const maxSize = snapshot.config.limits.decision_cache;
      this.cache = { snapshot, entries: maxSize > 0 ? new LRUCache({ maxSize, sizeCalculation: () => 1 }) : undefined };
    }
    return this.cache.entries;
  }
}
