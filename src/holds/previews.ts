import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { LRUCache } from 'lru-cache';
import { parseJson, shortened } from '../core/text.js';
import type { Hold, HoldReader, ShownRequest } from '../store/hold.js';
import { keptRequest } from './story.js';

const MAX_LENGTH = 120;
const MAX_REQUEST_BYTES = 32 * 1024;

/** A message's `content` says more than its envelope does. */
function contentOf(body: string): string {
  const { content } = (parseJson(body) ?? {}) as { content?: unknown };
  return typeof content === 'string' ? content : body;
}

/** The arguments of a call to a tool or a prompt, as they were written. */
function argumentsOf(body: string): string {
  const tree = parseTree(body);
  const node = tree && findNodeAtLocation(tree, ['params', 'arguments']);
  return node ? body.slice(node.offset, node.offset + node.length) : '';
}

function previewOf({ pass }: Hold, { body, body_encoding }: ShownRequest): string {
  if (body_encoding !== 'utf-8') return '';
  const text = pass?.operation === undefined ? contentOf(body) : argumentsOf(body);
  return shortened(text.replace(/[ \t\r\n]+/g, ' ').trim(), MAX_LENGTH);
}

/** The start of each hold's body, without credentials, to tell apart in a list those that have no shown values. */
export class HoldPreviews {
  /** A request never changes, and the console asks for the same list every few seconds. */
  private readonly known = new LRUCache<string, string>({ max: 5000 });

  constructor(private readonly store: Pick<HoldReader, 'heldRequest' | 'keptRequest'>) {}

  async of(hold: Hold): Promise<string | undefined> {
    const { id, shown, bytes, finished } = hold;
    if (shown !== undefined || bytes > MAX_REQUEST_BYTES) return undefined;
    if (!this.known.has(id)) {
      const held = finished ? undefined : await this.store.heldRequest(id);
      const request = held ? keptRequest(held) : await this.store.keptRequest(id);
      if (request) this.known.set(id, previewOf(hold, request));
    }
    const preview = this.known.get(id);
    return preview === '' ? undefined : preview;
  }
}
