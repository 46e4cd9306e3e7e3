import { badRequest } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import type { Method, Methods } from './call-table.js';

const each = (method: Method, ...names: string[]): [string, Method][] => names.map((name) => [name, method]);

export const MCP_METHODS: Methods = new Map([
  ...each({ doesWork: true, namedBy: 'name' }, 'tools/call', 'prompts/get'),
  ...each({ doesWork: true, namedBy: 'uri' }, 'resources/read', 'resources/subscribe'),
  ...each({ doesWork: true }, 'tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel'),
  ...each({}, 'initialize', 'server/discover', 'ping', 'completion/complete', 'logging/setLevel'),
  ...each({}, 'tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'tasks/list'),
  ...each({}, 'resources/unsubscribe'),
  ...each({ subscribes: true }, 'subscriptions/listen'),
  // The official Events and Skills extensions.
  ...each({ doesWork: true }, 'events/list', 'skills/list'),
  ...each({ doesWork: true, namedBy: 'name' }, 'events/poll', 'events/subscribe', 'events/unsubscribe'),
  ...each({ doesWork: true, namedBy: 'name', subscribes: true }, 'events/stream'),
  ...each({ doesWork: true, namedBy: 'uri' }, 'skills/get', 'resources/directory/read'),
]);

/** The separator keeps such a name apart from the operations that are not methods, such as `GET`. */
const EXTENSION_METHOD = /^[\w$-]{1,64}[./][\w$./-]{1,128}$/;
const WILDCARD = /^(?:[\w$.-]+\/)+\*$/;

const namespaceOf = (method: string): string => method.replace(/\/.*/s, '').toLowerCase();
const KNOWN_NAMESPACES = new Set([...MCP_METHODS.keys()].map(namespaceOf));

function addsMethod(entry: string): boolean {
  const namespace = namespaceOf(entry);
  // A notification always has the route's own action, so such an entry could never match.
  if (namespace === 'notifications') return false;
  // An unknown name in a known namespace is probably a typing error, which would leave the real method to a wider entry.
  if (!KNOWN_NAMESPACES.has(namespace)) return WILDCARD.test(entry) || EXTENSION_METHOD.test(entry);
  return WILDCARD.test(entry) && entry.startsWith(namespace);
}

/** The known methods, and what these entries of `calls` add to them: extension methods, and wildcards such as `tasks/*`. */
export function methodsWith(entries: Iterable<string>): Methods {
  return new Map([...MCP_METHODS, ...each({ doesWork: true }, ...[...entries].filter(addsMethod))]);
}

function covers(entry: string, method: string): boolean {
  return entry.endsWith('*') ? method.startsWith(entry.slice(0, -1)) : method === entry;
}

/** The entries of a route's `calls` that name an extension method or a wildcard. */
export class MethodEntries {
  /** An exact name comes before a wildcard, and a longer wildcard before a shorter. */
  private readonly entries: string[];

  constructor(entries: Iterable<string>) {
    const isWildcard = (entry: string): number => Number(entry.endsWith('*'));
    this.entries = [...entries]
      .filter(addsMethod)
      .sort((one, other) => isWildcard(one) - isWildcard(other) || other.length - one.length);
  }

  /** `calls`, with an entry for each known method that has none of its own and that a wildcard covers. */
  expand<Value>(calls: ReadonlyMap<string, Value>): Map<string, Value> {
    const expanded = new Map(calls);
    for (const method of MCP_METHODS.keys()) {
      const value = calls.get(this.entries.find((entry) => covers(entry, method)) ?? '');
      if (value !== undefined && !calls.has(method) && !calls.has(`${method}:*`)) expanded.set(method, value);
    }
    return expanded;
  }

  /** The entry that covers a method which the gateway does not know. */
  entryFor(method: string): string | undefined {
    if (MCP_METHODS.has(method) || !EXTENSION_METHOD.test(method)) return undefined;
    return this.entries.find((entry) => covers(entry, method));
  }

  /** Refuses a method that would have another entry at a server that ignores letter case. */
  requireSpelling(method: string): void {
    const meant = this.entries.find((entry) => covers(entry.toLowerCase(), method.toLowerCase()));
    if (meant !== undefined && !covers(meant, method))
      throw badRequest(`The method ${quoted(method)} must be spelled as in ${meant}.`);
  }
}
