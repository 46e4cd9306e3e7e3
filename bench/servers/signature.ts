// The least that a peer must do to read the load's RFC 9421 signatures: it assumes their label and their components.
import type { IncomingHttpHeaders } from 'node:http';

export interface Signed {
  keyId: string;
  message: Buffer;
  signature: Buffer;
}

export function readSignature(method: unknown, path: unknown, headers: IncomingHttpHeaders): Signed {
  const parameters = String(headers['signature-input']).slice('sig1='.length);
  const base = `"@method": ${String(method)}\n"@path": ${String(path)}\n"content-digest": ${String(headers['content-digest'])}\n"@signature-params": ${parameters}`;
  return {
    keyId: /;keyid="([^"]*)"/.exec(parameters)?.[1] ?? '',
    message: Buffer.from(base),
    signature: Buffer.from(String(headers.signature).slice('sig1=:'.length, -1), 'base64'),
  };
}

/** From JSON pairs of a name and a key in base64. */
export function readKeys<Key>(json: string | undefined, prepare: (bytes: Buffer) => Key): Map<string, Key> {
  const pairs = JSON.parse(json ?? '[]') as [string, string][];
  return new Map(pairs.map(([name, key]) => [name, prepare(Buffer.from(key, 'base64'))]));
}
