import { once } from 'node:events';
import { LRUCache } from 'lru-cache';
import { Agent } from 'undici';
import { splitUrl } from '../core/split-url.js';
import { z } from 'zod';
import type { Snapshot } from '../config/snapshot.js';
import { type Name, parseName } from '../core/names.js';
import { readCapped } from '../core/read-capped.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { throttle } from '../core/throttle.js';
import { parsePublicKey, type PublicKey } from '../proof/keys.js';

const MOST_CACHED = 10_000;
const MOST_AT_ONCE = 32;
const MOST_A_SECOND = 100;
const LARGEST_ANSWER_BYTES = 64 * 1024;
const FAILURE_REMEMBERED_MILLISECONDS = 1000;

export class HubUnavailable extends Refusal {
  constructor(cause: unknown) {
    super('unavailable', 'The AINS hub cannot be asked about this name just now. Retry shortly.', {
      retryAfter: 2,
      cause,
    });
  }
}

const recordFields = {
  status: z.unknown().optional(),
  domain: z.unknown().optional(),
  public_key: z.unknown().optional(),
};
const answerSchema = z.object({ ...recordFields, record: z.object(recordFields).nullish() });

function activeKeyIn(answer: z.output<typeof answerSchema>, name: Name): PublicKey | undefined {
  const record = answer.record ?? answer;
  const written = record.public_key ?? answer.public_key;
  const aboutAnother = [answer.domain, record.domain].some(
    (domain) => typeof domain === 'string' && parseName(domain) !== name,
  );
  if (answer.status === 'not_found' || record.status !== 'active' || aboutAnother || !written) return undefined;
  const key = orRefusal(() => parsePublicKey(written));
  return key instanceof Refusal ? undefined : key;
}

/** One hub, with what it has said. Names that it does not know are kept apart, so a flood of them cannot push out real ones. */
class HubClient {
  readonly dispatcher = new Agent();
  private readonly keys = new LRUCache<Name, PublicKey>({ max: MOST_CACHED });
  private readonly holders = new LRUCache<PublicKey, Name>({ max: MOST_CACHED });
  private readonly misses = new LRUCache<Name, 'unknown' | HubUnavailable>({ max: MOST_CACHED });
  private readonly asking = new Map<Name, Promise<PublicKey | undefined>>();
  private readonly mayAsk = throttle(MOST_A_SECOND);

  constructor(readonly url: string) {}

  async keyOf(name: Name, settings: Snapshot['config']['ains']): Promise<PublicKey | undefined> {
    const known = this.keys.get(name) ?? this.misses.get(name);
    if (known instanceof HubUnavailable) throw known;
    if (known) return known === 'unknown' ? undefined : known;
    let answer = this.asking.get(name);
    if (!answer) {
      if (this.asking.size >= MOST_AT_ONCE || !this.mayAsk())
        throw new HubUnavailable(new Error('too many hub look-ups'));
      answer = this.askAndRemember(name, settings).finally(() => this.asking.delete(name));
      this.asking.set(name, answer);
    }
    return answer;
  }

  private async askAndRemember(
    name: Name,
    { timeout, cache_ttl, negative_ttl }: Snapshot['config']['ains'],
  ): Promise<PublicKey | undefined> {
    const key = await this.ask(name, timeout).catch((error: unknown) => {
      const failure = new HubUnavailable(error);
      this.misses.set(name, failure, { ttl: FAILURE_REMEMBERED_MILLISECONDS });
      throw failure;
    });
    // One key has one name: the first that it was seen under.
    if (key === undefined || (this.holders.get(key) ?? name) !== name) {
      this.misses.set(name, 'unknown', { ttl: Math.ceil(negative_ttl * 1000) });
      return undefined;
    }
    const ttl = Math.ceil(cache_ttl * 1000);
    this.keys.set(name, key, { ttl });
    this.holders.set(key, name, { ttl });
    return key;
  }

  private async ask(name: Name, timeout: number): Promise<PublicKey | undefined> {
    const signal = AbortSignal.timeout(Math.ceil(timeout * 1000));
    // undici does not hear the signal while it is still connecting.
    const { statusCode, body } = await Promise.race([
      this.dispatcher.request({ ...splitUrl(`${this.url}/api/ains/resolve/${name}`), method: 'GET', signal }),
      once(signal, 'abort').then(() => Promise.reject(new Error(`the hub did not answer in ${timeout} s`))),
    ]);
    const bytes = await readCapped(body, LARGEST_ANSWER_BYTES);
    if (statusCode === 404) return undefined;
    if (statusCode !== 200) throw new Error(`the hub answered ${statusCode}`);
    return activeKeyIn(answerSchema.parse(JSON.parse(bytes.toString())), name);
  }
}

/** The optional AINS hub, as a source of keys. */
export class Hub {
  private client: HubClient | undefined;

  /** Throws `HubUnavailable` where the hub's word is needed and cannot be had: an old answer is never used in its place. */
  async keyOf({ config: { ains } }: Snapshot, name: Name): Promise<PublicKey | undefined> {
    if (ains.hub === undefined) return undefined;
    if (this.client?.url !== ains.hub) {
      this.client?.dispatcher.close().catch(() => undefined);
      this.client = new HubClient(ains.hub);
    }
    return this.client.keyOf(name, ains);
  }

  async close(): Promise<void> {
    await this.client?.dispatcher.destroy();
  }
}
