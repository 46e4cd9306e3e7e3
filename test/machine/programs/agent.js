// Answers every request with its own name and the caller's. With CERT and KEY it is an HTTPS service that checks a key.
import http from 'node:http';
import https from 'node:https';
import { hostname } from 'node:os';

const { HOST = '127.0.0.1', CERT: cert, KEY: key, PAYMENTS_KEY } = process.env;

function answer({ headers }, response) {
  const hasKey = headers.authorization === `Bearer ${PAYMENTS_KEY}`;
  response.end(JSON.stringify({ pod: hostname(), actor: headers['cortex-actor'], hasKey }));
}

const server = (cert ? https.createServer({ cert, key }, answer) : http.createServer(answer)).listen(8000, HOST);
process.on('SIGTERM', () => server.close());
