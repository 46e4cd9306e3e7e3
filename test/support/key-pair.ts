import { createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';

/**
 * Node.js 20 can deadlock if it collects garbage while it exports a key that `generateKeyPairSync` returned. A key that
 * was imported again shares no lock with the one that was generated.
 */
export function newKeyPair(type: 'ed25519' | 'ec' | 'rsa', options = {}) {
  const encoding = { publicKeyEncoding: { format: 'jwk' }, privateKeyEncoding: { format: 'jwk' } };
  const generated: any = generateKeyPairSync(type as any, { ...options, ...encoding });
  const privateKey = createPrivateKey({ key: generated.privateKey, format: 'jwk' });
  return { privateKey, publicKey: createPublicKey(privateKey) };
}
