// The obvious build: verify as the README of @noble/ed25519 shows first, then hand over to http-proxy-3.
import { hash } from 'node:crypto';
import { Agent, type IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import * as ed from '@noble/ed25519';
import { createProxyServer } from 'http-proxy-3';
import { listen } from './listen.js';
import { readKeys, readSignature } from './signature.js';

const proxy = createProxyServer({ target: process.argv[2], agent: new Agent({ keepAlive: true }) });
const keys = readKeys(process.argv[3], (bytes) => bytes);

async function verifies({ method, url, headers }: IncomingMessage, body: Buffer): Promise<boolean> {
  const { keyId, message, signature } = readSignature(method, url, headers);
  const publicKey = keys.get(keyId);
  if (!publicKey || headers['content-digest'] !== `sha-256=:${hash('sha256', body, 'base64')}:`) return false;
  return ed.verifyAsync(signature, message, publicKey).catch(() => false);
}

listen((request, response) => {
  const chunks: Buffer[] = [];
  request.on('data', (chunk: Buffer) => chunks.push(chunk));
  request.once('end', () => {
    const body = Buffer.concat(chunks);
    void verifies(request, body).then((verified) => {
      if (verified) proxy.web(request, response, { buffer: Readable.from(body) }, () => response.destroy());
      else response.writeHead(401).end();
    });
  });
});
