import { isUtf8 } from 'node:buffer';
import { type HeaderFields, headerValue } from '../core/headers.js';
import { badRequest, Refusal } from '../core/refusal.js';
import { type KeyListing, scanKeys } from './json-keys.js';
import { foldKey, requireOneSpelling } from './key-spelling.js';

/** No decision reads a key that lies deeper than this. */
const LISTED_DEPTH = 4;
const BYTE_ORDER_MARK = 0xfeff;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A JSON object that refuses to return a field which two parsers could read differently. */
export class JsonObject {
  /** The keys as written, by their folded form. */
  private readonly spellings = new Map<string, string[]>();

  constructor(
    readonly value: Record<string, unknown>,
    private readonly listing: KeyListing,
  ) {
    // An agent that copies this object with `Object.assign` would inherit fields that were never checked.
    if (Object.hasOwn(value, '__proto__')) throw badRequest('The body must not have the key __proto__.');
    for (const key of listing.keys) {
      const folded = foldKey(key);
      const earlier = this.spellings.get(folded);
      if (earlier) earlier.push(key);
      else this.spellings.set(folded, [key]);
    }
  }

  get hasRepeatedKey(): boolean {
    return this.listing.keys.length > Object.keys(this.value).length;
  }

  /** `aliases` are other accepted spellings that fold to the same key, such as a snake_case form. */
  field(name: string, ...aliases: string[]): unknown {
    const spelling = this.spellingOf(name, aliases);
    return spelling === undefined ? undefined : this.value[spelling];
  }

  /** A field that must be text, if it is there. Null counts as absent. */
  text(name: string, ...aliases: string[]): string | undefined {
    const value = this.field(name, ...aliases) ?? undefined;
    if (value === undefined || typeof value === 'string') return value;
    throw badRequest(`${name} must be a string.`);
  }

  /** A field that must be an object, if it is there. Null counts as absent. */
  object(name: string, ...aliases: string[]): JsonObject | undefined {
    const spelling = this.spellingOf(name, aliases);
    if (spelling === undefined || this.value[spelling] === null) return undefined;
    const [value, listing] = [this.value[spelling], this.listing.children.get(spelling)];
    if (isPlainObject(value) && listing) return new JsonObject(value, listing);
    throw badRequest(`${name} must be a JSON object.`);
  }

  private spellingOf(name: string, aliases: string[]): string | undefined {
    const present = this.spellings.get(foldKey(name));
    if (!present) return undefined;
    const spelling = requireOneSpelling(present, [name, ...aliases], 'The body');
    // On Node.js 24, JSON.parse can give an escaped key another name, and the field would seem to be absent.
    if (spelling !== undefined && !Object.hasOwn(this.value, spelling))
      throw badRequest(`Write the key ${spelling} without escapes.`);
    return spelling;
  }
}

export function bodyText(bytes: Buffer, headers: HeaderFields): string {
  const encoding = headerValue(headers, 'content-encoding')?.toLowerCase() ?? 'identity';
  if (encoding !== 'identity') throw new Refusal('unsupported_body', 'Send the body without compression.');
  // UTF-16 without a byte order mark is valid UTF-8, but has a zero among its first two bytes.
  if (!isUtf8(bytes) || bytes[0] === 0 || bytes[1] === 0)
    throw new Refusal('unsupported_body', 'Send the body as UTF-8, without compression.');
  const text = bytes.toString();
  return text.charCodeAt(0) === BYTE_ORDER_MARK ? text.slice(1) : text;
}

function notJson(text: string, cause: unknown): Refusal {
  const hint =
    text === '' ? 'It is empty' : 'Look for a comment, a comma before a closing bracket, or text around the object';
  return new Refusal('bad_request', `The body is not valid JSON. ${hint}.`, { cause });
}

/** Reads a body as one JSON object, whatever its `Content-Type` says. */
export function readJsonObject(bytes: Buffer, headers: HeaderFields, maxDepth: number): JsonObject {
  const text = bodyText(bytes, headers);
  let listing: KeyListing;
  let value: unknown;
  try {
    listing = scanKeys(text, maxDepth, LISTED_DEPTH);
    value = JSON.parse(text);
  } catch (error) {
    throw error instanceof Refusal ? error : notJson(text, error);
  }
  if (!isPlainObject(value)) throw badRequest('The body must be one JSON object.');
  return new JsonObject(value, listing);
}
