// The upstream of every proxy when nginx is not installed. It discards each body and sends a fixed response.
import { listen } from './listen.js';

const BODY = Buffer.from('{"status":"delivered"}');

// undici closes an idle connection after 4 s unless a Keep-Alive header allows longer.
const HEADERS = { 'content-type': 'application/json', 'content-length': BODY.length, 'keep-alive': 'timeout=3600' };

listen((request, response) => {
  request.resume().once('end', () => {
    response.writeHead(200, HEADERS).end(BODY);
  });
});
