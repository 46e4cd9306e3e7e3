import { hash, randomBytes } from 'node:crypto';
import type { BareItem } from 'structured-headers';
import { headerFields } from '../core/headers.js';
import { unixSeconds } from '../core/quantities.js';
import { requiredComponents, serializeInput, signatureBase } from './signature-base.js';

const LABEL = 'sig1';

export interface RequestToSign {
  method: string;
  /** Path and query, exactly as they will be sent. */
  target: string;
  body?: Uint8Array;
  /** The name of the gateway that will verify. Without it the signature is valid but unbound. */
  tag?: string;
  /** A challenge that the gateway issued, in place of a random nonce. */
  nonce?: string;
}

/** The RFC 9421 headers for one request. The gateway accepts them once, within two minutes. */
export function signRequest(
  keyId: string,
  sign: (message: Buffer) => Buffer,
  { method, target, body, tag, nonce }: RequestToSign,
): Record<string, string> {
  const digest = body?.length ? { 'content-digest': `sha-256=:${hash('sha256', body, 'base64')}:` } : undefined;
  const parameters = new Map<string, BareItem>([
    ['created', unixSeconds()],
    ['keyid', keyId],
    ['nonce', nonce ?? randomBytes(12).toString('base64url')],
  ]);
  if (tag !== undefined) parameters.set('tag', tag);
  const input = { covered: requiredComponents(target, body), parameters };
  const headers = headerFields(Object.entries(digest ?? {}).flat());
  const signature = sign(signatureBase({ method, target, origin: '', headers }, input));
  return {
    ...digest,
    'signature-input': `${LABEL}=${serializeInput(input)}`,
    signature: `${LABEL}=:${signature.toString('base64')}:`,
  };
}
