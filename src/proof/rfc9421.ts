import { hash } from 'node:crypto';
import type { Parameters } from 'structured-headers';
import { connectionOptions, headerValue } from '../core/headers.js';
import { type CoveredComponents, leastCovering } from './covered-components.js';
import { SIGNATURE_BYTES } from './ed25519.js';
import { type Assertion, malformed, type Scheme, type SignedRequest } from './scheme.js';
import { signatureBase, splitTarget } from './signature-base.js';
import { chooseInput, isTaggedFor, usualInput } from './signature-input.js';
import { bytesOf, dictionaryIn } from './structured-fields.js';

function signatureUnder({ headers }: SignedRequest, label: string): Buffer | undefined {
  // The usual header is just what these bytes are written as, and comparing it costs less than parsing it.
  const header = headerValue(headers, 'signature') ?? '';
  const bytes = Buffer.from(header.slice(label.length + 2, -1), 'base64');
  return header === `${label}=:${bytes.toString('base64')}:`
    ? bytes
    : bytesOf(dictionaryIn('signature', header).get(label));
}

function requireCoverage({ target, body, headers }: SignedRequest, covered: CoveredComponents): void {
  const least = leastCovering({ query: splitTarget(target).query !== '', body: Boolean(body?.bytes.length) });
  if (covered !== least) {
    const inTargetUri = covered.has('@target-uri') ? ['@path', '@query'] : [];
    const missing = least.names.filter((name) => !covered.has(name) && !inTargetUri.includes(name));
    if (missing.length > 0) throw malformed(`The signature must also cover ${missing.join(', ')}.`);
  }
  // Whoever relays the request could otherwise have a signed header dropped, and leave the signature good.
  const thisHopOnly = connectionOptions(headerValue(headers, 'connection'));
  if (thisHopOnly.size > 0 && covered.names.some((name) => thisHopOnly.has(name)))
    throw malformed('The Connection header must not name a header that the signature covers.');
}

function digestsMatch({ headers }: SignedRequest, body: NonNullable<SignedRequest['body']>): boolean {
  // The usual header is just this, and comparing it costs less than parsing it.
  const header = headerValue(headers, 'content-digest') ?? '';
  if (header === `sha-256=:${Buffer.from(body.sha256, 'hex').toString('base64')}:`) return true;
  const digests = dictionaryIn('content-digest', header);
  const [sha256, sha512] = [digests.get('sha-256'), digests.get('sha-512')];
  if (!sha256 && !sha512) throw malformed('Content-Digest must hold a sha-256 or a sha-512 digest.');
  return (
    (!sha256 || bytesOf(sha256)?.toString('hex') === body.sha256) &&
    (!sha512 || bytesOf(sha512)?.toString('hex') === hash('sha512', body.bytes, 'hex'))
  );
}

function isSeconds(value: unknown): value is number {
  return Number.isInteger(value);
}

function readParameters(parameters: Parameters): Pick<Assertion, 'keyId' | 'nonce' | 'signedAt' | 'expiresAt'> {
  const keyId = parameters.get('keyid');
  const nonce = parameters.get('nonce');
  const signedAt = parameters.get('created');
  const expiresAt = parameters.get('expires');
  const algorithm = parameters.get('alg');
  if (typeof keyId !== 'string') throw malformed("The signature needs keyid: the actor's name, in quotes.");
  if (typeof nonce !== 'string' || nonce === '') throw malformed('The signature needs a nonce, in quotes.');
  if (!isSeconds(signedAt)) throw malformed('The signature needs created, in whole Unix seconds.');
  if (expiresAt !== undefined && !isSeconds(expiresAt)) throw malformed('expires must be whole Unix seconds.');
  if (algorithm !== undefined && algorithm !== 'ed25519') throw malformed('alg must be "ed25519", or left out.');
  return { keyId, nonce, signedAt, expiresAt };
}

/** HTTP Message Signatures: the one scheme that can tie a signature to this request and this gateway. */
export const rfc9421: Scheme = {
  name: 'rfc9421',
  headers: ['signature-input', 'signature'],
  read(request, gateway): Assertion {
    const header = headerValue(request.headers, 'signature-input') ?? '';
    const { label, covered, parameters } = usualInput(header) ?? chooseInput(header, gateway);
    const signature = signatureUnder(request, label);
    if (signature?.length !== SIGNATURE_BYTES) {
      throw malformed('The Signature header must hold 64 bytes under the label that Signature-Input uses.');
    }
    const { keyId, nonce, signedAt, expiresAt } = readParameters(parameters);
    requireCoverage(request, covered);
    const signedBytes = signatureBase(request, covered, parameters);
    const ourTag = isTaggedFor(gateway, parameters);
    const sameBody = !request.body || !covered.has('content-digest') || digestsMatch(request, request.body);
    return {
      keyId,
      nonce,
      signedAt,
      expiresAt,
      signedBytes,
      signature,
      fitsRequest: sameBody && (ourTag || !parameters.has('tag')),
      bound: ourTag && request.body !== undefined,
    };
  },
};
