import { isIP } from 'node:net';
import { isFromTrustedProxy } from '../../admission/agent-headers.js';
import type { ReceivedRequest } from '../../admission/request.js';
import { isLoopback } from '../../config/outbound-schema.js';
import { headerValue } from '../../core/headers.js';
import { Refusal } from '../../core/refusal.js';
import { quoted } from '../../core/text.js';

/** MCP asks for a 403 here, so this refusal is never put into a protocol's own response. */
export class WebPageRefusal extends Refusal {
  constructor(reason: string) {
    super('denied', reason);
  }
}

/** Without brackets or a final dot. Empty if the URL is not valid. */
function hostNameOf(url: string): string {
  return URL.parse(url)?.hostname.replace(/^\[|\]$|\.$/g, '') ?? '';
}

function isLocalName(name: string): boolean {
  return isLoopback(name) || name.endsWith('.localhost');
}

/** Whether the name is one that no stranger can point at this gateway: an address, a local name, or the operator's own. */
function isOwnName({ snapshot: { config } }: ReceivedRequest, name: string): boolean {
  return (
    isIP(name) !== 0 ||
    isLocalName(name) ||
    /^[\w-]+$/.test(name) ||
    config.allowed_hosts?.includes(name) === true ||
    (config.public_url !== undefined && hostNameOf(config.public_url) === name)
  );
}

/**
 * Callers on a network, and a proxy's callers, use names that the gateway cannot know, so there `Host` is checked only
 * if the config lists them. Over TLS a browser checks the name itself, against the certificate.
 */
function checksHost(request: ReceivedRequest): boolean {
  const { listen, allowed_hosts: allowed } = request.snapshot.config;
  if (allowed) return !allowed.includes('*');
  return isLoopback(listen.host) && !request.peer.encrypted && !isFromTrustedProxy(request);
}

function isListed({ snapshot }: ReceivedRequest, origin: string): boolean {
  return snapshot.config.allowed_origins.some((allowed) => allowed === '*' || allowed === origin);
}

function isAllowedOrigin(request: ReceivedRequest, origin: string, host: string): boolean {
  const { snapshot, http } = request;
  if (isListed(request, origin) || isLocalName(hostNameOf(origin))) return true;
  if (origin === URL.parse(snapshot.config.public_url ?? '')?.origin) return true;
  // No page can set this header, and a browser sends it only over HTTPS or to a local name, which cannot be rebound.
  if (headerValue(http.headers, 'sec-fetch-site') === 'same-origin') return true;
  return origin.replace(/^https?:\/\//, '') === host && isOwnName(request, hostNameOf(origin));
}

/**
 * Refuses an unsigned request that a stranger's web page could have made. Such a page names itself in `Origin`. If it
 * has pointed its own name at the gateway (DNS rebinding), its GET has no `Origin`, and only `Host` shows it.
 */
export function requireAllowedPage(request: ReceivedRequest): void {
  const { headers } = request.http;
  const [host, origin] = [headerValue(headers, 'host') ?? '', headerValue(headers, 'origin')];
  if (host !== '' && checksHost(request) && !isOwnName(request, hostNameOf(`http://${host}`)))
    throw new WebPageRefusal(`An unsigned request may not name the host ${quoted(host)}. List it under allowed_hosts.`);
  if (origin !== undefined && !isAllowedOrigin(request, origin, host))
    throw new WebPageRefusal(`A page at ${quoted(origin)} may not call unsigned. List it under allowed_origins.`);
}

/** Lets a page at a listed origin read a hold or a refusal. The agent's responses carry the agent's own CORS headers. */
export function corsHeaders(request: ReceivedRequest): Record<string, string> | undefined {
  const origin = headerValue(request.http.headers, 'origin');
  if (origin === undefined || !isListed(request, origin)) return undefined;
  return { 'access-control-allow-origin': origin, 'access-control-expose-headers': '*' };
}
