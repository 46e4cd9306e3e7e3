import { sha256Hex } from '../core/hash.js';
import { canonicalJson, type Omissions } from './canonical-json.js';
import type { RouteRequest } from './route.js';

/** A digest that is equal for retries of one call. It is slow for a large body, so it is computed on first use. */
export function callDigest(
  { method, target, headers, body }: RouteRequest,
  omissions: Omissions,
  headerNames: readonly string[] = [],
): () => string {
  let digest: string | undefined;
  const compute = (): string => {
    const head = JSON.stringify([method, target.raw, headerNames.map((name) => headers.get(name))]);
    return sha256Hex(head + (body.length > 0 ? canonicalJson(new TextDecoder().decode(body), omissions) : ''));
  };
  return () => (digest ??= compute());
}
