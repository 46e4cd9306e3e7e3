import type { KeyPath, ParsedYaml } from './parsed-yaml.js';

/** `${NAME}`, or its escaped form `$${NAME}`. */
const VARIABLE = /\$(\$?)\{(\w+)\}/g;

export interface Expansion {
  /** Throws if the variable is not set. */
  read(name: string, path: KeyPath): string;
  /** What takes the place of a whole value that has a variable, where the command has no use for the value. */
  standIn?(path: KeyPath): string | undefined;
}

/**
 * Replaces `${NAME}` within values, after parsing, so that the environment cannot add structure. `$${` is a plain `${`.
 * It reads the resolved data, so a variable counts wherever an alias or a merge key puts it.
 */
export function expandVariables({ data, anchored }: Omit<ParsedYaml, 'offsetOf'>, expansion: Expansion): unknown {
  const expandText = (text: string, path: KeyPath): string =>
    (text.includes('${') ? expansion.standIn?.(path) : undefined) ??
    text.replace(VARIABLE, (written, escaped: string, name: string) =>
      escaped ? written.slice(1) : expansion.read(name, path),
    );

  /** Copies only what changes, because the data may be large. */
  function expand(value: unknown, path: KeyPath, ancestors: readonly unknown[]): unknown {
    if (typeof value === 'string') return expandText(value, path);
    if (typeof value !== 'object' || value === null || ancestors.includes(value)) return value;
    const before = Object.entries(value);
    const after = before.map(([key, member]): [string, unknown] => {
      const within = [...path, key];
      return [anchored.has(key) ? expandText(key, within) : key, expand(member, within, [...ancestors, value])];
    });
    if (after.every(([key, member], index) => key === before[index]?.[0] && member === before[index][1])) return value;
    return Array.isArray(value) ? after.map(([, member]) => member) : Object.fromEntries(after);
  }
  return expand(data, [], []);
}
