// http-proxy-3 with keep-alive, and nothing else.
import { Agent } from 'node:http';
import { createProxyServer } from 'http-proxy-3';
import { listen } from './listen.js';

const proxy = createProxyServer({ target: process.argv[2], agent: new Agent({ keepAlive: true }) });

listen((request, response) => {
  proxy.web(request, response, {}, () => response.destroy());
});
