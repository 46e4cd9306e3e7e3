import { memoized } from './memoized.js';

/** A request's header fields by lower-case name. Repeated fields stay separate, so that they can be refused. */
export type HeaderFields = ReadonlyMap<string, readonly string[]>;

/** Groups alternating names and values, as in Node's `rawHeaders`. */
export function headerFields(flat: readonly string[]): HeaderFields {
  const fields = new Map<string, string[]>();
  for (let index = 0; index < flat.length; index += 2) {
    const name = (flat[index] ?? '').toLowerCase();
    const value = flat[index + 1] ?? '';
    const earlier = fields.get(name);
    if (earlier) earlier.push(value);
    else fields.set(name, [value]);
  }
  return fields;
}

/** A field's lines as one value, the way HTTP combines them. */
export function headerValue(headers: HeaderFields, name: string): string | undefined {
  const lines = headers.get(name);
  return lines?.length === 1 ? lines[0] : lines?.join(', ');
}

/** Headers that apply to one connection only, and are never forwarded. */
export const HOP_BY_HOP: ReadonlySet<string> = new Set([
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
  'http2-settings',
]);

const optionsIn = memoized((value) => new Set(value.toLowerCase().match(/[^\s,]+/g)));

/** The header names that a `Connection` header lists, which makes them hop-by-hop too. */
export function connectionOptions(connection = ''): ReadonlySet<string> {
  return optionsIn(connection);
}
