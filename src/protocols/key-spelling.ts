import { memoized } from '../core/memoized.js';
import { badRequest } from '../core/refusal.js';
import { foldCase, quoted, withoutInvisible } from '../core/text.js';

/** Keys that fold to the same text may be the same key to some parser: `Poll_Type`, `pollType` and `poll_type`. */
export const foldKey = memoized((key) =>
  foldCase(withoutInvisible(key.replace(/\0.*/s, '')).trim()).replace(/(?<=[^_-])[_-]+/g, ''),
);

/** Returns the spelling under which a key is present, if any. Refuses a repeat, and a spelling that is not accepted. */
export function requireOneSpelling(
  present: readonly string[],
  accepted: readonly string[],
  where: string,
): string | undefined {
  const [spelling, repeat] = present;
  const name = accepted[0] ?? '';
  if (repeat !== undefined) throw badRequest(`${where} gives ${name} more than once. Give it once.`);
  if (spelling !== undefined && !accepted.includes(spelling)) {
    throw badRequest(`${where} has the key ${quoted(spelling)}. Spell it ${name}.`);
  }
  return spelling;
}

/** Express reads `key[a]` and `[key]` as `key`, and Spring `key.a`. PHP reads a dot, a space or a lone `[` as `_`. */
function readingsOf(written: string): Set<string> {
  const key = written.replace(/=.*/s, '').trim();
  const readings = [key.replace(/^\[/, '').replace(/[[\].].*/s, ''), key.replace(/[. ]/g, '_').replace(/\[.*/s, '')];
  return new Set([...readings, key.replace(/[[. ]/g, '_')].map(foldKey));
}

/** Each key of a query as written, with each folded key that some server would read it as. Some servers also split a query at `;`. */
export function queryKeys(query: URLSearchParams): { written: string; read: string }[] {
  return [...query]
    .flatMap(([key, value]) => [key, ...`${key}=${value}`.split(';').slice(1)])
    .flatMap((written) => [...readingsOf(written)].map((read) => ({ written, read })));
}

/** Reads a query parameter, and refuses a query in which it is repeated or respelled. */
export function queryValue(query: URLSearchParams, name: string): string | undefined {
  const fold = foldKey(name);
  const present = queryKeys(query).flatMap(({ written, read }) => (read === fold ? written : []));
  const spelling = requireOneSpelling(present, [name], 'The query');
  return spelling === undefined ? undefined : (query.get(spelling) ?? undefined);
}

/** Refuses a query that repeats keys which the decision reads from the body. */
export function requireNotInQuery(query: URLSearchParams, names: readonly string[]): void {
  if (query.size === 0) return;
  const present = new Set(queryKeys(query).map(({ read }) => read));
  const found = names.find((name) => present.has(foldKey(name)));
  if (found) throw badRequest(`${found} belongs in the body, and must not be in the query.`);
}
