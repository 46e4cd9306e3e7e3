import { LRUCache } from 'lru-cache';
import { type Name, parseName } from '../../core/names.js';
import type { PublicKey } from '../../proof/keys.js';
import type { EvidenceReader, RecordReader } from '../../store/records.js';
import type { SubjectIndex } from '../subjects.js';
import { ACTIVE_CLAIMS, CLAIMED_KEYS } from './records.js';

const MAX_CACHED = 10_000;

/** Looks up active claims for the directory. Results are cached until evidence changes. */
export class ClaimedNames {
  private readonly cache = new LRUCache<string, { revision: number; value: unknown }>({ max: MAX_CACHED });

  constructor(
    private readonly store: RecordReader & EvidenceReader,
    private readonly subjects: SubjectIndex,
  ) {}

  async keyOf(name: Name): Promise<PublicKey | undefined> {
    // Version 0.1.0 took claims on names that are no longer valid. They prove nothing, so their holds are not delivered.
    if (!(await this.subjects.has(name)) || !parseName(name)) return undefined;
    return this.cached(name, async () => (await this.store.get(ACTIVE_CLAIMS, name))?.key);
  }

  /** The name that has, or once had, this key. */
  holderOf(key: PublicKey): Promise<Name | undefined> {
    return this.cached(key, async () => (await this.store.get(CLAIMED_KEYS, key))?.name);
  }

  private async cached<T>(cacheKey: string, load: () => Promise<T>): Promise<T> {
    const revision = this.store.revision();
    const known = this.cache.get(cacheKey);
    if (known?.revision === revision) return known.value as T;
    const value = await load();
    this.cache.set(cacheKey, { revision, value });
    return value;
  }
}
