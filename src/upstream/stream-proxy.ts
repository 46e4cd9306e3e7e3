import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import { Agent } from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createProxyServer, type ProxyServer } from 'http-proxy-3';
import type { Permit } from '../admission/permit.js';
import { headerFields } from '../core/headers.js';
import type { Refusal } from '../core/refusal.js';
import type { Metrics } from '../telemetry/metrics.js';
import { responseHeaders, flushHead } from './response-headers.js';
import { upstreamFailure, upstreamTimeout } from './upstream-failure.js';

/** http-proxy-3 sends what is in `request.headers`, so those are replaced with the permit's. */
function proxyFor(permit: Permit, request: IncomingMessage, framing: Record<string, string>): ProxyServer {
  const { config, certificates } = permit.snapshot;
  const url = new URL(config.upstream);
  const fields = [...headerFields(permit.headers)].map(([name, values]) => [
    name,
    values.length > 1 ? values : values[0],
  ]);
  request.headers = { ...(Object.fromEntries(fields) as IncomingMessage['headers']), host: url.host, ...framing };
  request.url = config.upstream.slice(url.origin.length) + permit.target;
  const agent =
    url.protocol === 'https:' ? new Agent({ ...certificates.upstream, rejectUnauthorized: true }) : undefined;
  // `toProxy` keeps the library from parsing the target and writing it anew.
  return createProxyServer({ target: url.origin, agent, toProxy: true, prependPath: false, selfHandleResponse: true });
}

/**
 * Gives the function to call when the answer begins. The time-out runs from the end of the upload. Before that it ends
 * only a request of which the agent has taken nothing for that long, however slow the caller is.
 */
function awaitFirstByte(outgoing: ClientRequest, permit: Permit, metrics: Metrics): () => void {
  let started = performance.now();
  let wasStuck = false;
  const timer = setTimeout(() => {
    const isStuck = outgoing.writableLength > 0 || outgoing.socket?.connecting === true;
    if (outgoing.writableFinished || (isStuck && wasStuck)) outgoing.destroy(upstreamTimeout());
    else timer.refresh();
    wasStuck = isStuck;
  }, permit.snapshot.config.limits.upstream_timeout * 1000);
  outgoing.on('drain', () => (wasStuck = false));
  let waiting = true;
  outgoing.once('close', () => {
    clearTimeout(timer);
  });
  outgoing.once('finish', () => {
    if (!waiting) return;
    started = performance.now();
    timer.refresh();
  });
  return () => {
    waiting = false;
    clearTimeout(timer);
    metrics.upstreamDuration.observe((performance.now() - started) / 1000);
  };
}

/** Pipes a request and its answer, buffering neither. Rejects, with a `Refusal`, only while nothing has been sent. */
export function pipeStream(
  permit: Permit,
  request: IncomingMessage,
  response: ServerResponse,
  metrics: Metrics,
): Promise<void> {
  const { 'content-length': length, 'transfer-encoding': encoding } = request.headers;
  // Without its framing, the body of a GET or a DELETE would reach the agent as the next request.
  const framing: Record<string, string> = encoding
    ? { 'transfer-encoding': 'chunked' }
    : length
      ? { 'content-length': length }
      : {};
  const proxy = proxyFor(permit, request, framing);
  // The library strips that framing from a chunked DELETE or OPTIONS. So it is shown a POST, and told what to send.
  if (encoding) request.method = 'POST';
  return new Promise((resolve, reject) => {
    response.once('close', resolve);
    proxy.on('proxyReq', (outgoing) => {
      outgoing.once('response', awaitFirstByte(outgoing, permit, metrics));
      flushHead(outgoing);
    });
    proxy.on('proxyRes', (answer) => {
      try {
        flushHead(response.writeHead(answer.statusCode ?? 502, responseHeaders(permit, answer.headers)));
      } catch (error) {
        answer.destroy();
        reject(upstreamFailure(error));
        return;
      }
      answer.on('error', () => response.destroy()).pipe(response);
      resolve();
    });
    proxy.web(request, response, { method: permit.method }, (error) => {
      reject(upstreamFailure(error));
    });
  });
}

export interface Upgrade {
  socket: Duplex;
  head: Buffer;
}

/** Opens a WebSocket. None of the caller's bytes reach the agent before the agent has answered 101. */
export function pipeWebSocket(
  permit: Permit,
  request: IncomingMessage,
  { socket, head }: Upgrade,
  metrics: Metrics,
  onFailure: (refusal: Refusal) => void,
): void {
  const proxy = proxyFor(permit, request, { connection: 'Upgrade', upgrade: 'websocket' });
  let answered = false;
  proxy.on('proxyReqWs', (outgoing) => {
    const begun = awaitFirstByte(outgoing, permit, metrics);
    socket.once('close', () => outgoing.destroy());
    // These listeners run before the library's, which sends on whatever is then in `headers`.
    outgoing.once('upgrade', (answer: IncomingMessage, agentSocket: Socket) => {
      begun();
      answered = true;
      answer.headers = { ...responseHeaders(permit, answer.headers), connection: 'Upgrade', upgrade: 'websocket' };
      socket.once('close', () => agentSocket.destroy());
    });
    outgoing.once('response', (answer) => {
      begun();
      answered = true;
      answer.headers = { ...responseHeaders(permit, answer.headers), connection: 'close' };
      answer.once('error', () => socket.destroy());
    });
  });
  // The library closes the socket as soon as this callback returns, so the failure is reported by a callback too.
  proxy.ws(request, socket, head, {}, (error) => {
    if (!answered && !socket.destroyed) onFailure(upstreamFailure(error));
    answered = true;
  });
}
