import {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { createProxyServer, type ProxyServer } from 'http-proxy-3';
import type { Permit } from '../admission/permit.js';
import { headerFields } from '../core/headers.js';
import type { Refusal } from '../core/refusal.js';
import { onClose } from '../http/on-close.js';
import { reset } from '../http/reset.js';
import { httpAgent } from '../network/connector.js';
import type { Metrics } from '../telemetry/metrics.js';
import { headersFor, hidingCredentials, maskedFields, maskFor } from './credentials.js';
import { destinationOf, targetAt, tlsFor } from './destination.js';
import { type Controller, Relay, type ResponseHandler } from './relay.js';
import { flushHead, responseHeaders } from './response-headers.js';
import { upstreamFailure, upstreamTimeout } from './upstream-failure.js';

/** http-proxy-3 sends what is in `request.headers`, so those are replaced with the permit's. */
function proxyFor(permit: Permit, request: IncomingMessage, framing: Record<string, string>): ProxyServer {
  const destination = destinationOf(permit);
  const url = new URL(destination.origin);
  request.headers = { ...receivedFields(headersFor(permit, destination)), host: url.host, ...framing };
  request.url = targetAt(destination, permit.target);
  const agent = httpAgent(url, tlsFor(permit.snapshot, destination));
  // `toProxy` keeps the library from parsing the target and writing it anew.
  return createProxyServer({ target: url.origin, agent, toProxy: true, prependPath: false, selfHandleResponse: true });
}

/**
 * Starts the upstream time-out, and returns the function to call when the response begins. The time-out counts from the
 * end of the upload. During the upload it fires only if the agent has read nothing for that long, so a caller may be slow.
 */
function startResponseTimer(outgoing: ClientRequest, permit: Permit, metrics: Metrics): () => void {
  let started = performance.now();
  let wasStuck = false;
  const timer = setTimeout(() => {
    const isStuck = outgoing.writableLength > 0 || outgoing.socket?.connecting === true;
    if (outgoing.writableFinished || (isStuck && wasStuck)) outgoing.destroy(upstreamTimeout(permit));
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

/** Node's own `headers` joins repeated fields, and keeps only the first of some. */
function receivedFields(raw: readonly string[]): IncomingHttpHeaders {
  const fields = [...headerFields(raw)].map(([name, values]) => [name, values.length > 1 ? values : values[0]]);
  return Object.fromEntries(fields) as IncomingHttpHeaders;
}

/** Hands the response to `handler` as undici would, so that both kinds of route treat a response alike. */
function dispatchResponse(outgoing: ClientRequest, handler: ResponseHandler): void {
  let incoming: IncomingMessage | undefined;
  const controller: Controller = {
    pause: () => incoming?.pause(),
    resume: () => incoming?.resume(),
    abort: (error) => {
      // A close would wait in the kernel, behind the megabytes of an upload that the agent does not read.
      if (outgoing.socket?.writableLength && !outgoing.destroyed) reset(outgoing.socket);
      (incoming ?? outgoing).destroy(error);
    },
  };
  handler.onRequestStart(controller);
  outgoing.on('information', ({ statusCode, rawHeaders }) => {
    handler.onResponseStart(controller, statusCode, receivedFields(rawHeaders));
  });
  outgoing.once('response', (message) => {
    incoming = message;
    message.on('error', handler.onResponseError.bind(handler, controller));
    try {
      // Node takes a 101 for a final response, but no upgrade was asked for.
      if ((message.statusCode ?? 0) < 200) throw new Error(`unexpected status ${message.statusCode}`);
      handler.onResponseStart(controller, message.statusCode ?? 502, receivedFields(message.rawHeaders));
    } catch (error) {
      message.destroy(error as Error);
      return;
    }
    message.on('data', handler.onResponseData.bind(handler, controller)).on('end', () => {
      handler.onResponseEnd(controller, receivedFields(message.rawTrailers));
    });
  });
  outgoing.once('upgrade', (_message, socket) => {
    socket.destroy();
    handler.onResponseError(controller, new Error('unexpected upgrade'));
  });
}

/** Pipes a request and its response, buffering neither. Rejects, with a `Refusal`, only before the response has begun. */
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
  // http-proxy-3 strips that framing from a DELETE or OPTIONS. So it is given a POST, with the real method as an option.
  if (encoding && request.method !== 'HEAD') request.method = 'POST';
  return new Promise((resolve, reject) => {
    onClose(response, resolve);
    const failed = (error: unknown): void => {
      reject(upstreamFailure(permit, error));
    };
    const relay = new Relay(response, {
      onHeaders: (_status, headers) => responseHeaders(permit, headers),
      begun: resolve,
      failed,
    });
    proxy.on('proxyReq', (outgoing) => {
      outgoing.once('response', startResponseTimer(outgoing, permit, metrics));
      dispatchResponse(outgoing, hidingCredentials(permit, destinationOf(permit))?.(relay) ?? relay);
      flushHead(outgoing);
    });
    proxy.web(request, response, { method: permit.method }, failed);
  });
}

interface Upgrade {
  socket: Duplex;
  head: Buffer;
}

/** The library copies a refused upgrade to the caller past any mask, so only its status and its headers may be left. */
function dropRefusalText(outgoing: ClientRequest): void {
  outgoing.once('response', (refusal) => {
    refusal.statusMessage = STATUS_CODES[refusal.statusCode ?? 0] ?? '';
    refusal.headers['content-length'] = '0';
  });
  // By the next tick the library has added its own listener, so this one runs after it.
  process.nextTick(() => outgoing.once('response', (refusal) => refusal.removeAllListeners('data').resume()));
}

/** Opens a WebSocket. None of the caller's bytes reach the agent before the agent has responded with 101. */
export function pipeWebSocket(
  permit: Permit,
  request: IncomingMessage,
  { socket, head }: Upgrade,
  metrics: Metrics,
  onFailure: (refusal: Refusal) => void,
): void {
  const proxy = proxyFor(permit, request, { connection: 'Upgrade', upgrade: 'websocket' });
  const mask = maskFor(destinationOf(permit));
  let responded = false;
  proxy.on('proxyReqWs', (outgoing) => {
    const stopTimer = startResponseTimer(outgoing, permit, metrics);
    socket.once('close', () => outgoing.destroy());
    // These listeners run before the library's, which forwards whatever is then in `headers`.
    outgoing.once('upgrade', (agentResponse: IncomingMessage, agentSocket: Socket) => {
      stopTimer();
      responded = true;
      agentResponse.headers = {
        ...responseHeaders(permit, maskedFields(mask, agentResponse.headers)),
        connection: 'Upgrade',
        upgrade: 'websocket',
      };
      socket.once('close', () => agentSocket.destroy());
    });
    outgoing.once('response', (agentResponse) => {
      stopTimer();
      responded = true;
      agentResponse.headers = {
        ...responseHeaders(permit, maskedFields(mask, agentResponse.headers)),
        connection: 'close',
      };
      agentResponse.once('error', () => socket.destroy());
    });
    if (mask) dropRefusalText(outgoing);
  });
  // The library closes the socket as soon as this callback returns, so `onFailure` must respond synchronously.
  proxy.ws(request, socket, head, {}, (error) => {
    if (!responded && !socket.destroyed) onFailure(upstreamFailure(permit, error));
    responded = true;
  });
}
