import { signatureHeader, singleHeader } from '../proof-headers.js';
import { type Assertion, malformed, type Scheme } from '../scheme-interface.js';

/** Signs a challenge and nothing of the request, so whoever receives it can use it once, for anything. */
export const jis: Scheme<'jis'> = {
  name: 'jis',
  headers: ['x-agent-id', 'x-challenge', 'x-signature'],
  canBind: false,
  read(request): Assertion {
    const challenge = singleHeader(request, 'x-challenge');
    const seconds = /^.+:(\d{1,15})$/.exec(challenge)?.[1];
    if (seconds === undefined) throw malformed('The x-challenge header must be <nonce>:<unix seconds>.');
    return {
      keyId: singleHeader(request, 'x-agent-id'),
      signedAt: Number(seconds),
      nonce: challenge,
      signedBytes: Buffer.from(challenge),
      signature: signatureHeader(request, 'x-signature'),
      matchesRequest: true,
      bound: false,
    };
  },
};
