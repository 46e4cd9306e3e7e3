// What nginx and Traefik ask about each request: one node:crypto verify, with keys that are imported beforehand.
import { createPublicKey, verify } from 'node:crypto';
import { listen } from './listen.js';
import { readKeys, readSignature } from './signature.js';

const keys = readKeys(process.argv[2], (bytes) =>
  createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: bytes.toString('base64url') } }),
);

listen(({ headers }, response) => {
  const { keyId, message, signature } = readSignature(
    headers['x-forwarded-method'],
    headers['x-forwarded-uri'],
    headers,
  );
  const key = keys.get(keyId);
  // nginx reads no body from this service, so it keeps the connection only after an answer that has none.
  response.writeHead(key && verify(null, message, key, signature) ? 204 : 401).end();
});
