import { signatureHeader, singleHeader } from '../proof-headers.js';
import { type Assertion, malformed, type Scheme } from '../scheme-interface.js';

const EMPTY_BODY_SHA256 = 'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855';

/** Signs the body, but neither the target nor the gateway. */
export const ainternet: Scheme<'ainternet'> = {
  name: 'ainternet',
  headers: ['x-ainternet-domain', 'x-ainternet-nonce', 'x-ainternet-timestamp', 'x-ainternet-signature'],
  canBind: false,
  read(request): Assertion {
    if (!request.body && request.hasBody) {
      throw malformed('This route is streamed, so a hash of its body cannot be checked. Sign with rfc9421 or jis.');
    }
    const domain = singleHeader(request, 'x-ainternet-domain');
    const nonce = singleHeader(request, 'x-ainternet-nonce');
    const timestamp = singleHeader(request, 'x-ainternet-timestamp');
    if (!/^\d{1,15}$/.test(timestamp)) throw malformed('The x-ainternet-timestamp header must be whole Unix seconds.');
    return {
      keyId: domain,
      signedAt: Number(timestamp),
      nonce,
      signedBytes: Buffer.from(domain + nonce + timestamp + (request.body?.sha256 ?? EMPTY_BODY_SHA256)),
      signature: signatureHeader(request, 'x-ainternet-signature'),
      matchesRequest: true,
      bound: false,
    };
  },
};
