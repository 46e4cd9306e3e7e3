import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import type { IssuerConfig } from '../../config/identity-schema.js';
import type { Name } from '../../core/names.js';
import { Refusal } from '../../core/refusal.js';
import { nameFromClaims } from '../../proof/name-template.js';
import { FRESH_SECONDS } from '../../proof/prove.js';

/** With a symmetric algorithm, whoever can verify a token can make one. */
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((kind) => [256, 384, 512].map((bits) => `${kind}${bits}`)),
  'EdDSA',
  'Ed25519',
];

export interface KeySet {
  text: string;
  getKey: JWTVerifyGetKey;
}

export interface TokenClaims {
  name: Name;
  notBefore: number;
  expiresAt: number;
}

/** Throws if the text is no JSON Web Key Set. */
export function keySetOf(text: string): KeySet {
  return { text, getKey: createLocalJWKSet(JSON.parse(text) as JSONWebKeySet) };
}

function refused(why: string): Refusal {
  return new Refusal('bad_proof', `The bearer token is refused: ${why}.`);
}

const expired = (): Refusal => new Refusal('stale_proof', 'The bearer token has expired. Get a new one.');

/** Returns nothing if no key verifies the signature. A token without a key id can match several keys. */
async function verifiedPayload(
  token: string,
  getKey: JWTVerifyGetKey,
  entry: IssuerConfig,
): Promise<JWTPayload | undefined> {
  const { issuer, audience } = entry;
  const clock = { currentDate: new Date(Date.now()), clockTolerance: FRESH_SECONDS };
  try {
    return (
      await jwtVerify(token, getKey, { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ['exp'], ...clock })
    ).payload;
  } catch (error) {
    if (error instanceof errors.JWKSMultipleMatchingKeys) {
      for await (const key of error) {
        const payload = await verifiedPayload(token, () => key, entry);
        if (payload) return payload;
      }
      return undefined;
    }
    if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed)
      return undefined;
    if (error instanceof errors.JWTExpired) throw expired();
    if (error instanceof errors.JWTClaimValidationFailed)
      throw refused(`its ${error.claim} claim is missing, or not accepted here`);
    throw refused('it must be a JWT, signed with an elliptic-curve key or an RSA key of 2048 bits or more');
  }
}

/** Returns nothing if no key of the set signed the token. Throws a `Refusal` for any other fault. */
export async function verifyToken(token: string, keys: KeySet, entry: IssuerConfig): Promise<TokenClaims | undefined> {
  const payload = await verifiedPayload(token, keys.getKey, entry);
  if (!payload) return undefined;
  const { nbf = 0, exp = 0, cnf, email_verified: emailVerified = true } = payload;
  // The tolerance is for a token from an issuer whose clock is ahead. It does not lengthen a token's life.
  if (Date.now() >= exp * 1000) throw expired();
  if (cnf !== undefined) throw refused('its cnf claim ties it to a key, so it is no bearer token');
  if (entry.name.claims.includes('email') && emailVerified !== true && emailVerified !== 'true')
    throw refused('its issuer has not verified its email');
  const name = nameFromClaims(entry.name, payload);
  if (!name) throw refused(`its ${entry.name.claims.join(' and ')} must be text that is not empty`);
  return { name, notBefore: (nbf - FRESH_SECONDS) * 1000, expiresAt: exp * 1000 };
}
