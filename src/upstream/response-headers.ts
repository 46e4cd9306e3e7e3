import type { IncomingHttpHeaders, OutgoingMessage } from 'node:http';
import type { Permit } from '../admission/permit.js';
import { connectionOptions, HOP_BY_HOP } from '../core/headers.js';
import { NO_RETRY_HEADERS } from '../protocols/plain-wait.js';
import { leadsPastService, publicUrl, type UrlMap } from './public-url.js';

export type ResponseHeaders = Record<string, string | string[]>;

/** The headers that name URLs, each with the pattern that finds them in its value. */
const URL_HEADERS = Object.entries({
  location: /^.+/g,
  'content-location': /^.+/g,
  link: /(?<=<)[^<>]+(?=>)/g,
  refresh: /(?<=url=['"]?)[^'"\s]+/gi,
  'www-authenticate': /(?<=resource_metadata=")[^"]+/gi,
});

export function hasNoBody(status: number): boolean {
  return status === 204 || status === 304;
}

/** The headers or trailers that go on to the caller. `Cortex-*` is dropped, so that the agent cannot forge the gateway's. */
export function passedFields(fromAgent: IncomingHttpHeaders): ResponseHeaders {
  const thisHopOnly = connectionOptions(fromAgent.connection?.toString());
  const headers: ResponseHeaders = {};
  for (const name of Object.keys(fromAgent)) {
    const value = fromAgent[name];
    if (value === undefined || HOP_BY_HOP.has(name) || name.startsWith('cortex-') || thisHopOnly.has(name)) continue;
    if (name !== 'content-length') headers[name] = value;
  }
  return headers;
}

/** Changes the URLs in `headers`. */
export function mapHeaderUrls(headers: ResponseHeaders, map: UrlMap): void {
  for (const [name, pattern] of URL_HEADERS) {
    const value = headers[name];
    if (value !== undefined)
      headers[name] = [value].flat().map((line) => line.replace(pattern, (url) => map(url) ?? url));
  }
}

/** The headers to send to the caller, with any URL of the agent's own leading to the gateway. */
export function responseHeaders(permit: Permit, fromAgent: IncomingHttpHeaders): ResponseHeaders {
  const headers = passedFields(fromAgent);
  mapHeaderUrls(headers, (url) => publicUrl(permit, url));
  if (headers.location && [headers.location].flat().some((url) => leadsPastService(permit, url)))
    delete headers.location;
  // Content-Length goes last, because Node garbles or refuses a non-ASCII Content-Disposition that follows it.
  if (fromAgent['content-length'] !== undefined) headers['content-length'] = fromAgent['content-length'];
  return permitHeaders(permit, headers);
}

/** Adds to `headers` the gateway's own response headers for a request that the gateway let through, and returns them. */
export function permitHeaders(permit: Permit, headers: ResponseHeaders = {}): ResponseHeaders {
  const { request, posture, receipt, shadow } = permit;
  if (request.hold && request.route?.waits) Object.assign(headers, NO_RETRY_HEADERS);
  headers['cortex-decision'] = shadow ?? 'admit';
  headers['cortex-posture'] = posture;
  if (shadow) headers['cortex-mode'] = 'shadow';
  if (receipt) headers['cortex-receipt'] = receipt;
  return headers;
}

/** Sends the headers now. Node's own `flushHeaders` would encode their non-ASCII bytes a second time. */
export function flushHead(message: OutgoingMessage): void {
  if (!message.writableEnded) message.write(Buffer.alloc(0));
}
