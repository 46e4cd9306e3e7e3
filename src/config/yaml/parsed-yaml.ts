export type KeyPath = readonly PropertyKey[];

export interface ParsedYaml {
  /** Undefined for a text with nothing but comments. */
  data: unknown;
  /** The texts of the values that have an anchor, and so can be used again as keys. */
  anchored: ReadonlySet<string>;
  /** Where the deepest key of `path` that the text has begins. */
  offsetOf(path: KeyPath): number | undefined;
}

/** A path has names in their normal form, and a file may have them in any case, or without `.aint`. */
export function isKeyOf(step: string, key: string): boolean {
  return [key, key.toLowerCase(), `${key.toLowerCase()}.aint`].includes(step);
}
