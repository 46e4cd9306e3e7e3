// A forward proxy that opens a tunnel only for the user "gateway" with PROXY_PASSWORD, and logs each request for one.
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';

const server = createServer((_request, response) => response.writeHead(407).end('{}')).listen(3128);
server.on('connect', ({ url, headers }, caller) => {
  const isKnown = headers['proxy-authorization'] === `Basic ${btoa(`gateway:${process.env.PROXY_PASSWORD}`)}`;
  console.log(isKnown ? 'tunnel to' : 'refused', url);
  caller.on('error', () => undefined);
  if (!isKnown) return caller.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
  const { hostname, port } = new URL(`http://${url}`);
  const target = connect(Number(port), hostname, () => caller.write('HTTP/1.1 200 OK\r\n\r\n'));
  pipeline(caller, target, caller, () => undefined);
});
process.on('SIGTERM', () => process.exit());
