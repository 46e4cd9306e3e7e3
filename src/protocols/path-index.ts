import { InputError } from '../core/input-error.js';
import { foldCase, quoted } from '../core/text.js';

/** A segment of a pattern: text in folded case, `{name}` for any one segment, or a final `**` for the rest. */
export type PatternSegment = { literal: string } | { parameter: string } | 'rest';

export function parsePattern(pattern: string): PatternSegment[] {
  const problem = (what: string): InputError => new InputError(`the path ${quoted(pattern)} ${what}`);
  if (!pattern.startsWith('/')) throw problem('must start with "/"');
  const parts = pattern.replace(/\/$/, '').split('/').slice(1);
  return parts.map((part, index): PatternSegment => {
    if (part === '**' && index === parts.length - 1) return 'rest';
    const parameter = /^\{(\w+)\}$/.exec(part)?.[1];
    if (parameter) return { parameter };
    if (/[*{}]|^:/.test(part)) throw problem('may use {name} for one whole segment, and a final /** for the rest');
    if (/^\.{0,2}$|[?#;\\]/.test(part)) throw problem('can never match: leave out queries, ";", "//" and dot segments');
    try {
      return { literal: foldCase(decodeURIComponent(part)) };
    } catch {
      throw problem('has a bad percent-escape');
    }
  });
}

export interface PathMatch<T> {
  entry: T;
  parameters: Record<string, string>;
}

interface Leaf<T> {
  entry: T;
  order: number;
  pattern: PatternSegment[];
}

class Branch<T> {
  readonly literals = new Map<string, Branch<T>>();
  anySegment?: Branch<T>;
  readonly exactMatches: Leaf<T>[] = [];
  readonly prefixMatches: Leaf<T>[] = [];

  child(segment: Exclude<PatternSegment, 'rest'>): Branch<T> {
    if ('parameter' in segment) return (this.anySegment ??= new Branch());
    const child = this.literals.get(segment.literal) ?? new Branch<T>();
    this.literals.set(segment.literal, child);
    return child;
  }

  collect(folded: readonly string[], depth: number, found: Leaf<T>[]): void {
    for (const leaf of this.prefixMatches) found.push(leaf);
    const segment = folded[depth];
    if (segment === undefined) {
      for (const leaf of this.exactMatches) found.push(leaf);
      return;
    }
    this.literals.get(segment)?.collect(folded, depth + 1, found);
    this.anySegment?.collect(folded, depth + 1, found);
  }
}

/** Finds the entries whose pattern matches a path, at a cost that does not grow with the number of entries. */
export class PathIndex<T extends { path: string }> {
  private readonly root = new Branch<T>();

  constructor(entries: readonly T[]) {
    entries.forEach((entry, order) => {
      const pattern = parsePattern(entry.path);
      let branch = this.root;
      for (const segment of pattern) if (segment !== 'rest') branch = branch.child(segment);
      (pattern.at(-1) === 'rest' ? branch.prefixMatches : branch.exactMatches).push({ entry, order, pattern });
    });
  }

  /** The first entry, in the order given, that matches the path and that `accepts`. */
  find(segments: readonly string[], accepts: (entry: T) => boolean = () => true): PathMatch<T> | undefined {
    const found: Leaf<T>[] = [];
    this.root.collect(segments.map(foldCase), 0, found);
    let leaf: Leaf<T> | undefined;
    for (const next of found) if (next.order < (leaf?.order ?? Infinity) && accepts(next.entry)) leaf = next;
    if (!leaf) return undefined;
    const parameters: Record<string, string> = {};
    leaf.pattern.forEach((segment, index) => {
      if (segment !== 'rest' && 'parameter' in segment) parameters[segment.parameter] = segments[index] ?? '';
    });
    return { entry: leaf.entry, parameters };
  }
}
