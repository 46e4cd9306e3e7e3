// The upstream of every contender, where nginx is not installed. It reads each body and does nothing with it.
import { listen } from './listen.js';

const ANSWER = Buffer.from('{"status":"delivered"}');

listen((request, response) => {
  request.resume().once('end', () => {
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': ANSWER.length }).end(ANSWER);
  });
});
