import type { HeaderFields } from '../core/headers.js';
import { Refusal } from '../core/refusal.js';
import { parseJson } from '../core/text.js';

const BEARER = /^bearer +(\S+)$/i;

/** The tokens in a request's `Authorization` headers. */
export function bearerTokens(headers: HeaderFields): string[] {
  return headers.get('authorization')?.flatMap((value) => BEARER.exec(value)?.[1] ?? []) ?? [];
}

/** The issuer that a JWT names, unverified. It only chooses whose keys to verify the token with. */
export function claimedIssuer(token: string): unknown {
  const claims = parseJson(Buffer.from(token.split('.', 2)[1] ?? '', 'base64url').toString());
  return (claims as { iss?: unknown } | null | undefined)?.iss;
}

/** The same for a wrong signature and a revoked name. */
export function unverifiedToken(): Refusal {
  return new Refusal('bad_proof', "The bearer token does not verify. Check its signature, and its issuer's keys.");
}
