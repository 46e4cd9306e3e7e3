// The auth service that nginx and Traefik call for each request. It does one node:crypto verify with a preloaded key.
import { createPublicKey, verify } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { listen } from './listen.js';

/** The argument is a JSON list of [name, public key in base64] pairs. */
const keys = new Map(
  (JSON.parse(process.argv[2] ?? '[]') as [string, string][]).map(([name, key]) => {
    const x = Buffer.from(key, 'base64').toString('base64url');
    return [name, createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } })];
  }),
);

/** Reads only the load generator's RFC 9421 signatures: it assumes their label and their components. */
function readSignature(headers: IncomingHttpHeaders): { keyId: string; message: Buffer; signature: Buffer } {
  const [method, path] = [headers['x-forwarded-method'], headers['x-forwarded-uri']];
  const parameters = String(headers['signature-input']).slice('sig1='.length);
  const base = `"@method": ${String(method)}\n"@path": ${String(path)}\n"content-digest": ${String(headers['content-digest'])}\n"@signature-params": ${parameters}`;
  return {
    keyId: /;keyid="([^"]*)"/.exec(parameters)?.[1] ?? '',
    message: Buffer.from(base),
    signature: Buffer.from(String(headers.signature).slice('sig1=:'.length, -1), 'base64'),
  };
}

listen(({ headers }, response) => {
  const { keyId, message, signature } = readSignature(headers);
  const key = keys.get(keyId);
  // nginx reads no body from this service, so it keeps the connection only after a response without one.
  response.writeHead(key && verify(null, message, key, signature) ? 204 : 401).end();
});
