// Checks a notification's RFC 9421 signature with Node.js alone. Give it the request, its body as a Buffer, the
// `notification_key` of GET /admin/me, and the recipient's name.
import { createHash, createPublicKey, verify } from 'node:crypto';

export function isGenuine({ url, headers }, body, notificationKey, recipient) {
  const parameters = headers['signature-input']?.replace('sig1=', '') ?? '';
  const age = Date.now() / 1000 - Number(/;created=(\d+)/.exec(parameters)?.[1]);
  if (!(Math.abs(age) <= 120) || !parameters.endsWith(`;tag="${recipient}"`)) return false;
  const [, path, query] = /^([^?]*)(.*)$/.exec(url);
  const base = [
    '"@method": POST',
    `"@path": ${path}`,
    ...(query ? [`"@query": ${query}`] : []),
    `"content-digest": sha-256=:${createHash('sha256').update(body).digest('base64')}:`,
    `"@signature-params": ${parameters}`,
  ].join('\n');
  const x = Buffer.from(notificationKey.replace('ed25519:', ''), 'base64').toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  return verify(null, Buffer.from(base), key, Buffer.from(headers.signature?.split(':')[1] ?? '', 'base64'));
}
