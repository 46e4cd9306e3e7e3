import { InputError } from './input-error.js';
import { familyOf, type Name, parseName, requireName } from './names.js';
import { quoted } from './text.js';

/** A name of family 1 with one `*`, which stands for one or more characters, dots included. */
export type NamePattern = string & { readonly brand: 'NamePattern' };

/** Stands in for the `*` while the rest is checked as a name. No suffix contains it. */
const PLACEHOLDER = '0';

export function isPattern(text: Name | NamePattern): text is NamePattern {
  return text.includes('*');
}

export function isExact(text: Name | NamePattern): text is Name {
  return !isPattern(text);
}

/** Parses what a person typed, with the defaults of a name. Throws an `InputError` if it is invalid. */
export function requireNameOrPattern(text: string): Name | NamePattern {
  const written = text.trim();
  const star = written.indexOf('*');
  if (star < 0) return requireName(text);
  const name = parseName(written.replace('*', PLACEHOLDER));
  if (!name) throw new InputError(`${quoted(text)} is not a pattern: write a name with one "*", as in *.agents.aint`);
  if (familyOf(name) !== 'aint')
    throw new InputError(`${quoted(text)} must end in .aint: a name of another family needs its key in the config`);
  return `${name.slice(0, star)}*${name.slice(star + 1)}` as NamePattern;
}

export function matchesName(pattern: Name | NamePattern, name: Name): boolean {
  const star = pattern.indexOf('*');
  if (star < 0) return pattern === name;
  return (
    name.length >= pattern.length && name.endsWith(pattern.slice(star + 1)) && name.startsWith(pattern.slice(0, star))
  );
}

/** Whether some name could match both. */
export function mayOverlap(one: Name | NamePattern, other: Name | NamePattern): boolean {
  if (!isPattern(one)) return matchesName(other, one);
  if (!isPattern(other)) return matchesName(one, other);
  const [start = '', end = ''] = one.split('*');
  const [otherStart = '', otherEnd = ''] = other.split('*');
  return (
    (start.startsWith(otherStart) || otherStart.startsWith(start)) && (end.endsWith(otherEnd) || otherEnd.endsWith(end))
  );
}

/** Sorts the pattern that wins first: the longer one, and of two as long, the one with more after its `*`. */
export function byPrecedence(one: NamePattern, other: NamePattern): number {
  return other.length - one.length || one.indexOf('*') - other.indexOf('*');
}
