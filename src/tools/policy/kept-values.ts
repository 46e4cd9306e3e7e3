import type { Expression, ValuePath } from '../../policy/expression.js';
import type { Shown } from '../../policy/shown.js';
import { isPlainObject } from '../../protocols/json-body.js';

const PLAIN_PATH = /^(?:args|query)(?:\.\w+|\['[^'\\]*'\]|\["[^"\\]*"\])*$/;
const KEY = /\w+|'[^']*'|"[^"]*"/g;

/** The keys of an expression that only names a value, as `args.order.id` does. */
function keysOf(text: string): string[] | undefined {
  return PLAIN_PATH.test(text) ? text.match(KEY)?.map((key) => key.replace(/^['"](.*)['"]$/s, '$1')) : undefined;
}

function withMaps(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withMaps);
  if (!isPlainObject(value)) return value;
  return new Map(Object.entries(value).map(([key, member]) => [key, withMaps(member)]));
}

/** As much of a request's `args` and `query` as its receipt kept. */
export class KeptValues {
  private readonly root = new Map<string, unknown>();
  private readonly known: string[][] = [];

  /** `wasShown` is what stood under `show` at the time, if that is known. */
  constructor(shown: Shown = {}, wasShown: readonly Expression[] = []) {
    for (const [text, value] of Object.entries(shown)) {
      const keys = keysOf(text);
      const wasCut = typeof value === 'string' && value.endsWith('…');
      if (keys && !wasCut) this.add(keys, withMaps(value));
    }
    // If the receipt has one key of a variable, the variable was read, and a key that it lacks was not in the request.
    for (const { text } of wasShown) {
      const keys = keysOf(text);
      if (keys?.length === 2 && !(text in shown) && this.root.get(keys[0] ?? '') instanceof Map) this.known.push(keys);
    }
  }

  get variables(): { args?: unknown; query?: ReadonlyMap<string, string> } {
    return Object.fromEntries(this.root);
  }

  /** Whether the expression gives the same result on these values as on the request. */
  suffice({ reads }: Expression): boolean {
    const isKept = (path: ValuePath): boolean =>
      this.known.some((keys) => keys.every((key, index) => key === path[index]));
    return reads.every((path) => (path[0] !== 'args' && path[0] !== 'query') || isKept(path));
  }

  private add(keys: string[], value: unknown): void {
    let parent = this.root;
    for (const key of keys.slice(0, -1)) {
      if (!(parent.get(key) instanceof Map)) parent.set(key, new Map());
      parent = parent.get(key) as Map<string, unknown>;
    }
    parent.set(keys.at(-1) ?? '', value);
    this.known.push(keys);
  }
}
