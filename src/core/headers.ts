/** A request's header fields by lower-case name. Repeats are kept apart, so that each reader can refuse them. */
export type HeaderFields = ReadonlyMap<string, readonly string[]>;

/** From alternating names and values, as in Node's `rawHeaders`. */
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

const NO_OPTIONS: ReadonlySet<string> = new Set();

/** The further fields that a `Connection` header names as being for this hop alone. */
export function connectionOptions(connection: string | undefined): ReadonlySet<string> {
  if (connection === undefined || connection === 'keep-alive') return NO_OPTIONS;
  return new Set(connection.split(',').map((option) => option.trim().toLowerCase()));
}
