import { hostname, networkInterfaces } from 'node:os';
import type { Permit } from '../admission/permit.js';
import type { Destination } from '../config/destinations.js';
import { isLoopback } from '../config/outbound-schema.js';
import { headerFields } from '../core/headers.js';
import { destinationOf, targetAt } from './destination.js';

/** Returns what to put in place of a URL, or undefined to leave it as it is. */
export type UrlMap = (url: string) => string | undefined;

const WILDCARDS = ['0.0.0.0', '::'];
let ownHosts: string[] | undefined;

const bareHost = (url: URL): string => url.hostname.replace(/[[\]]/g, '');

function isOwnHost(host: string): boolean {
  ownHosts ??= [
    hostname().toLowerCase(),
    ...Object.values(networkInterfaces()).flatMap((addresses = []) => addresses.map(({ address }) => address)),
  ];
  return ownHosts.includes(host);
}

/**
 * An agent names itself by the `Host` that it was sent, or by the address that it listens on. Either scheme counts,
 * because many take theirs from `X-Forwarded-Proto`.
 */
function namesAgent(url: URL, upstream: URL): boolean {
  if (!/^(?:http|ws)s?:$/.test(url.protocol) || url.port !== upstream.port) return false;
  const host = bareHost(url);
  if (url.hostname === upstream.hostname || isLoopback(host) || WILDCARDS.includes(host)) return true;
  return isLoopback(bareHost(upstream)) && isOwnHost(host);
}

/** Without `public_url`, this is what the agent was told: the request's own, or what a trusted proxy says. */
function publicBase({ snapshot, headers }: Permit): string | undefined {
  if (snapshot.config.public_url !== undefined) return snapshot.config.public_url;
  const fields = headerFields(headers);
  const first = (name: string): string | undefined => fields.get(name)?.[0]?.split(',')[0]?.trim();
  const [scheme, host] = [first('x-forwarded-proto') === 'https' ? 'https' : 'http', first('x-forwarded-host')];
  const origin = host && URL.parse(`${scheme}://${host}`)?.origin;
  // The URL parser lets a few characters into a host that would end a quoted string in a header.
  return origin && /^[\w.:/[\]-]+$/.test(origin) ? origin : undefined;
}

/** The gateway's path for one of the server's. Only an MCP server's own URL can be reached through its route. */
function publicPath({ request }: Permit, { basePath, endpoint }: Destination, url: URL): string | undefined {
  if (endpoint === undefined)
    return `${url.pathname}/`.startsWith(`${basePath}/`) ? url.pathname.slice(basePath.length) : undefined;
  return url.pathname.replace(/\/$/, '') === basePath ? request.target.path : undefined;
}

/** The agent would resolve a relative URL against the outbound listener, where it could name another service or a peer. */
function urlForAgent(permit: Permit, service: Destination, written: string): string | undefined {
  const url = URL.parse(written, service.origin + targetAt(service, permit.target));
  const path = url?.origin === service.origin ? publicPath(permit, service, url) : undefined;
  if (url && path !== undefined) return permit.request.http.origin + path + url.search + url.hash;
  return URL.canParse(written) ? undefined : url?.href;
}

/** Whether a service's redirect, once mapped, would have the agent call something else on this machine. */
export function leadsPastService({ request: { service, http } }: Permit, location: string): boolean {
  if (service === undefined) return false;
  const url = URL.parse(location);
  return !url || (isLoopback(bareHost(url)) && !`${url.origin}${url.pathname}/`.startsWith(`${http.origin}/`));
}

/**
 * The URL by which this caller reaches, through the gateway, what the request's server calls `written`. Returns
 * undefined for a URL that is not below the server's, and for a relative one that needs no change.
 */
export function publicUrl(permit: Permit, written: string): string | undefined {
  const destination = destinationOf(permit);
  if (destination.service !== undefined) return urlForAgent(permit, destination, written);
  const { origin, basePath, endpoint } = destination;
  const isAbsolute = /^(?:[a-z]+:)?\/\//i.test(written);
  if (!isAbsolute && !((endpoint ?? basePath) && written.startsWith('/'))) return undefined;
  const url = URL.parse(written, origin);
  if (!url || !namesAgent(url, new URL(origin))) return undefined;
  const [base, path] = [publicBase(permit), publicPath(permit, destination, url)];
  if (base === undefined || path === undefined) return undefined;
  // A client may append a path to a bare origin, so it gets no slash that it did not have.
  const isBare = path === '/' && url.pathname === '/' && !/\/(?:$|[?#])/.test(written);
  // A query that the config has fixed is not the caller's to see.
  const rest = endpoint?.includes('?') ? '' : url.search + url.hash;
  return (url.protocol.startsWith('ws') ? base.replace(/^http/, 'ws') : base) + (isBare ? '' : path) + rest;
}
