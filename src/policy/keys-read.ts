import { EACH, type ValuePath } from './expression.js';

/** The keys that expressions read of a value, each with what they read of the value under it. */
export type KeysRead = ReadonlyMap<string | typeof EACH, KeysRead>;

/** What is read of each member is read of the named ones too. */
export function keysRead(paths: readonly (readonly ValuePath[number][])[]): KeysRead {
  const under = (key: ValuePath[number]): KeysRead =>
    keysRead(paths.filter(([first]) => first === key || first === EACH).map((path) => path.slice(1)));
  return new Map([...new Set(paths.flatMap((path) => path.slice(0, 1)))].map((key) => [key, under(key)]));
}
