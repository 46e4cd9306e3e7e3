import { LRUCache } from 'lru-cache';
import type { Name } from '../../core/names.js';
import type { PublicKey } from '../../proof/keys.js';
import type { EvidenceReader, RecordReader } from '../../store/records.js';
import type { SubjectIndex } from '../subjects.js';
import { ACTIVE_CLAIMS, CLAIMED_KEYS } from './records.js';

const MOST_CACHED = 10_000;

/** The directory's view of the active claims. An answer is kept until evidence next changes. */
export class ClaimedNames {
  private readonly answers = new LRUCache<string, { revision: number; answer: unknown }>({ max: MOST_CACHED });

  constructor(
    private readonly store: RecordReader & EvidenceReader,
    private readonly subjects: SubjectIndex,
  ) {}

  async keyOf(name: Name): Promise<PublicKey | undefined> {
    if (!(await this.subjects.has(name))) return undefined;
    return this.remembered(name, async () => (await this.store.get(ACTIVE_CLAIMS, name))?.key);
  }

  /** The name whose key this is, or was. */
  holderOf(key: PublicKey): Promise<Name | undefined> {
    return this.remembered(key, async () => (await this.store.get(CLAIMED_KEYS, key))?.name);
  }

  private async remembered<T>(question: string, ask: () => Promise<T>): Promise<T> {
    const revision = this.store.revision();
    const known = this.answers.get(question);
    if (known?.revision === revision) return known.answer as T;
    const answer = await ask();
    this.answers.set(question, { revision, answer });
    return answer;
  }
}
