import { hash } from 'node:crypto';
import type { Name } from '../core/names.js';
import { unixSeconds } from '../core/quantities.js';
import { Refusal } from '../core/refusal.js';
import { newSeed, publicKeyOfSeed } from './ed25519.js';
import { ainternet, jis } from './header-schemes.js';
import { type PublicKey, publicKeyOfBytes, type Signer, verifySignature } from './keys.js';
import { rfc9421 } from './rfc9421.js';
import { type Assertion, malformed, type Scheme, type SchemeName, type SignedRequest } from './scheme.js';

export const FRESH_SECONDS = 120;

const SCHEMES: readonly Scheme[] = [jis, ainternet, rfc9421];
export const PROOF_HEADERS: ReadonlySet<string> = new Set(SCHEMES.flatMap((scheme) => scheme.headers));

/** What the replay memory keeps of a proof. */
export interface ReplayKey {
  /** A digest of the key and the signed bytes, so that no other spelling of the signature or the name is new. */
  id: Buffer;
  /** Unix seconds. It is among the signed bytes, so equal ids have equal times. */
  signedAt: number;
  actor: Name;
}

/** A signature that verified. It may still be a replay: nothing may follow from it until its `replayKey` is spent. */
export interface Proof {
  signer: Signer;
  /** As the caller wrote it. */
  keyId: string;
  scheme: SchemeName;
  bound: boolean;
  nonce: string;
  replayKey: ReplayKey;
}

/** Who a key id stands for. `key` is the key that must have signed, where that is not the signer's own. */
interface KeyHolder {
  signer: Signer;
  key?: PublicKey;
}

export type KeyLookup = (keyId: string) => Promise<KeyHolder | undefined>;

export interface ProofRules {
  gateway: Name;
  schemes: readonly SchemeName[];
}

export const REPLAY_KEY_BYTES = 16;

export function replayKeyOf(key: string, signedBytes: Buffer, signedAt: number, actor: Name): ReplayKey {
  // By way of a string, the id comes out of Node's buffer pool, not an allocation of its own.
  const digest = hash('sha256', Buffer.concat([Buffer.from(key), signedBytes]), 'binary');
  const id = Buffer.from(digest.slice(0, REPLAY_KEY_BYTES), 'binary');
  return { id, signedAt, actor };
}

function schemeOf({ headers }: SignedRequest, accepted: readonly SchemeName[]): Scheme | undefined {
  const isPresent = (name: string): boolean => headers.has(name);
  let scheme: Scheme | undefined;
  for (const candidate of SCHEMES) {
    if (!candidate.headers.some(isPresent)) continue;
    if (scheme)
      throw malformed(`Send one proof: this request has headers of both ${scheme.name} and ${candidate.name}.`);
    scheme = candidate;
  }
  if (!scheme) return undefined;
  if (!scheme.headers.every(isPresent))
    throw malformed(`The ${scheme.name} proof lacks ${scheme.headers.filter((name) => !isPresent(name)).join(', ')}.`);
  if (!accepted.includes(scheme.name))
    throw malformed(`Sign with ${accepted.join(' or ')}; ${scheme.name} is not accepted here.`);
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

/** Verifies a request's proof. Gives nothing for a request without one, and throws a `Refusal` for a bad one. */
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
  return verify(scheme, assertion, await lookUp(assertion.keyId));
}

let decoy: PublicKey | undefined;

function verify(scheme: Scheme, assertion: Assertion, found: KeyHolder | undefined): Proof {
  // An unknown name costs a verification too, so that neither the answer nor its delay tells who exists.
  const key = found?.key ?? found?.signer.key ?? (decoy ??= publicKeyOfBytes(publicKeyOfSeed(newSeed())));
  const verified = verifySignature(assertion.signature, assertion.signedBytes, key);
  if (!verified || !found || !assertion.fitsRequest) {
    throw new Refusal(
      'bad_proof',
      'The signature does not verify. Check the name and its key, the signed bytes, the body digest and the tag.',
    );
  }
  return {
    signer: found.signer,
    keyId: assertion.keyId,
    scheme: scheme.name,
    bound: assertion.bound,
    nonce: assertion.nonce,
    replayKey: replayKeyOf(key, assertion.signedBytes, assertion.signedAt, found.signer.name),
  };
}
