// A proxy that only forwards: http-proxy-3 with keep-alive.
import { Agent } from 'node:http';
import { createProxyServer } from 'http-proxy-3';
import { listen } from './listen.js';

const proxy = createProxyServer({ target: process.argv[2], agent: new Agent({ keepAlive: true }) });

listen((request, response) => {
  proxy.web(request, response, {}, () => response.destroy());
});
