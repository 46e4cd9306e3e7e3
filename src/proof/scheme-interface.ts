import type { HeaderFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';

/** The parts of a request that a signature can cover. */
export interface SignedRequest {
  method: string;
  /** Path and query, exactly as sent. */
  target: string;
  /** The scheme and authority by which the caller reached the gateway, such as `https://agent.example`. */
  origin: string;
  headers: HeaderFields;
  /** Absent on a streamed route, whose body the gateway never reads. */
  body: { bytes: Buffer; sha256: string } | undefined;
  hasBody: boolean;
}

/** What a request's headers assert. Nothing in it is verified yet. */
export interface Assertion {
  keyId: string;
  /** Unix seconds. */
  signedAt: number;
  expiresAt?: number;
  nonce: string;
  signedBytes: Buffer;
  signature: Buffer;
  /** False where the signature, even if valid, is for another body or another gateway. */
  matchesRequest: boolean;
  /** The signature is valid only for this request at this gateway. */
  bound: boolean;
}

export interface Scheme<SchemeName extends string> {
  /** Used under `proofs` in the config, and stored in receipts. */
  name: SchemeName;
  /** A request uses the scheme if it has any of these, and must then have all. */
  headers: readonly string[];
  /** Whether the scheme can produce a bound proof. */
  canBind: boolean;
  /** Throws a `malformed_proof` refusal for headers that cannot be read. The caller verifies the signature. */
  read(request: SignedRequest, gateway: Name): Assertion;
}

export function malformed(reason: string): Refusal {
  return new Refusal('malformed_proof', reason);
}
