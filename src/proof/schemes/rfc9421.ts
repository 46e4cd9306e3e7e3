import { hash } from 'node:crypto';
import {
  type Dictionary,
  type InnerList,
  isInnerList,
  type Item,
  type Parameters,
  parseDictionary,
} from 'structured-headers';
import { connectionOptions, headerValue } from '../../core/headers.js';
import { type Name, parseName } from '../../core/names.js';
import { SIGNATURE_BYTES } from '../ed25519.js';
import { type Assertion, malformed, type Scheme, type SignedRequest } from '../scheme-interface.js';
import { requiredComponents, signatureBase, type SignatureInput } from '../signature-base.js';

function dictionaryHeader({ headers }: SignedRequest, name: string): Dictionary {
  try {
    return parseDictionary(headerValue(headers, name) ?? '');
  } catch {
    throw malformed(`The ${name} header is not a structured dictionary (RFC 8941).`);
  }
}

function bytesOf(member: Item | InnerList | undefined): Buffer | undefined {
  return member?.[0] instanceof ArrayBuffer ? Buffer.from(member[0]) : undefined;
}

const LONE_SIGNATURE = /^([a-z][a-z0-9_-]*)=:([A-Za-z0-9+/]{86}==):$/;

function signatureUnder(label: string, request: SignedRequest): Buffer | undefined {
  // Nearly every request has one signature, written in this way, which needs no parsing.
  const [, only, encoded] = LONE_SIGNATURE.exec(headerValue(request.headers, 'signature') ?? '') ?? [];
  if (only === label && encoded) return Buffer.from(encoded, 'base64');
  return bytesOf(dictionaryHeader(request, 'signature').get(label));
}

export function isTaggedFor(gateway: Name, parameters: Parameters): boolean {
  const tag = parameters.get('tag');
  return typeof tag === 'string' && parseName(tag) === gateway;
}

function componentNames(items: readonly Item[]): string[] {
  const names = items.map(([name, parameters]) => {
    if (typeof name === 'string' && parameters.size === 0) return name;
    throw malformed('Covered components must be plain quoted names; component parameters are not supported.');
  });
  if (new Set(names).size < names.length) throw malformed('The signature covers a component twice.');
  return names;
}

/** Of several signatures, picks the one tagged for this gateway, or else the untagged one. Only that one is verified. */
function chooseInput(request: SignedRequest, gateway: Name): SignatureInput & { label: string } {
  const all = [...dictionaryHeader(request, 'signature-input')];
  const ours = all.length === 1 ? all : all.filter(([, [, parameters]]) => isTaggedFor(gateway, parameters));
  const candidates = ours.length > 0 ? ours : all.filter(([, [, parameters]]) => !parameters.has('tag'));
  if (candidates.length > 1)
    throw malformed("Of several signatures, exactly one must have this gateway's name as its tag.");
  const [label, input] = candidates[0] ?? all[0] ?? [];
  if (label === undefined || !input || !isInnerList(input))
    throw malformed('Signature-Input must list the covered components.');
  return { label, covered: componentNames(input[0]), parameters: input[1] };
}

function requireCoverage({ target, body, headers }: SignedRequest, covered: readonly string[]): void {
  const implied = covered.includes('@target-uri') ? ['@path', '@query'] : [];
  const missing = requiredComponents(target, body?.bytes).filter(
    (name) => !covered.includes(name) && !implied.includes(name),
  );
  if (missing.length > 0) throw malformed(`The signature must also cover ${missing.join(', ')}.`);
  // Hop-by-hop headers are not forwarded, so a relay could otherwise remove a signed header and keep the signature valid.
  const hopByHop = connectionOptions(headerValue(headers, 'connection'));
  if (covered.some((name) => hopByHop.has(name)))
    throw malformed('The Connection header must not name a header that the signature covers.');
}

function digestsMatch(request: SignedRequest, body: NonNullable<SignedRequest['body']>): boolean {
  // Nearly every client writes exactly this, which needs no parsing.
  const usual = `sha-256=:${Buffer.from(body.sha256, 'hex').toString('base64')}:`;
  if (headerValue(request.headers, 'content-digest') === usual) return true;
  const digests = dictionaryHeader(request, 'content-digest');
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

/** HTTP Message Signatures: signs the method, the target, the body and, with a tag, the name of the gateway. */
export const rfc9421: Scheme<'rfc9421'> = {
  name: 'rfc9421',
  headers: ['signature-input', 'signature'],
  canBind: true,
  read(request, gateway): Assertion {
    const { label, covered, parameters } = chooseInput(request, gateway);
    const signature = signatureUnder(label, request);
    if (signature?.length !== SIGNATURE_BYTES) {
      throw malformed('The Signature header must hold 64 bytes under the label that Signature-Input uses.');
    }
    const { keyId, nonce, signedAt, expiresAt } = readParameters(parameters);
    requireCoverage(request, covered);
    const signedBytes = signatureBase(request, { covered, parameters });
    const ourTag = isTaggedFor(gateway, parameters);
    const sameBody = !request.body || !covered.includes('content-digest') || digestsMatch(request, request.body);
    return {
      keyId,
      nonce,
      signedAt,
      expiresAt,
      signedBytes,
      signature,
      matchesRequest: sameBody && (ourTag || !parameters.has('tag')),
      bound: ourTag && request.body !== undefined,
    };
  },
};
