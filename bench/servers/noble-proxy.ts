// The obvious build: verify with @noble/ed25519, then hand over to http-proxy-3. It borrows the gateway's reading
// of RFC 9421, so that both take the very same requests.
import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Agent, createServer, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { createProxyServer } from 'http-proxy-3';
import { headerFields } from '../../src/core/headers.js';
import { portableEd25519 } from '../../src/proof/ed25519.js';
import { keyBytes } from '../../src/proof/keys.js';
import { rfc9421 } from '../../src/proof/rfc9421.js';
import type { BenchConfig } from '../scenario.js';
import { Probe } from './probe.js';

const config = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as BenchConfig;
const keys = new Map(Object.entries(config.actors).map(([name, actor]) => [name, keyBytes(actor.public_key)]));
const proxy = createProxyServer({ target: config.upstream, agent: new Agent({ keepAlive: true }) });
const probe = new Probe();

function verifies({ method = '', url: target = '', rawHeaders }: IncomingMessage, bytes: Buffer): boolean {
  try {
    const body = { bytes, sha256: hash('sha256', bytes) };
    const request = { method, target, origin: '', headers: headerFields(rawHeaders), body, hasBody: true };
    const { keyId, signature, signedBytes, fitsRequest } = rfc9421.read(request, config.name);
    const key = keys.get(keyId);
    return key !== undefined && portableEd25519.verify(signature, signedBytes, key) && fitsRequest;
  } catch {
    return false;
  }
}

probe.listen(
  createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.once('end', () => {
      const body = Buffer.concat(chunks);
      const started = performance.now();
      const verified = verifies(request, body);
      probe.decided(performance.now() - started);
      if (verified) proxy.web(request, response, { buffer: Readable.from(body) }, () => response.destroy());
      else response.writeHead(401).end();
    });
  }),
);
