import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Snapshot } from '../config/snapshot.js';
import * as value from '../config/values.js';
import type { Name } from '../core/names.js';
import { Refusal } from '../core/refusal.js';
import { DOCUMENT_KINDS } from '../proof/documents.js';
import { decodeIdentityHeader } from '../proof/identity-document.js';
import type { KeyHolder, PublicKey } from '../proof/keys.js';
import { FRESH_SECONDS } from '../proof/prove.js';
import { type ParsedDocument, parseDocument, period } from './documents/parse.js';

const MAX_HEADER_LENGTH = 4096;
const MAX_CACHED = 10_000;

const schema = z.object({
  ...period,
  kind: z.literal(DOCUMENT_KINDS.identity),
  subject: value.name,
  public_key: value.publicKey,
  issuer: value.name,
  sig: z.string(),
});

export interface VerifiedDocument {
  subject: KeyHolder;
  /** With the key that signed the document. */
  attester: KeyHolder;
  issuedAt: number;
  expiresAt: number;
}

function parse(header: string): ParsedDocument<z.output<typeof schema>> {
  const document = header.length <= MAX_HEADER_LENGTH ? decodeIdentityHeader(header) : undefined;
  if (!document) {
    const form = `one identity document, as JSON in base64url, of at most ${MAX_HEADER_LENGTH} characters`;
    throw new Refusal('bad_proof', `Cortex-Identity must be ${form}.`);
  }
  try {
    return parseDocument(document, schema);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal('bad_proof', `Cortex-Identity: ${error.reason}`) : error;
  }
}

function keysOf({ config }: Snapshot, attester: Name): PublicKey[] {
  const entry = config.attesters.get(attester);
  return entry?.names ? [entry.public_key, ...(entry.other_keys ?? [])] : [];
}

/** Verifies identity documents. It remembers signatures only: the dates and the attester's key are checked each time. */
export class IdentityDocuments {
  private readonly verified = new LRUCache<string, VerifiedDocument>({ max: MAX_CACHED });

  /**
   * Throws `bad_proof` with the cause if the document is malformed or out of date, which its sender can see anyway.
   * Returns nothing if no attester of identities signed it. The caller checks the attester's names, and revocations.
   */
  verify(snapshot: Snapshot, header: string): VerifiedDocument | undefined {
    const [known, now] = [this.verified.get(header), Date.now()];
    const isCurrent = known && now < known.expiresAt && known.issuedAt <= now + FRESH_SECONDS * 1000;
    if (isCurrent && keysOf(snapshot, known.attester.name).includes(known.attester.key)) return known;

    const parsed = parse(header);
    const { subject, public_key, issuer, sig } = parsed.fields;
    const key = keysOf(snapshot, issuer).find((candidate) => parsed.isSignedBy(sig, candidate));
    if (!key) return undefined;
    const { issuedAt, expiresAt } = parsed.common;
    const document = {
      subject: { name: subject, key: public_key },
      attester: { name: issuer, key },
      issuedAt,
      expiresAt,
    };
    this.verified.set(header, document);
    return document;
  }
}
