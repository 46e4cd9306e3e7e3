import { InputError } from './input-error.js';
import { memoized } from './memoized.js';
import { quoted } from './text.js';

/** An actor's name in canonical form: lower case, with its suffix. */
export type Name = string & { readonly brand: 'Name' };

export const FAMILIES = ['aint', 'saint', 'raint', 'waint', 'caint'] as const;
export type Family = (typeof FAMILIES)[number];

const FAMILY_BY_SUFFIX = new Map<string, Family>([
  ...FAMILIES.map((family): [string, Family] => [family, family]),
  ['local', 'aint'],
  ['maint', 'saint'],
]);

/** Short enough for a gateway-issued challenge, which holds the name, to fit in 256 characters. */
const MAX_NAME_LENGTH = 128;
const LABELS = /^[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*$/;

const SUFFIX = `\\.(?:${[...FAMILY_BY_SUFFIX.keys()].join('|')})`;
const ENDS_IN_SUFFIX = new RegExp(`${SUFFIX}$`);
const HAS_INNER_SUFFIX = new RegExp(`${SUFFIX}\\.`);

/**
 * AInternet's Python client removes `.aint` wherever it stands, and so reads `plan.aintner.aint` as `planner`. And `.paint`,
 * `.faint` and `.taint` are AInternet's suffixes for an actor that is not fully proven, so adding `.aint` would promote one.
 */
const READ_AS_ANOTHER = /\.aint.|\.[pft]aint\./;

/** Also accepts the names that only version 0.1.0 did. Use it only to remove what is stored under a name. */
export function parseStoredName(text: string): Name | undefined {
  if (text.length > MAX_NAME_LENGTH || !LABELS.test(text)) return undefined;
  const lower = text.toLowerCase();
  const name = ENDS_IN_SUFFIX.test(lower) ? lower : `${lower}.aint`;
  return name.length > MAX_NAME_LENGTH || HAS_INNER_SUFFIX.test(name) ? undefined : (name as Name);
}

export const parseName = memoized((text): Name | undefined => {
  const name = parseStoredName(text);
  return name && !READ_AS_ANOTHER.test(name) ? name : undefined;
});

/** Parses a name that a person typed. Ignores surrounding white space, and throws an `InputError` if it is invalid. */
export function requireName(text: string): Name {
  const name = parseName(text.trim());
  if (name) return name;
  if (parseStoredName(text.trim())) {
    throw new InputError(
      `${quoted(text)} is not a name, because AInternet's clients would read it as another: ` +
        `".aint" may stand only at the end, and .paint, .faint and .taint nowhere`,
    );
  }
  throw new InputError(
    `${quoted(text)} is not a name: use letters, digits, "-" and "_", with dots between labels and one suffix, as in planner.aint`,
  );
}

/** Like `requireName`, for a command that removes what is stored under the name. */
export function requireStoredName(text: string): Name {
  return parseStoredName(text.trim()) ?? requireName(text);
}

export function familyOf(name: Name): Family {
  return FAMILY_BY_SUFFIX.get(name.slice(name.lastIndexOf('.') + 1)) ?? 'aint';
}

/** The R digit of a family. */
export function familyDigit(family: Family): number {
  return FAMILIES.indexOf(family) + 1;
}
