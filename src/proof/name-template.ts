import { sha256Hex } from '../core/hash.js';
import { InputError } from '../core/input-error.js';
import { type NamePattern, requireNameOrPattern } from '../core/name-patterns.js';
import { type Name, parseName } from '../core/names.js';
import { quoted } from '../core/text.js';

/** How a token's claims make a name, as in `{sub}.corp.aint`. */
export interface NameTemplate {
  /** One for each label that the template fills, in order. */
  claims: readonly string[];
  /** The text around the claims: one part more than there are claims. */
  literals: readonly string[];
  /** Matches every name that the template can make. */
  pattern: NamePattern;
}

const CLAIM = /\{([^{}]*)\}/;
const HASH_LENGTH = 40;

export function parseNameTemplate(text: string): NameTemplate {
  const parts = text.trim().split(CLAIM);
  const claims = parts.filter((_part, index) => index % 2 === 1).map((claim) => claim.trim());
  const written = parts.filter((_part, index) => index % 2 === 0);
  const [first = '', last = ''] = [written[0], written.at(-1)];
  const between = written.slice(1, -1).map((literal) => literal.toLowerCase());
  if (claims.length === 0 || claims.includes('') || !parseName(written.join('0')))
    throw new InputError(`${quoted(text)} must be a name with a claim in braces, as in "{sub}.corp.aint"`);
  if (between.some((literal) => !literal.includes('.')))
    throw new InputError('needs a dot between two claims, or different callers could get the same name');
  const pattern = requireNameOrPattern(`${first}*${last}`) as NamePattern;
  const [start = '', end = ''] = pattern.split('*');
  return { claims, literals: [start, ...between, end], pattern };
}

/** Writes each byte that is not a lower-case letter, a digit or `-` as `_` and two hex digits, which can be undone. */
function escaped(value: string): string {
  return value.replace(/[^a-z0-9-]+/g, (run) => Buffer.from(run).toString('hex').replace(/../g, '_$&'));
}

/** No escaped value starts with `__`, so the two forms never meet. */
function hashed(value: string): string {
  return `__${sha256Hex(value).slice(0, HASH_LENGTH)}`;
}

function fill({ literals }: NameTemplate, labels: readonly string[]): Name | undefined {
  const text = literals.map((literal, index) => literal + (labels[index] ?? '')).join('');
  return parseName(text) === text ? (text as Name) : undefined;
}

function textOf(claim: unknown): string | undefined {
  if (Number.isSafeInteger(claim)) return String(claim);
  // UTF-8 has one replacement for every lone surrogate, so two such values would get the same name.
  return typeof claim === 'string' && claim !== '' && !/\p{Surrogate}/u.test(claim) ? claim : undefined;
}

/**
 * Different values never give the same name. Values that would make an invalid one, such as one that is too long, are
 * hashed instead. Returns nothing if a claim is missing.
 */
export function nameFromClaims(template: NameTemplate, claims: Readonly<Record<string, unknown>>): Name | undefined {
  const values = template.claims.flatMap((claim) => textOf(claims[claim]) ?? []);
  if (values.length < template.claims.length) return undefined;
  return fill(template, values.map(escaped)) ?? fill(template, values.map(hashed));
}
