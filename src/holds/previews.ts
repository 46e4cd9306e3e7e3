import { LRUCache } from 'lru-cache';
import { parseJson, shortened } from '../core/text.js';
import type { Hold, HoldReader } from '../store/hold.js';
import { keptRequest } from './story.js';

const MAX_LENGTH = 120;
const MAX_REQUEST_BYTES = 32 * 1024;

/** A message's `content` says more than its envelope does. */
function gistOf(body: string): string {
  const { content } = (parseJson(body) ?? {}) as { content?: unknown };
  return shortened((typeof content === 'string' ? content : body).replace(/[ \t\r\n]+/g, ' ').trim(), MAX_LENGTH);
}

/** The start of each hold's body, without credentials, to tell apart in a list those that have no shown values. */
export class HoldPreviews {
  /** A request never changes, and the console asks for the same list every few seconds. */
  private readonly known = new LRUCache<string, string>({ max: 5000 });

  constructor(private readonly store: Pick<HoldReader, 'heldRequest' | 'keptRequest'>) {}

  async of({ id, shown, pass, bytes, finished }: Hold): Promise<string | undefined> {
    if ((shown ?? pass?.operation) !== undefined || bytes > MAX_REQUEST_BYTES) return undefined;
    if (!this.known.has(id)) {
      const held = finished ? undefined : await this.store.heldRequest(id);
      const request = held ? keptRequest(held) : await this.store.keptRequest(id);
      if (request) this.known.set(id, request.body_encoding === 'utf-8' ? gistOf(request.body) : '');
    }
    const preview = this.known.get(id);
    return preview === '' ? undefined : preview;
  }
}
