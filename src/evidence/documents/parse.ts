import { z } from 'zod';
import { describeProblem, problemsOf } from '../../config/yaml-file.js';
import { isoTime, unixSeconds } from '../../core/quantities.js';
import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';
import { documentId, type SignedDocument, signedBytesOf } from '../../proof/documents.js';
import { decodeSignature, type PublicKey, verifySignature } from '../../proof/keys.js';
import { FRESH_SECONDS } from '../../proof/prove.js';

const MAX_DOCUMENT_BYTES = 16 * 1024;

const seconds = z.int('must be whole Unix seconds').min(0).max(1e11, 'must be whole Unix seconds, not milliseconds');
export const period = { issued_at: seconds, expires_at: seconds };

export function denied(why: string): Refusal {
  return new Refusal('denied', `The document is refused: ${why}.`);
}

export interface ParsedDocument<Fields> {
  fields: Fields;
  common: { id: string; issuedAt: number; expiresAt: number };
  isSignedBy(signature: string, key: PublicKey): boolean;
}

/** Checks what all signed documents have in common: their form, and that they are in force now. */
export function parseDocument<Schema extends z.ZodType<{ issued_at: number; expires_at: number }>>(
  document: SignedDocument,
  schema: Schema,
): ParsedDocument<z.output<Schema>> {
  // A key with "=" or the separator in it could give two documents the same signed bytes.
  const invalidKey = Object.keys(document).find((key) => !/^[a-z0-9_]+$/.test(key));
  if (invalidKey !== undefined) throw denied(`the key ${quoted(invalidKey)} has more than a-z, 0-9 and "_"`);
  const bytes = signedBytesOf(document);
  if (bytes.length > MAX_DOCUMENT_BYTES) throw denied(`it is larger than ${MAX_DOCUMENT_BYTES} bytes`);
  const parsed = schema.safeParse(document, { reportInput: true });
  if (!parsed.success) throw denied(problemsOf(parsed.error).slice(0, 3).map(describeProblem).join('; ').slice(0, 400));

  const { issued_at, expires_at } = parsed.data;
  if (expires_at <= unixSeconds()) throw denied(`it expired at ${isoTime(expires_at * 1000)}`);
  if (issued_at > unixSeconds() + FRESH_SECONDS) throw denied('issued_at is in the future');
  if (issued_at >= expires_at) throw denied('it expires before it is issued');
  return {
    fields: parsed.data,
    common: { id: documentId(document), issuedAt: issued_at * 1000, expiresAt: expires_at * 1000 },
    isSignedBy(written, key): boolean {
      const signature = decodeSignature(written);
      return signature !== undefined && verifySignature(signature, bytes, key);
    },
  };
}
