import { isIP } from 'node:net';
import { z } from 'zod';
import { InputError } from '../core/input-error.js';
import { requireName } from '../core/names.js';
import { parseFloor } from '../core/posture.js';
import { parseBytes, parseDuration, parseInstant, parseRate } from '../core/quantities.js';
import { quoted } from '../core/text.js';
import { canonicalAction } from '../policy/intent.js';
import { parsePublicKey } from '../proof/keys.js';

/** Turns a parser that throws `InputError` into a zod transform. */
export function parsedBy<In, Out>(parse: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return parse(input);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.addIssue({ code: 'custom', message: error.message });
      return z.NEVER;
    }
  };
}

const trimAndLowerCase = (value: unknown): unknown => (typeof value === 'string' ? value.trim().toLowerCase() : value);

/** One of the given words, in any letter case. */
export function oneOf<const Words extends readonly [string, ...string[]]>(words: Words): z.ZodType<Words[number]> {
  return z.preprocess(trimAndLowerCase, z.enum(words));
}

const BOOLEAN_WORDS = new Map<unknown, boolean>(
  Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }),
);
export const flag = z.preprocess((value) => BOOLEAN_WORDS.get(trimAndLowerCase(value)) ?? value, z.boolean());

const digitsAsNumber = (value: unknown): unknown =>
  typeof value === 'string' && /^\s*\d+(?:_\d{3})*\s*$/.test(value) ? Number(value.replaceAll('_', '')) : value;
export const count = z.preprocess(digitsAsNumber, z.int().min(0));
export const score = z.preprocess(digitsAsNumber, z.number().min(0).max(100));

const quantity = (what: string): z.ZodType<string | number> => z.union([z.number(), z.string()], `must be ${what}`);

/** Timers overflow a little beyond 24 days. */
const MAX_TIMER_SECONDS = 24 * 86_400;
export const duration = quantity('a duration')
  .transform(parsedBy(parseDuration))
  .pipe(z.number().positive().max(1e10, 'is too long'));
export const timeout = duration.pipe(z.number().max(MAX_TIMER_SECONDS, 'must be at most 24d'));
/** As in a rate, a unit alone is one of that unit: `per: day`. */
export const period = z
  .preprocess((value) => (typeof value === 'string' ? value.replace(/^\s*(?=[a-z])/i, '1') : value), duration)
  .pipe(z.number().min(1, 'must be at least 1s'));
export const amount = z.preprocess(
  (value) =>
    typeof value === 'string' && /^\s*-?\d+(?:\.\d+)?\s*$/.test(value) ? Number(value) : digitsAsNumber(value),
  z.number('must be a number, without a unit or a comma').pipe(z.number().min(0).max(Number.MAX_SAFE_INTEGER)),
);
export const bytes = quantity('a size').transform(parsedBy(parseBytes)).pipe(z.number().positive());
export const instant = quantity('a date').transform(parsedBy(parseInstant));
export const rate = z.string().transform(parsedBy(parseRate));
export const name = z.string().transform(parsedBy(requireName));
export const text = z.string().trim().min(1, 'must not be empty');
export const publicKey = z
  .union([z.string(), z.looseObject({})], 'must be a public key')
  .transform(parsedBy(parsePublicKey));

export const floor = z
  .string({ error: 'put the posture in quotes, as in "#24358": without them, YAML reads # as the start of a comment' })
  .transform(parsedBy(parseFloor));

const WORD = /^[a-z0-9][a-z0-9_.:-]{0,63}$/;
const WORD_HINT = 'must be up to 64 letters, digits and "_.:-"';
export const word = z.string().trim().toLowerCase().regex(WORD, WORD_HINT);
export const className = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[a-z0-9_]{1,64}$/, 'must be up to 64 letters, digits and "_"');
export const action = z.string().transform(canonicalAction).pipe(z.string().regex(WORD, WORD_HINT));
export const actionOrAll = z.union([z.literal('*'), action], 'must be an action or "*"');
export const scope = z
  .string()
  .trim()
  .regex(/^[!-~]{1,64}$/, 'must be up to 64 visible ASCII characters');

export interface Address {
  host: string;
  port: number;
}

export function parseAddress(value: string | number): Address {
  const [, bracketed, plain, port] =
    /^(?:(?:\[([\da-f.]*:[\w:.%-]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(String(value).trim()) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new InputError(`${quoted(String(value))} is not an address: write host:port, as in 127.0.0.1:8080`);
  }
  return { host: (bracketed ?? plain) || '127.0.0.1', port: Number(port) };
}

export function formatAddress({ host, port }: Address): string {
  return `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
}

export const address = quantity('host:port').transform(parsedBy(parseAddress));

/** The error never repeats the URL, which may hold a secret. */
function parseHttpUrl(input: string): URL {
  const url = URL.parse(input.trim());
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InputError('must be a URL that starts with http:// or https://');
  if (url.username || url.password) throw new InputError('must not hold a user name or password');
  return url;
}

export const httpUrl = z.string().transform(parsedBy((input) => parseHttpUrl(input).href));

/** A URL to which paths are appended. It never ends in a slash. */
export const baseUrl = z.string().transform(
  parsedBy((input) => {
    const url = parseHttpUrl(input);
    if (url.search || url.hash) throw new InputError('must not have a query or a fragment');
    return url.origin + url.pathname.replace(/\/+$/, '');
  }),
);

export const subnet = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], 'must be an IP address or a CIDR range');

/** A list. A single string is accepted as a list of one. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item));
}

/** A mapping with normalised keys. Two keys that normalise to the same one are an error. */
export function mapOf<Key extends string, Value extends z.ZodType>(
  key: z.ZodType<Key>,
  value: Value,
): z.ZodType<Map<Key, z.output<Value>>> {
  return z
    .record(z.string(), value)
    .nullish()
    .transform((record, context) => {
      const map = new Map<Key, z.output<Value>>();
      for (const [written, entry] of Object.entries(record ?? {})) {
        const parsed = key.safeParse(written);
        if (parsed.success && !map.has(parsed.data)) {
          map.set(parsed.data, entry);
          continue;
        }
        const message = parsed.success ? `is a second entry for ${parsed.data}` : parsed.error.issues[0]?.message;
        context.addIssue({ code: 'custom', path: [written], message });
      }
      return map;
    });
}

/** A block of settings that may be left out or left empty. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.strictObject(shape)).prefault({} as never);
}
