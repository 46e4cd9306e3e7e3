import { hash } from 'node:crypto';
import { type Dictionary, type InnerList, isInnerList, type Item, parseDictionary } from 'structured-headers';
import { connectionOptions, headerValue } from '../core/headers.js';
import { type Name, parseName } from '../core/names.js';
import { SIGNATURE_BYTES } from './ed25519.js';
import { type Assertion, malformed, type Scheme, type SignedRequest } from './scheme.js';
import { signatureBase, splitTarget } from './signature-base.js';

function dictionary({ headers }: SignedRequest, name: string): Dictionary {
  try {
    return parseDictionary(headerValue(headers, name) ?? '');
  } catch {
    throw malformed(`The ${name} header is not a structured dictionary (RFC 8941).`);
  }
}

function bytesOf(member: Item | InnerList | undefined): Buffer | undefined {
  return member?.[0] instanceof ArrayBuffer ? Buffer.from(member[0]) : undefined;
}

function signatureUnder(request: SignedRequest, label: string): Buffer | undefined {
  // The usual header is just what these bytes are written as, and comparing it costs less than parsing it.
  const header = headerValue(request.headers, 'signature') ?? '';
  const bytes = Buffer.from(header.slice(label.length + 2, -1), 'base64');
  return header === `${label}=:${bytes.toString('base64')}:`
    ? bytes
    : bytesOf(dictionary(request, 'signature').get(label));
}

function isTaggedFor(gateway: Name, [, parameters]: Item | InnerList): boolean {
  const tag = parameters.get('tag');
  return typeof tag === 'string' && (tag === gateway || parseName(tag) === gateway);
}

/** Of several signatures, the one with our tag; failing that, the one with none. Only one is ever verified. */
function chooseSignature(inputs: Dictionary, gateway: Name): [label: string, input: InnerList] {
  const all = [...inputs];
  const ours = all.length === 1 ? all : all.filter(([, input]) => isTaggedFor(gateway, input));
  const candidates = ours.length > 0 ? ours : all.filter(([, [, parameters]]) => !parameters.has('tag'));
  if (candidates.length > 1)
    throw malformed("Of several signatures, exactly one must have this gateway's name as its tag.");
  const [label, input] = candidates[0] ?? all[0] ?? [];
  if (label === undefined || !input || !isInnerList(input))
    throw malformed('Signature-Input must list the covered components.');
  return [label, input];
}

function requireCoverage(request: SignedRequest, covered: ReadonlySet<unknown>): void {
  const required = ['@method'];
  if (!covered.has('@target-uri')) {
    required.push('@path');
    if (splitTarget(request.target).query) required.push('@query');
  }
  if (request.body?.bytes.length) required.push('content-digest');
  const missing = required.filter((name) => !covered.has(name));
  if (missing.length > 0) throw malformed(`The signature must also cover ${missing.join(', ')}.`);
  // Whoever relays the request could otherwise have a signed header dropped, and leave the signature good.
  for (const name of connectionOptions(headerValue(request.headers, 'connection')))
    if (covered.has(name)) throw malformed('The Connection header must not name a header that the signature covers.');
}

function digestsMatch(request: SignedRequest, body: NonNullable<SignedRequest['body']>): boolean {
  // The usual header is just this, and comparing it costs less than parsing it.
  const usual = `sha-256=:${Buffer.from(body.sha256, 'hex').toString('base64')}:`;
  if (headerValue(request.headers, 'content-digest') === usual) return true;
  const digests = dictionary(request, 'content-digest');
  const [sha256, sha512] = [digests.get('sha-256'), digests.get('sha-512')];
  if (!sha256 && !sha512) throw malformed('Content-Digest must hold a sha-256 or a sha-512 digest.');
  return (
    (!sha256 || bytesOf(sha256)?.toString('hex') === body.sha256) &&
    (!sha512 || bytesOf(sha512)?.toString('hex') === hash('sha512', body.bytes, 'hex'))
  );
}

function readParameters([, parameters]: InnerList): Pick<Assertion, 'keyId' | 'nonce' | 'signedAt' | 'expiresAt'> {
  const keyId = parameters.get('keyid');
  const nonce = parameters.get('nonce');
  const signedAt = parameters.get('created');
  const expiresAt = parameters.get('expires');
  const algorithm = parameters.get('alg');
  if (typeof keyId !== 'string') throw malformed("The signature needs keyid: the actor's name, in quotes.");
  if (typeof nonce !== 'string' || nonce === '') throw malformed('The signature needs a nonce, in quotes.');
  const isSeconds = (value: unknown): value is number => Number.isInteger(value);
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
    const [label, input] = chooseSignature(dictionary(request, 'signature-input'), gateway);
    const signature = signatureUnder(request, label);
    if (signature?.length !== SIGNATURE_BYTES) {
      throw malformed('The Signature header must hold 64 bytes under the label that Signature-Input uses.');
    }
    const { keyId, nonce, signedAt, expiresAt } = readParameters(input);
    const covered = new Set(input[0].map(([name]) => name));
    requireCoverage(request, covered);
    const signedBytes = signatureBase(request, input);
    const ourTag = isTaggedFor(gateway, input);
    const sameBody = !request.body || !covered.has('content-digest') || digestsMatch(request, request.body);
    return {
      keyId,
      nonce,
      signedAt,
      expiresAt,
      signedBytes,
      signature,
      fitsRequest: sameBody && (ourTag || !input[1].has('tag')),
      bound: ourTag && request.body !== undefined,
    };
  },
};
