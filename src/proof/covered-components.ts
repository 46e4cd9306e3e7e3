import type { Item } from 'structured-headers';
import { malformed } from './scheme.js';

/** The components that a signature covers: plain names, each once, in their order. */
export class CoveredComponents {
  readonly names: readonly string[];
  /** As an inner list is written. Names are not escaped: no header or derived component needs it. */
  readonly text: string;

  constructor(items: readonly Item[]) {
    this.names = items.map(([name, parameters]) => {
      if (typeof name === 'string' && parameters.size === 0) return name;
      throw malformed('Covered components must be plain quoted names; component parameters are not supported.');
    });
    if (new Set(this.names).size < items.length) throw malformed('The signature covers a component twice.');
    this.text = `(${this.names.map((name) => `"${name}"`).join(' ')})`;
  }

  has(name: string): boolean {
    return this.names.includes(name);
  }
}

function covering(...names: string[]): CoveredComponents {
  return new CoveredComponents(names.map((name): Item => [name, new Map<string, never>()]));
}

const PLAIN = covering('@method', '@path');
const WITH_QUERY = covering('@method', '@path', '@query');
const WITH_BODY = covering('@method', '@path', 'content-digest');
const WITH_BOTH = covering('@method', '@path', '@query', 'content-digest');

/** The least that a signature must cover, for each kind of request. It is what the client library covers. */
export const LEAST_COVERINGS: readonly CoveredComponents[] = [WITH_BODY, PLAIN, WITH_QUERY, WITH_BOTH];

export function leastCovering({ query, body }: { query: boolean; body: boolean }): CoveredComponents {
  if (body) return query ? WITH_BOTH : WITH_BODY;
  return query ? WITH_QUERY : PLAIN;
}
