/** Splits a URL into the origin and path that undici's dispatchers take. */
export function splitUrl(url: string | URL): { origin: string; path: string } {
  const { origin, pathname, search } = new URL(url);
  return { origin, path: pathname + search };
}
