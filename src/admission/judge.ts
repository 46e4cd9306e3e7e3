import { LRUCache } from 'lru-cache';
import type { Snapshot } from '../config/snapshot.js';
import { andThen, type Eventually } from '../core/eventually.js';
import { factsOf } from '../evidence/facts-of.js';
import type { EvidenceLoader } from '../evidence/loader.js';
import type { StoredEvidence } from '../evidence/kind.js';
import { decide } from '../policy/decide.js';
import { NO_FACTS, steadySpan } from '../policy/facts.js';
import type { Question, Verdict } from '../policy/verdict.js';
import type { Store } from '../store/store.js';
import type { Metrics } from '../telemetry/metrics.js';

/** A hub can drop a key that signed someone's evidence, and no revision of the store shows it. */
const HUB_RECHECK_MILLISECONDS = 1000;

export interface Judgement {
  verdict: Verdict;
  /** Absent where the store had nothing on the caller. */
  evidence?: StoredEvidence;
  /** The store's revision before anything was read. */
  revision: number;
}

interface Cached extends Judgement {
  from: number;
  until: number;
}

/** All of a question. The rest of what a decision reads is the config and the evidence, and a change of either empties the cache. */
function cacheKey({
  caller,
  intent,
  recipient,
  declaredClass,
  holdable,
  ownRead,
  airlocked,
  approved,
}: Question): string {
  const flags =
    (caller?.bound ? 1 : 0) +
    (caller?.challenged ? 2 : 0) +
    (holdable ? 4 : 0) +
    (ownRead ? 8 : 0) +
    (airlocked ? 16 : 0);
  return `${caller?.name} ${intent.servedBy} ${intent.action} ${recipient} ${flags} ${declaredClass ?? '-'} ${approved?.join() ?? ''}`;
}

function judgementOn(snapshot: Snapshot, question: Question, stored: StoredEvidence, revision: number): Cached {
  const facts = question.caller ? factsOf(snapshot, question.caller.name, stored) : NO_FACTS;
  const now = Date.now();
  const evidence = Object.keys(stored).length > 0 ? stored : undefined;
  const span = steadySpan(facts, now);
  if (snapshot.config.ains.hub !== undefined) span.until = Math.min(span.until, now + HUB_RECHECK_MILLISECONDS);
  return {
    verdict: decide(question, snapshot.settings, facts, now),
    evidence,
    revision,
    from: span.from,
    until: span.until,
  };
}

/** Gathers evidence and decides, remembering the result. Whether the caller is who it says is settled before, and never cached. */
export class Judge {
  private cache: LRUCache<string, Cached> | undefined;
  private cacheFor: Snapshot | undefined;

  constructor(
    private readonly store: Store,
    private readonly evidenceLoader: EvidenceLoader,
    private readonly metrics: Metrics,
  ) {}

  judge(snapshot: Snapshot, question: Question): Eventually<Judgement> {
    const cache = question.caller && this.cacheOf(snapshot);
    if (!cache) return this.afresh(snapshot, question);
    const key = cacheKey(question);
    const cached = cache.get(key);
    const now = Date.now();
    const hit = cached?.revision === this.store.revision() && now >= cached.from && now < cached.until;
    this.metrics.decisionCache.inc({ result: hit ? 'hit' : 'miss' });
    if (hit) return cached;
    return andThen(this.afresh(snapshot, question), (judged) => {
      cache.set(key, judged);
      return judged;
    });
  }

  afresh(snapshot: Snapshot, question: Question): Eventually<Cached> {
    const { caller, recipient } = question;
    if (!caller) return judgementOn(snapshot, question, {}, 0);
    const revision = this.store.revision();
    return andThen(this.evidenceLoader.gather(snapshot, caller.name, recipient), (stored) =>
      judgementOn(snapshot, question, stored, revision),
    );
  }

  /** For a change that the store's revision does not show. */
  forget(): void {
    this.cacheFor = undefined;
  }

  /** Each config has a cache of its own, so a verdict that was slow in coming cannot land in a newer one. */
  private cacheOf(snapshot: Snapshot): LRUCache<string, Cached> | undefined {
    if (snapshot !== this.cacheFor) {
      const maxSize = snapshot.config.limits.decision_cache;
      this.cache = maxSize > 0 ? new LRUCache({ maxSize, sizeCalculation: () => 1 }) : undefined;
      this.cacheFor = snapshot;
    }
    return this.cache;
  }
}
