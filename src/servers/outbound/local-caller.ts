import { isLoopback } from '../../config/outbound-schema.js';
import { type HeaderFields, headerValue } from '../../core/headers.js';
import { Refusal } from '../../core/refusal.js';

function isFromBrowser(headers: HeaderFields): boolean {
  // Node's fetch sends `Sec-Fetch-Mode: cors`, and none of the others. A browser never sends it alone.
  const isBrowsers = (name: string): boolean =>
    name === 'sec-fetch-mode' ? headerValue(headers, name) !== 'cors' : name.startsWith('sec-fetch-');
  return headers.has('origin') || headers.has('referer') || [...headers.keys()].some(isBrowsers);
}

/**
 * A page open in a browser on this machine can reach loopback too, directly or by pointing its own name there.
 * Only a page at one of `allowedOrigins` may call. Returns the origin that the caller used to reach this listener.
 */
export function requireLocalProgram(headers: HeaderFields, allowedOrigins: readonly string[] = []): string {
  if (isFromBrowser(headers) && !allowedOrigins.includes(headerValue(headers, 'origin') ?? ''))
    throw new Refusal(
      'denied',
      'A web page could have made this request. Send no Origin, Referer or Sec-Fetch-* header, or list its origin under outbound.allowed_origins.',
    );
  const host = headerValue(headers, 'host')?.toLowerCase() ?? '';
  const [, bracketed, plain] = /^(?:\[([\d:]+)\]|([\w.]+))(?::\d{1,5})?$/.exec(host) ?? [];
  if (!isLoopback(bracketed ?? plain ?? ''))
    throw new Refusal('denied', 'Host must be localhost or a loopback address.');
  return `http://${host}`;
}
