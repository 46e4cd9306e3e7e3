// The upstream of every contender. It reads each body and does nothing with it.
import { createServer } from 'node:http';
import { Probe } from './probe.js';

const ANSWER = Buffer.from('{"status":"delivered"}');

new Probe().listen(
  createServer((request, response) => {
    request.resume().once('end', () => {
      response.writeHead(200, { 'content-type': 'application/json', 'content-length': ANSWER.length }).end(ANSWER);
    });
  }),
);
