import { InputError } from '../core/input-error.js';
import { badRequest } from '../core/refusal.js';
import { foldCase, matchesWildcards, normalized, quoted } from '../core/text.js';
import { RPC_CODES, RpcRefusal } from './json-rpc.js';

const MAX_NAME_LENGTH = 2048;

export interface Method {
  /** Its response is a stream of later events, which has no end of its own. */
  subscribes?: true;
  /** The method does work, so it needs an entry under `calls`. Other methods default to the route's own action. */
  doesWork?: true;
  /** The parameter that says which tool, prompt or resource is meant. */
  namedBy?: 'name' | 'uri';
}

export type Methods = ReadonlyMap<string, Method>;

function splitEntry(entry: string): [method: string, name: string | undefined] {
  const colon = entry.indexOf(':');
  return colon < 0 ? [entry, undefined] : [entry.slice(0, colon), entry.slice(colon + 1)];
}

function foldName(name: string): string {
  return foldCase(normalized(name.replace(/\0.*/s, ''))).replace(/\s/g, '');
}

/** Servers parse a URI before they look it up, so dot segments, escapes and a query may all lead to the same resource. */
function foldUri(uri: string): string {
  const unescaped = uri.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  const folded = foldName(unescaped).replace(/[?#].*/s, '');
  return (URL.parse(folded)?.href ?? folded).replace(/\/+/g, '/').replace(/\/$/, '');
}

/** Throws an `InputError` for an entry that could never match, since a wildcard would then silently match its calls. */
export function checkEntry(methods: Methods, entry: string): void {
  const [method, name] = splitEntry(entry);
  const known = methods.get(method);
  if (!known) {
    const working = [...methods].flatMap(([other, { doesWork }]) => (doesWork ? other : []));
    throw new InputError(`${quoted(method)} is not a method; those that do work are ${working.join(', ')}`);
  }
  if (name === undefined || name === '*') return;
  if (!known.namedBy) throw new InputError(`${method} takes no name`);
  if (name === '' || name !== name.trim())
    throw new InputError('needs a name after the colon, with no space around it');
}

interface Pattern {
  action: string;
  written: readonly string[];
  folded: readonly string[];
}

/** Maps operations, `method` or `method:name`, to actions. An exact name beats patterns, and a pattern a bare `*`. */
export class CallTable {
  readonly actions: string[];
  private readonly entries = new Map<string, string>();
  private readonly patterns: Pattern[] = [];
  private readonly byFoldedName = new Map<string, string>();

  constructor(
    private readonly methods: Methods,
    private readonly defaultAction: string,
    calls: ReadonlyMap<string, string>,
  ) {
    this.actions = [...new Set([defaultAction, ...calls.values()])];
    for (const [entry, action] of calls) {
      const [method, name = '*'] = splitEntry(entry);
      if (name === '*') {
        this.entries.set(method, action);
      } else if (name.includes('*')) {
        this.patterns.push({ action, written: entry.split('*'), folded: this.fold(method, name).split('*') });
      } else {
        this.entries.set(entry, action);
        this.byFoldedName.set(this.fold(method, name), name);
      }
    }
  }

  /** The operation of a method that is not known. It is kept for the receipt, and has no action. */
  unknown(method: string, spellings: Iterable<string> = this.methods.keys()): string {
    const folded = foldName(method.slice(0, MAX_NAME_LENGTH));
    const meant = [...spellings].find((known) => foldName(known) === folded);
    if (meant) throw badRequest(`The method ${quoted(method)} must be spelled ${meant}.`);
    return `?${method.slice(0, 128)}`;
  }

  /** The operation of a named call. Refuses a name that a server might confuse with one that has its own entry. */
  named(method: string, name: string): string {
    if (name.length > MAX_NAME_LENGTH)
      throw new RpcRefusal(RPC_CODES.invalidParams, `A name may have up to ${MAX_NAME_LENGTH} characters.`);
    const operation = `${method}:${name}`;
    const meant = this.entries.has(operation) ? undefined : this.byFoldedName.get(this.fold(method, name));
    if (meant === undefined) return operation;
    throw new RpcRefusal(RPC_CODES.invalidParams, `${quoted(name)} must be spelled ${quoted(meant)}.`);
  }

  /**
   * Several if several patterns match. A server may read `Delete_x` as `delete_x`, or `/a/../b` as `/b`, so a name gets
   * the actions of both readings, and none if either reading has none.
   */
  actionsFor(operation = ''): string[] {
    const readings = this.actionsByReading(operation);
    return readings.some((actions) => actions.length === 0) ? [] : [...new Set(readings.flat())].sort();
  }

  /** The actions of each way in which a server may read the operation. */
  actionsByReading(operation: string): string[][] {
    const [method, name] = splitEntry(operation);
    const known = this.methods.get(method);
    if (!known) return [];
    const exact = this.entries.get(operation);
    if (exact !== undefined) return [[exact]];
    const otherwise = this.entries.get(method) ?? (known.doesWork ? [] : this.defaultAction);
    if (name === undefined || this.patterns.length === 0) return [[otherwise].flat()];
    const matching = (form: 'written' | 'folded', text: string): string[] => {
      const actions = this.patterns.flatMap((pattern) => (matchesWildcards(pattern[form], text) ? pattern.action : []));
      return actions.length > 0 ? actions : [otherwise].flat();
    };
    return [matching('written', operation), matching('folded', this.fold(method, name))];
  }

  private fold(method: string, name: string): string {
    return `${method}:${this.methods.get(method)?.namedBy === 'uri' ? foldUri(name) : foldName(name)}`;
  }
}
