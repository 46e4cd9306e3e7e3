import { randomBytes } from 'node:crypto';
import { sha256Hex } from '../core/hash.js';
import { InputError } from '../core/input-error.js';
import { familyOf, requireName } from '../core/names.js';
import { unixSeconds } from '../core/quantities.js';
import { canonicalAction, MESSAGE_ACTIONS } from '../policy/intent.js';
import { DOCUMENT_KINDS, documentSignature } from '../proof/documents.js';
import { portableEd25519 } from '../proof/ed25519.js';
import type { IdentityDocument } from '../proof/identity-document.js';
import { type KeyPair, parsePublicKey } from './key-pairs.js';

const HOUR = 3600;
const DAY = 24 * HOUR;

export interface Lifetime {
  /** Seconds from now until the document expires. */
  ttl?: number;
}

interface DocumentHeader {
  kind: string;
  /** Unix seconds. */
  issued_at: number;
  expires_at: number;
  /** Distinguishes otherwise identical documents, since one that was spent or withdrawn cannot be posted again. */
  nonce?: string;
}

export interface RelationDocument extends DocumentHeader {
  from: string;
  to: string;
  intents: readonly string[];
  /** The initial signers' keys, for information only. The gateway takes every key from its directory. */
  signers: Record<string, string>;
  signatures: Record<string, string>;
}

export interface Attestation extends DocumentHeader {
  subject: string;
  issuer: string;
  lane?: number;
  audience?: string;
  body_sha256?: string;
  verdict?: 'pass';
  sig: string;
}

export interface Succession extends DocumentHeader {
  subject: string;
  old_key: string;
  new_key: string;
  signatures: { old: string; new: string };
}

function documentHeader(kind: string, ttl: number): DocumentHeader {
  if (!(ttl >= 1 && ttl <= 1e10)) throw new InputError('a document must last from a second to 300 years');
  const now = unixSeconds();
  return { kind, issued_at: now, expires_at: now + Math.ceil(ttl), nonce: randomBytes(12).toString('hex') };
}

function signatureBy({ seed }: KeyPair, document: object): string {
  return documentSignature({ ...document }, portableEd25519.signer(Buffer.from(seed)));
}

/** Returns the relation with one more signature. Review it first: the signer agrees to all of it. */
export function cosignRelation(document: RelationDocument, signer: KeyPair): RelationDocument {
  if (document.kind !== DOCUMENT_KINDS.relation) throw new InputError('only a relation can be co-signed');
  return { ...document, signatures: { ...document.signatures, [signer.name]: signatureBy(signer, document) } };
}

/** Earns C4 once an operator has signed it, and C5 once both ends have. By default it covers messages, for 30 days. */
export function signedRelation(
  {
    from,
    to,
    intents = MESSAGE_ACTIONS,
    ttl = 30 * DAY,
  }: { from: string; to: string; intents?: readonly string[] } & Lifetime,
  ...signers: KeyPair[]
): RelationDocument {
  const unsigned: RelationDocument = {
    ...documentHeader(DOCUMENT_KINDS.relation, ttl),
    from: requireName(from),
    to: requireName(to),
    intents: intents.map(canonicalAction),
    signers: Object.fromEntries(signers.map(({ name, key }) => [name, key])),
    signatures: {},
  };
  if (unsigned.from === unsigned.to) throw new InputError('a relation is between two different names');
  return signers.reduce((document, signer) => cosignRelation(document, signer), unsigned);
}

function signAttestation(fields: Omit<Attestation, 'issuer' | 'sig'>, attester: KeyPair): Attestation {
  const unsigned = { ...fields, subject: requireName(fields.subject), issuer: attester.name };
  return { ...unsigned, sig: signatureBy(attester, unsigned) };
}

/** Earns T = `lane`, by default for a day. Nothing is measured here: the attester vouches for it. */
export function laneAttestation(
  { subject, lane, ttl = DAY }: { subject: string; lane: number } & Lifetime,
  attester: KeyPair,
): Attestation {
  if (![1, 2, 3, 4, 5].includes(lane)) throw new InputError('a lane is a whole number from 1 to 5');
  return signAttestation({ ...documentHeader(DOCUMENT_KINDS.lane, ttl), subject, lane }, attester);
}

/** Earns one admission of exactly these bytes, by default within an hour. */
export function airlockAttestation(
  { subject, audience, body, ttl = HOUR }: { subject: string; audience: string; body: string | Uint8Array } & Lifetime,
  attester: KeyPair,
): Attestation {
  const fields = { subject, audience: requireName(audience), body_sha256: sha256Hex(Buffer.from(body)) };
  return signAttestation({ ...documentHeader(DOCUMENT_KINDS.airlock, ttl), ...fields, verdict: 'pass' }, attester);
}

/** Says that a key belongs to a name, by default for a day. It is not posted: the key's holder sends it with each request. */
export function identityDocument(
  { subject, publicKey, ttl = DAY }: { subject: string; publicKey: string | object } & Lifetime,
  attester: KeyPair,
): IdentityDocument {
  const name = requireName(subject);
  if (familyOf(name) !== 'aint') throw new InputError(`${name} needs its key in the config: it is no .aint name`);
  const { kind, issued_at, expires_at } = documentHeader(DOCUMENT_KINDS.identity, ttl);
  const public_key = parsePublicKey(publicKey);
  const unsigned = { kind, subject: name, public_key, issuer: attester.name, issued_at, expires_at };
  return { ...unsigned, sig: signatureBy(attester, unsigned) };
}

/** Moves a claimed name to a new key, once an operator submits it. By default it expires after a day. */
export function successionProof(oldPair: KeyPair, newPair: KeyPair, { ttl = DAY }: Lifetime = {}): Succession {
  if (oldPair.name !== newPair.name)
    throw new InputError(`the new key is for ${newPair.name}, not for ${oldPair.name}`);
  if (oldPair.key === newPair.key) throw new InputError('the new key is the old one');
  const unsigned = {
    ...documentHeader(DOCUMENT_KINDS.succession, ttl),
    subject: oldPair.name,
    old_key: oldPair.key,
    new_key: newPair.key,
  };
  return { ...unsigned, signatures: { old: signatureBy(oldPair, unsigned), new: signatureBy(newPair, unsigned) } };
}
