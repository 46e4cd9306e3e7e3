import { sha256Hex } from '../core/hash.js';

export const DOCUMENT_KINDS = {
  relation: 'org.ainternet.redstone.relation.v1',
  lane: 'cortexgate.lane.v1',
  airlock: 'cortexgate.airlock.v1',
  identity: 'cortexgate.identity.v1',
  succession: 'cortexgate.succession.v1',
} as const;

/** A JSON object with a `kind`, signed over all of its fields but the signature's own. */
export type SignedDocument = Readonly<Record<string, unknown>>;

const FIELD_SEPARATOR = '\x1f';

/** Sorts by code point, as Python does. JavaScript's own order differs beyond the Basic Multilingual Plane. */
function sortedEntries(object: object): [string, unknown][] {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined);
  return entries
    .map((entry) => ({ entry, bytes: Buffer.from(entry[0]) }))
    .sort((one, other) => one.bytes.compare(other.bytes))
    .map(({ entry }) => entry);
}

function compactJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(compactJson).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${sortedEntries(value)
    .map(([key, member]) => `${JSON.stringify(key)}:${compactJson(member)}`)
    .join(',')}}`;
}

/** Attestations have one signer and a `sig`; relations and successions have several, under `signatures`. */
function signatureFieldOf({ kind }: SignedDocument): string {
  const { lane, airlock, identity } = DOCUMENT_KINDS;
  return kind === lane || kind === airlock || kind === identity ? 'sig' : 'signatures';
}

/** AInternet's encoding: `key=<compact JSON>` for each top-level key, sorted, joined by the byte 0x1F. */
export function signedBytesOf(document: SignedDocument): Buffer {
  const signed = sortedEntries(document).filter(([key]) => key !== signatureFieldOf(document));
  return Buffer.from(signed.map(([key, value]) => `${key}=${compactJson(value)}`).join(FIELD_SEPARATOR));
}

/** The id does not depend on the document's spacing, key order or signatures. */
export function documentId(document: SignedDocument): string {
  return sha256Hex(signedBytesOf(document));
}

/** A signature for `sig`, or for an entry of `signatures`. */
export function documentSignature(document: SignedDocument, sign: (message: Buffer) => Buffer): string {
  return `ed25519:${sign(signedBytesOf(document)).toString('hex')}`;
}
