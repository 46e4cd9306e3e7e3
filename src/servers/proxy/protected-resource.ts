import type { ReceivedRequest, RequestSoFar } from '../../admission/request.js';
import { routeOf } from '../../admission/routes.js';
import { hasListedToken } from '../../admission/tokens.js';
import type { Snapshot } from '../../config/snapshot.js';
import { DARK } from '../../core/posture.js';
import type { Refusal } from '../../core/refusal.js';
import type { HttpResponse } from '../../http/response.js';
import { isRead, type Route } from '../../protocols/route.js';
import { corsHeaders } from './web-pages.js';

/** RFC 9728. A resource's own path follows it. */
const METADATA_PATH = '/.well-known/oauth-protected-resource';

function takesTokens({ config }: Snapshot): boolean {
  return config.issuers.size > 0 && config.proofs.includes('bearer');
}

function isMcp(route: Route | undefined): boolean {
  return route?.adapter?.hasSessions === true;
}

/** A client can sign in only at an issuer whose name is its URL. Clients choose the first. */
function signIn({ config }: Snapshot): { servers: string[]; scopes: string[] } {
  const issuers = [...config.issuers.values()].filter(({ issuer }) => /^https?:\/\//i.test(issuer));
  return { servers: issuers.map(({ issuer }) => issuer), scopes: issuers[0]?.scopes ?? [] };
}

/**
 * Tells MCP clients where to get a token. Returns nothing unless the request asks for the metadata of an MCP route, or
 * of a gateway that has one. It is public and changes nothing, so it is served without a decision.
 */
export function resourceMetadata(request: ReceivedRequest): HttpResponse | undefined {
  const { snapshot, http, target } = request;
  if (!takesTokens(snapshot) || !isRead(http.method) || !`${target.path}/`.startsWith(`${METADATA_PATH}/`))
    return undefined;
  const path = target.path.slice(METADATA_PATH.length);
  const { routes } = snapshot;
  const isResource =
    path.length > 1 ? isMcp(routes.match('POST', target.segments.slice(2))?.entry) : routes.routes.some(isMcp);
  if (!isResource) return undefined;
  const { servers, scopes } = signIn(snapshot);
  return {
    status: 200,
    headers: {
      'cortex-decision': 'admit',
      'cortex-posture': DARK,
      'cache-control': 'no-store',
      ...corsHeaders(request),
    },
    body: {
      resource: http.origin + path,
      authorization_servers: servers.length > 0 ? servers : undefined,
      scopes_supported: scopes.length > 0 ? scopes : undefined,
      bearer_methods_supported: ['header'],
    },
  };
}

function quotedString(text: string): string {
  return `"${text.replace(/[^ !#-[\]-~]/g, (character) => encodeURIComponent(character))}"`;
}

/** The `WWW-Authenticate` header for a 401 on an MCP route, and for a refused token on any route. */
export function bearerChallenge(request: RequestSoFar, refusal: Refusal): Record<string, string> | undefined {
  const { snapshot, http, target, service } = request;
  if (refusal.status !== 401 || service !== undefined || !takesTokens(snapshot)) return undefined;
  const parameters = hasListedToken(request) ? ['error="invalid_token"'] : [];
  if (isMcp(routeOf(request)?.entry)) {
    const { scopes } = signIn(snapshot);
    const path = target.path === '/' ? '' : target.path;
    parameters.push(`resource_metadata=${quotedString(http.origin + METADATA_PATH + path)}`);
    if (scopes.length > 0) parameters.push(`scope=${quotedString(scopes.join(' '))}`);
  }
  return parameters.length > 0 ? { 'www-authenticate': `Bearer ${parameters.join(', ')}` } : undefined;
}
