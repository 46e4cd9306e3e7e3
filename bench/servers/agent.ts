// The upstream of every contender, where nginx is not installed. It reads each body and does nothing with it.
import { listen } from './listen.js';

const ANSWER = Buffer.from('{"status":"delivered"}');

// undici closes an idle connection after 4 s unless it is told otherwise.
const HEADERS = { 'content-type': 'application/json', 'content-length': ANSWER.length, 'keep-alive': 'timeout=3600' };

listen((request, response) => {
  request.resume().once('end', () => {
    response.writeHead(200, HEADERS).end(ANSWER);
  });
});
