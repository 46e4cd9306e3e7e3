import { decodeSignature } from './keys.js';
import { malformed, type SignedRequest } from './scheme-interface.js';

const VISIBLE_ASCII = /^[!-~]{1,256}$/;

export function singleHeader({ headers }: SignedRequest, name: string): string {
  const [value = '', repeat] = headers.get(name) ?? [];
  if (repeat !== undefined) throw malformed(`Send the ${name} header once.`);
  if (!VISIBLE_ASCII.test(value)) throw malformed(`The ${name} header must be 1 to 256 visible ASCII characters.`);
  return value;
}

export function signatureHeader(request: SignedRequest, name: string): Buffer {
  const signature = decodeSignature(singleHeader(request, name));
  if (!signature) throw malformed(`The ${name} header must be 64 bytes in base64, base64url or hex.`);
  return signature;
}
