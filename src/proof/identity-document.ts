import { parseJson } from '../core/text.js';

export const IDENTITY_HEADER = 'cortex-identity';

/** An attester's word that a key belongs to a name. It is no secret: it proves nothing without that key. */
export interface IdentityDocument {
  kind: string;
  subject: string;
  public_key: string;
  issuer: string;
  /** Unix seconds. */
  issued_at: number;
  expires_at: number;
  sig: string;
}

/** The header that goes with every request that the document's key signs. Without a document there is none. */
export function identityHeaders(document: IdentityDocument | undefined): Record<string, string> {
  return document ? { [IDENTITY_HEADER]: Buffer.from(JSON.stringify(document)).toString('base64url') } : {};
}

/** Returns nothing unless the header is a JSON object in base64url. Its fields are unchecked. */
export function decodeIdentityHeader(header: string): Readonly<Record<string, unknown>> | undefined {
  const json = /^[\w-]+={0,2}$/.test(header) ? parseJson(Buffer.from(header, 'base64url').toString()) : undefined;
  return typeof json === 'object' && json !== null && !Array.isArray(json) ? { ...json } : undefined;
}
