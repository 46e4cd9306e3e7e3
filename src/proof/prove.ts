import { sha256Hex } from '../core/hash.js';
import type { HeaderFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import { unixSeconds } from '../core/quantities.js';
import { Refusal } from '../core/refusal.js';
import { newSeed } from './ed25519.js';
import { type KeyHolder, type PublicKey, publicKeyOfSeed, type Signer, verifySignature } from './keys.js';
import { type ProofName, SCHEMES, type SchemeName } from './registry.js';
import { type Assertion, malformed, type Scheme, type SignedRequest } from './scheme-interface.js';

export { otherSignatures, withoutOtherSignatures } from './other-signatures.js';

export const FRESH_SECONDS = 120;

export const PROOF_HEADERS: ReadonlySet<string> = new Set(SCHEMES.flatMap((scheme) => scheme.headers));

/** Identifies a proof in the replay memory. It is stored, so its derivation must not change. */
export interface ReplayKey {
  /** A digest of the key and the signed bytes, so that re-encoding the signature or the name gives the same id. */
  id: Buffer;
  /** Unix seconds. It is among the signed bytes, so equal ids have equal times. */
  signedAt: number;
  actor: Name;
}

/** A signature that verified. It may still be a replay: the caller must spend `replayKey` before acting on it. */
export interface Proof {
  signer: Signer;
  /** The key that made the signature. */
  key: PublicKey;
  /** The key id as the request spelled it. */
  keyId: string;
  scheme: SchemeName;
  bound: boolean;
  nonce: string;
  replayKey: ReplayKey;
}

/** The signer that a key id resolves to. If `key` is set, the signature is verified with it instead of the signer's key. */
export type ResolvedKey = { signer: KeyHolder; key?: undefined } | { signer: Signer; key: PublicKey };

/** An identity document counts only if the request's `headers` are passed. */
export type KeyLookup = (keyId: string, headers?: HeaderFields) => Promise<ResolvedKey | undefined>;

export interface ProofRules {
  gateway: Name;
  schemes: readonly ProofName[];
}

export const REPLAY_KEY_BYTES = 16;

export function replayKeyOf(key: string, signedBytes: Buffer, signedAt: number, actor: Name): ReplayKey {
  const digest = sha256Hex(Buffer.concat([Buffer.from(key), signedBytes]));
  return { id: Buffer.from(digest.slice(0, 2 * REPLAY_KEY_BYTES), 'hex'), signedAt, actor };
}

function schemeOf({ headers }: SignedRequest, accepted: readonly ProofName[]): Scheme<SchemeName> | undefined {
  const isPresent = (name: string): boolean => headers.has(name);
  const [scheme, second] = SCHEMES.filter((candidate) => candidate.headers.some(isPresent));
  if (!scheme) return undefined;
  if (second) throw malformed(`Send one proof: this request has headers of both ${scheme.name} and ${second.name}.`);
  if (!scheme.headers.every(isPresent))
    throw malformed(`The ${scheme.name} proof lacks ${scheme.headers.filter((name) => !isPresent(name)).join(', ')}.`);
  if (!accepted.includes(scheme.name)) {
    const others = accepted.filter((name) => name !== 'bearer').join(' or ');
    throw malformed(`${others ? `Sign with ${others}` : 'Send a bearer token'}; ${scheme.name} is not accepted here.`);
  }
  return scheme;
}

function requireFresh({ signedAt, expiresAt }: Assertion, now: number): void {
  const seconds = unixSeconds(now);
  if (Math.abs(seconds - signedAt) > FRESH_SECONDS) {
    const reason = `The proof is dated ${signedAt}, more than ${FRESH_SECONDS} s from the gateway's ${seconds}.`;
    throw new Refusal('stale_proof', `${reason} Check the clock, and sign again.`);
  }
  if (expiresAt !== undefined && seconds > expiresAt)
    throw new Refusal('stale_proof', 'The proof has expired. Sign again.');
}

/** Verifies a request's proof. Returns undefined for a request without one, and throws a `Refusal` for a bad one. */
export async function prove(
  request: SignedRequest,
  rules: ProofRules,
  lookUp: KeyLookup,
  now: number,
): Promise<Proof | undefined> {
  const scheme = schemeOf(request, rules.schemes);
  if (!scheme) return undefined;
  const assertion = scheme.read(request, rules.gateway);
  requireFresh(assertion, now);
  return verify(scheme.name, assertion, await lookUp(assertion.keyId, request.headers));
}

let dummyKey: PublicKey | undefined;

function verify(scheme: SchemeName, assertion: Assertion, found: ResolvedKey | undefined): Proof {
  // An unknown name is verified against a dummy key, so that neither the response nor its timing reveals which names exist.
  const key = found ? (found.key ?? found.signer.key) : (dummyKey ??= publicKeyOfSeed(newSeed()));
  const verified = verifySignature(assertion.signature, assertion.signedBytes, key);
  if (!verified || !found || !assertion.matchesRequest) {
    throw new Refusal(
      'bad_proof',
      'The signature does not verify. Check the name and its key, the signed bytes, the body digest and the tag.',
    );
  }
  return {
    signer: found.signer,
    key,
    keyId: assertion.keyId,
    scheme,
    bound: assertion.bound,
    nonce: assertion.nonce,
    replayKey: replayKeyOf(key, assertion.signedBytes, assertion.signedAt, found.signer.name),
  };
}
