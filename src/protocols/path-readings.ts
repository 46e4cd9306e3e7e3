/** What servers and proxies do to `%2F` and `;` before they route. Each may do any of these, in any order. */
const REWRITES: readonly ((path: string) => string)[] = [
  (path) => path.replace(/%2f/gi, '/'),
  (path) => path.replace(/%3b/gi, ';'),
  // Java's servers drop each segment's parameters, and Python's urlparse the last segment's.
  withoutParameters,
  (path) =>
    path.replace(/[^/]+/g, (part, at: number) => (at + part.length < path.length ? part : beforeSemicolon(part))),
  // Some routers take the first ";" for the start of the query.
  beforeSemicolon,
  (path) => path.replace(/\/+/g, '/'),
];

export function withoutParameters(path: string): string {
  return path.replace(/;[^/]*/g, '');
}

export function beforeSemicolon(text: string): string {
  return text.replace(/;.*/s, '');
}

/** The decoded segments of each path that a server could make of this one, which `parseTarget` has accepted. */
export function readingsOf(path: string): string[][] {
  const paths = new Set([path]);
  // A set's iterator also visits what is added on the way.
  for (const known of paths) for (const rewrite of REWRITES) paths.add(rewrite(known));
  return [...paths].map((reading) => reading.replace(/\/$/, '').split('/').slice(1).map(decodeURIComponent));
}
