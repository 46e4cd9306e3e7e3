import { badRequest } from '../core/refusal.js';
import { quoted } from '../core/text.js';
import { EACH, type Variables } from '../policy/expression.js';
import type { KeysRead } from '../policy/keys-read.js';
import { type Arguments, readArguments, unambiguousMap } from './arguments.js';
import { foldKey, queryKeys, requireNotInQuery } from './key-spelling.js';
import type { Call, RouteRequest } from './route.js';

/** The variables that come from the request itself. */
export type RequestValues = Pick<Variables, 'args' | 'method' | 'path' | 'params' | 'query'>;

const NO_KEYS: KeysRead = new Map();

function namesIn(reads: KeysRead): string[] {
  return [...reads.keys()].filter((key) => typeof key === 'string');
}

/** A server that ignores case reads `Force` as `force`, while `has(args.force)` is false. */
function requireSpelling(written: string, read: string, reads: KeysRead): void {
  if (reads.has(written)) return;
  for (const meant of reads.keys()) {
    if (meant !== EACH && foldKey(meant) === read)
      throw badRequest(`A rule reads the key ${meant}, and a server may take ${quoted(written)} for it.`);
  }
}

function requireSpellingWithin(value: unknown, reads: KeysRead | undefined): void {
  if (!reads?.size) return;
  if (Array.isArray(value)) for (const item of value) requireSpellingWithin(item, reads.get(EACH));
  if (!(value instanceof Map)) return;
  for (const [key, member] of value as Map<string, unknown>) {
    requireSpelling(key, foldKey(key), reads);
    requireSpellingWithin(member, reads.get(key) ?? reads.get(EACH));
  }
}

function requireSpellingOfFields(fields: URLSearchParams, reads: KeysRead): void {
  for (const { written, read } of queryKeys(fields)) requireSpelling(written, read, reads);
}

/** Many servers merge the query and the body into one set of parameters. */
function requireNotInBoth(
  query: URLSearchParams,
  { args, form }: Arguments,
  inArgs: KeysRead,
  inQuery: KeysRead,
): void {
  if (query.size > 0)
    requireNotInQuery(
      query,
      namesIn(inArgs).filter((name) => !inQuery.has(name)),
    );
  if (inQuery.size === 0 || !(args instanceof Map)) return;
  const keys = form ? queryKeys(form).map(({ read }) => read) : [...(args as Map<string, unknown>).keys()].map(foldKey);
  const found = namesIn(inQuery).find((name) => !inArgs.has(name) && keys.includes(foldKey(name)));
  if (found) throw badRequest(`${found} belongs in the query, and must not be in the body.`);
}

/** The values that no reading of the request can change. */
export function plainValues({
  method,
  target,
  parameters,
}: Pick<RouteRequest, 'method' | 'target' | 'parameters'>): RequestValues {
  return { method, path: decodeURIComponent(target.path), params: new Map(Object.entries(parameters)) };
}

/** Throws a `Refusal` if the agent could read another value than an expression does. There is one `reads` for each rule set. */
export function readValues(
  request: RouteRequest,
  call: Call,
  reads: readonly KeysRead[],
): { values: RequestValues; json?: boolean } {
  const readsQuery = reads.some((variables) => variables.has('query'));
  if (!readsQuery && !reads.some((variables) => variables.has('args'))) return { values: plainValues(request) };
  const [body, { query }] = [readArguments(request, call), request.target];
  for (const variables of reads) {
    const [inArgs, inQuery] = [variables.get('args') ?? NO_KEYS, variables.get('query') ?? NO_KEYS];
    if (body.form) requireSpellingOfFields(body.form, inArgs);
    else requireSpellingWithin(body.args, inArgs);
    if (readsQuery) requireSpellingOfFields(query, inQuery);
    if (!call.argumentsAt) requireNotInBoth(query, body, inArgs, inQuery);
  }
  const { method, path, params } = plainValues(request);
  const values = {
    method,
    path,
    params,
    args: body.args,
    query: readsQuery ? unambiguousMap(query, 'The query') : undefined,
  };
  return { values, json: body.json };
}
