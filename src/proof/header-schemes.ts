import { decodeSignature } from './keys.js';
import { type Assertion, malformed, type Scheme, type SignedRequest } from './scheme.js';

const VISIBLE_ASCII = /^[!-~]{1,256}$/;

function single({ headers }: SignedRequest, name: string): string {
  const [value = '', repeat] = headers.get(name) ?? [];
  if (repeat !== undefined) throw malformed(`Send the ${name} header once.`);
  if (!VISIBLE_ASCII.test(value)) throw malformed(`The ${name} header must be 1 to 256 visible ASCII characters.`);
  return value;
}

function signatureIn(request: SignedRequest, name: string): Buffer {
  const signature = decodeSignature(single(request, name));
  if (!signature) throw malformed(`The ${name} header must be 64 bytes in base64, base64url or hex.`);
  return signature;
}

/** Signs a challenge and nothing of the request, so whoever receives it can use it once, for anything. */
export const jis: Scheme = {
  name: 'jis',
  headers: ['x-agent-id', 'x-challenge', 'x-signature'],
  read(request): Assertion {
    const challenge = single(request, 'x-challenge');
    const seconds = /^.+:(\d{1,15})$/.exec(challenge)?.[1];
    if (seconds === undefined) throw malformed('The x-challenge header must be <nonce>:<unix seconds>.');
    return {
      keyId: single(request, 'x-agent-id'),
      signedAt: Number(seconds),
      nonce: challenge,
      signedBytes: Buffer.from(challenge),
      signature: signatureIn(request, 'x-signature'),
      fitsRequest: true,
      bound: false,
    };
  },
};

const SHA256_OF_NOTHING = 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855';

/** Signs the body, but neither the target nor the gateway. */
export const ainternet: Scheme = {
  name: 'ainternet',
  headers: ['x-ainternet-domain', 'x-ainternet-nonce', 'x-ainternet-timestamp', 'x-ainternet-signature'],
  read(request): Assertion {
    if (!request.body && request.hasBody) {
      throw malformed('This route is streamed, so a hash of its body cannot be checked. Sign with rfc9421 or jis.');
    }
    const domain = single(request, 'x-ainternet-domain');
    const nonce = single(request, 'x-ainternet-nonce');
    const timestamp = single(request, 'x-ainternet-timestamp');
    if (!/^\d{1,15}$/.test(timestamp)) throw malformed('The x-ainternet-timestamp header must be whole Unix seconds.');
    return {
      keyId: domain,
      signedAt: Number(timestamp),
      nonce,
      signedBytes: Buffer.from(domain + nonce + timestamp + (request.body?.sha256 ?? SHA256_OF_NOTHING)),
      signature: signatureIn(request, 'x-ainternet-signature'),
      fitsRequest: true,
      bound: false,
    };
  },
};
