import { badRequest } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { EACH, type ValuePath, type Variables } from '../policy/expression.js';
import { readArguments, unambiguousMap } from './arguments.js';
import { foldKey, queryKeys, requireNotInQuery } from './key-spelling.js';
import type { Call, RouteRequest } from './route.js';

/** The variables that come from the request itself. */
export type RequestValues = Pick<Variables, 'args' | 'method' | 'path' | 'params' | 'query'>;

type Keys = readonly ValuePath[number][];

function keysUnder(reads: readonly Keys[], key: Keys[number]): Keys[] {
  return reads.filter(([first]) => first === key || first === EACH).map((keys) => keys.slice(1));
}

function namedKeys(reads: readonly Keys[]): string[] {
  return [...new Set(reads.map(([first]) => first).filter((key) => typeof key === 'string'))];
}

/** A server that ignores case reads `Force` as `force`, while `has(args.force)` is false. */
function requireSpelling(present: Iterable<{ written: string; read: string }>, names: readonly string[]): void {
  const byFolded = new Map(names.map((name) => [foldKey(name), name]));
  for (const { written, read } of present) {
    const meant = names.includes(written) ? undefined : byFolded.get(read);
    if (meant) throw badRequest(`A rule reads the key ${meant}, and a server may take ${quoted(written)} for it.`);
  }
}

function requireSpellingWithin(value: unknown, reads: readonly Keys[]): void {
  if (reads.every((keys) => keys.length === 0)) return;
  if (Array.isArray(value)) {
    const within = keysUnder(reads, EACH);
    for (const item of value) requireSpellingWithin(item, within);
  } else if (value instanceof Map) {
    const members = value as Map<string, unknown>;
    const present = [...members.keys()].map((written) => ({ written, read: foldKey(written) }));
    requireSpelling(present, namedKeys(reads));
    for (const [key, member] of members)
      if (typeof member === 'object') requireSpellingWithin(member, keysUnder(reads, key));
  }
}

/** Many servers merge the query and the body into one set of parameters. */
function requireNotInBody(args: unknown, names: readonly string[]): void {
  const keys = args instanceof Map ? [...(args as Map<string, unknown>).keys()].map(foldKey) : [];
  const found = names.find((name) => keys.includes(foldKey(name)));
  if (found) throw badRequest(`${found} belongs in the query, and must not be in the body.`);
}

/** The values that no reading of the request can change. */
export function plainValues({ method, target, parameters }: RouteRequest): RequestValues {
  return { method, path: `/${target.segments.join('/')}`, params: new Map(Object.entries(parameters)) };
}

/** Throws a `Refusal` if the agent could read another value than an expression does at any of `reads`. */
export function readValues(
  request: RouteRequest,
  call: Call,
  reads: readonly ValuePath[],
): { values: RequestValues; json?: boolean } {
  const [inArgs, inQuery] = [keysUnder(reads, 'args'), keysUnder(reads, 'query')];
  if (inArgs.length + inQuery.length === 0) return { values: plainValues(request) };
  const { args, json, form } = readArguments(request, call);
  const [argumentNames, queryNames] = [namedKeys(inArgs), namedKeys(inQuery)];
  if (form) requireSpelling(queryKeys(form), argumentNames);
  else requireSpellingWithin(args, inArgs);
  const query = inQuery.length > 0 ? unambiguousMap(request.target.query, 'The query') : undefined;
  if (query) requireSpelling(queryKeys(request.target.query), queryNames);
  if (!call.argumentsAt) {
    const onlyIn = (names: string[], others: string[]): string[] => names.filter((name) => !others.includes(name));
    requireNotInQuery(request.target.query, onlyIn(argumentNames, queryNames));
    requireNotInBody(args, onlyIn(queryNames, argumentNames));
  }
  return { values: { args, query, ...plainValues(request) }, json };
}
