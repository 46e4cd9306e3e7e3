import { isUtf8 } from 'node:buffer';
import { headerValue } from '../core/headers.js';
import { memoized } from '../core/memoized.js';
import { badRequest, Refusal } from '../core/refusal.js';
import { foldCase, isJson, quoted, withoutInvisible } from '../core/text.js';
import type { RawRequest } from './adapter.js';
import { jsonTokens } from './canonical-json.js';
import { bodyText } from './json-body.js';
import { scanKeys } from './json-keys.js';
import type { Call } from './route.js';

const FORM = /^application\/x-www-form-urlencoded\s*(?:;\s*charset="?utf-8"?\s*)?$/i;
const JSON_TYPE = /^application\/(?:[\w.-]+\+)?json\b/i;
/** Express and PHP read this many fields, and silently drop the rest. */
const MAX_FORM_FIELDS = 1000;
const MAX_DIGITS = 100;

const foldedCase = memoized((key) => foldCase(withoutInvisible(key)));

/** Refuses keys that a parser could take for one, since it might then keep another value than a rule has read. */
export function unambiguousMap<Value>(entries: Iterable<[string, Value]>, where: string): Map<string, Value> {
  const [map, folded] = [new Map<string, Value>(), new Set<string>()];
  for (const [key, value] of entries) {
    if (key === '__proto__') throw badRequest(`${where} must not have the key __proto__.`);
    map.set(key, value);
    const before = folded.size;
    if (folded.add(foldedCase(key)).size === before)
      throw badRequest(`${where} has the key ${quoted(key)} twice, or in two letter cases. Give it once.`);
  }
  return map;
}

const significantDigits = (number: string): string => number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

/** A rule reads a double, and the agent may read every digit: 50.000000000000000001 is above 50 only for the agent. */
function exactNumber(token: string): number {
  const value = Number(token);
  if (String(value) === token && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  const digits = token.length > MAX_DIGITS ? undefined : significantDigits(token);
  const isHeld = [String(value), value.toPrecision(digits?.length || 1)].map(significantDigits).includes(digits ?? '-');
  if (isHeld && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw badRequest(
    `The number ${quoted(token, 40)} is too large or has too many digits to judge. Send it as a string.`,
  );
}

function textOf(token: string): string {
  return token.includes('\\') ? (JSON.parse(token) as string) : token.slice(1, -1);
}

/** The value under the keys `at` in valid JSON of bounded depth, with objects as Maps. */
function jsonValueAt(text: string, at: readonly string[]): unknown {
  const next = jsonTokens(text);

  function read(first: string): unknown {
    if (first === '{') {
      const entries: [string, unknown][] = [];
      for (let key = next(); key !== '}'; key = next()) entries.push([textOf(key), read(next())]);
      return unambiguousMap(entries, 'The body');
    }
    if (first.startsWith('"')) return textOf(first);
    if (first !== '[') return /^[-\d]/.test(first) ? exactNumber(first) : JSON.parse(first);
    const items: unknown[] = [];
    for (let token = next(); token !== ']'; token = next()) items.push(read(token));
    return items;
  }

  function skip(first: string): void {
    const change = (token: string): number => Number('{['.includes(token)) - Number('}]'.includes(token));
    for (let depth = change(first); depth > 0;) depth += change(next());
  }

  function find(first: string, [wanted, ...rest]: readonly string[]): unknown {
    if (wanted === undefined) return read(first);
    if (first !== '{') return undefined;
    for (let key = next(); key !== '}'; key = next()) {
      if (textOf(key) === wanted) return find(next(), rest);
      skip(next());
    }
    return undefined;
  }

  return find(next(), at);
}

function readForm(text: string): URLSearchParams {
  if (text.split(/[&;]/, MAX_FORM_FIELDS + 1).length > MAX_FORM_FIELDS)
    throw badRequest(`A form must not have more than ${MAX_FORM_FIELDS} fields.`);
  // URLSearchParams drops a first "?", which a server keeps as part of the key.
  return new URLSearchParams(`&${text}`);
}

function neitherJsonNorForm(): Refusal {
  return new Refusal('unsupported_body', 'Rules read this request, so its body must be JSON or a URL-encoded form.');
}

export interface Arguments {
  args: unknown;
  /** The body is JSON, so it must be forwarded with a JSON content type. */
  json?: boolean;
  /** Set if the body is a form. */
  form?: URLSearchParams;
}

/** What rules see as `args`. Throws a `Refusal` for a body that the agent could read differently. */
export function readArguments({ body, headers, maxJsonDepth }: RawRequest, call: Call): Arguments {
  if (body.length === 0) return { args: new Map() };
  if (!call.json && !isUtf8(body)) throw neitherJsonNorForm();
  const text = bodyText(body, headers);
  if (call.json) return { args: jsonValueAt(text, call.argumentsAt ?? []) ?? new Map(), json: true };
  const type = headerValue(headers, 'content-type') ?? '';
  // curl labels JSON as a form by default, and some servers read it as JSON all the same.
  if (FORM.test(type) && !/^\s*[{[]/.test(text)) {
    const form = readForm(text);
    return { args: unambiguousMap(form, 'The form'), form };
  }
  if (!isJson(text)) throw JSON_TYPE.test(type) ? badRequest('The body is not valid JSON.') : neitherJsonNorForm();
  scanKeys(text, maxJsonDepth, 0);
  return { args: jsonValueAt(text, []), json: true };
}
