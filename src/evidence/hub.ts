import { once } from 'node:events';
import { LRUCache } from 'lru-cache';
import { Agent } from 'undici';
import { z } from 'zod';
import type { Snapshot } from '../config/snapshot.js';
import { type Name, parseName } from '../core/names.js';
import { readCapped } from '../core/read-capped.js';
import { orRefusal, Refusal } from '../core/refusal.js';
import { splitUrl } from '../core/split-url.js';
import { throttle } from '../core/throttle.js';
import { connector } from '../network/connector.js';
import { parsePublicKey, type PublicKey } from '../proof/keys.js';

const MAX_CACHED = 10_000;
const MAX_CONCURRENT = 32;
const MAX_PER_SECOND = 100;
const MAX_RESPONSE_BYTES = 64 * 1024;
const FAILURE_TTL_MILLISECONDS = 1000;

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
const responseSchema = z.object({ ...recordFields, record: z.object(recordFields).nullish() });

function activeKeyIn(response: z.output<typeof responseSchema>, name: Name): PublicKey | undefined {
  const record = response.record ?? response;
  const written = record.public_key ?? response.public_key;
  const isOtherName = [response.domain, record.domain].some(
    (domain) => typeof domain === 'string' && parseName(domain) !== name,
  );
  // The hub's own client takes a record without a status as active.
  const { status = 'active' } = record;
  if (response.status === 'not_found' || status !== 'active' || isOtherName || !written) return undefined;
  const key = orRefusal(() => parsePublicKey(written));
  return key instanceof Refusal ? undefined : key;
}

/** A client for one hub. Unknown names have their own cache, so that a flood of them cannot evict known ones. */
class HubClient {
  readonly dispatcher = new Agent({ connect: connector() });
  private readonly keys = new LRUCache<Name, PublicKey>({ max: MAX_CACHED });
  private readonly holders = new LRUCache<PublicKey, Name>({ max: MAX_CACHED });
  private readonly misses = new LRUCache<Name, 'unknown' | HubUnavailable>({ max: MAX_CACHED });
  private readonly inFlight = new Map<Name, Promise<PublicKey | undefined>>();
  private readonly mayFetch = throttle(MAX_PER_SECOND);

  constructor(readonly url: string) {}

  async keyOf(name: Name, settings: Snapshot['config']['ains']): Promise<PublicKey | undefined> {
    const known = this.keys.get(name) ?? this.misses.get(name);
    if (known instanceof HubUnavailable) throw known;
    if (known) return known === 'unknown' ? undefined : known;
    let lookUp = this.inFlight.get(name);
    if (!lookUp) {
      if (this.inFlight.size >= MAX_CONCURRENT || !this.mayFetch())
        throw new HubUnavailable(new Error('too many hub look-ups'));
      lookUp = this.fetchAndCache(name, settings).finally(() => this.inFlight.delete(name));
      this.inFlight.set(name, lookUp);
    }
    return lookUp;
  }

  private async fetchAndCache(
    name: Name,
    { timeout, cache_ttl, negative_ttl }: Snapshot['config']['ains'],
  ): Promise<PublicKey | undefined> {
    const key = await this.fetch(name, timeout).catch((error: unknown) => {
      const failure = new HubUnavailable(error);
      this.misses.set(name, failure, { ttl: FAILURE_TTL_MILLISECONDS });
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

  private async fetch(name: Name, timeout: number): Promise<PublicKey | undefined> {
    const signal = AbortSignal.timeout(Math.ceil(timeout * 1000));
    // undici ignores the signal while it is still connecting.
    const { statusCode, body } = await Promise.race([
      this.dispatcher.request({ ...splitUrl(`${this.url}/api/ains/resolve/${name}`), method: 'GET', signal }),
      once(signal, 'abort').then(() => Promise.reject(new Error(`the hub did not answer in ${timeout} s`))),
    ]);
    const bytes = await readCapped(body, MAX_RESPONSE_BYTES);
    if (statusCode === 404) return undefined;
    if (statusCode !== 200) throw new Error(`the hub answered ${statusCode}`);
    return activeKeyIn(responseSchema.parse(JSON.parse(bytes.toString())), name);
  }
}

/** The optional AINS hub, as a source of keys. */
export class Hub {
  private client: HubClient | undefined;

  /** Throws `HubUnavailable` if the hub must be asked and cannot be. An expired result is never used instead. */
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
