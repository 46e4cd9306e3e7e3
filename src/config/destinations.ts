import type { Route } from '../protocols/route.js';
import type { RouteConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

/** A server to which admitted requests are sent. */
export interface Destination {
  readonly origin: string;
  /** Goes before a request's path. It never ends in a slash. */
  readonly basePath: string;
  /** An MCP server's path and query, which take the place of the request's. */
  readonly endpoint?: string;
}

export interface Destinations {
  /** The top-level `upstream`. */
  readonly agent: Destination | undefined;
  /** The routes that name a server of their own. */
  readonly byRoute: ReadonlyMap<Route, Destination>;
}

function destinationAt(written: string, isEndpoint = false): Destination {
  const { origin, pathname, search } = new URL(written);
  return { origin, basePath: pathname.replace(/\/+$/, ''), endpoint: isEndpoint ? pathname + search : undefined };
}

/** `report` takes paths within the route. */
function ownDestination(config: Config, given: RouteConfig, report: Report): Destination | undefined {
  const { upstream, protocol } = given;
  if (upstream === undefined) {
    if (config.upstream === undefined) report([], 'has no server: give it an upstream, or set the top-level one');
    return undefined;
  }
  if (protocol !== 'mcp' && /[?#]/.test(upstream))
    report(['upstream'], "must not have a query or a fragment: a request's path is added to it");
  return destinationAt(upstream, protocol === 'mcp');
}

/** `routes` has the config's routes in their order, and then those that a protocol adds for the agent card. */
export function compileDestinations(config: Config, routes: readonly Route[], report: Report): Destinations {
  const given = config.policy.routes;
  if (config.upstream === undefined && given.length === 0 && !config.outbound) report(['upstream'], 'is required');
  const own = given.map((route, index) =>
    ownDestination(config, route, (within, message) => {
      report(['policy', 'routes', index, ...within], message);
    }),
  );
  const ofA2a = own.filter((_destination, index) => given[index]?.protocol === 'a2a');
  const cardServer = ofA2a.includes(undefined) ? undefined : ofA2a[0];
  const byRoute = new Map<Route, Destination>();
  for (const [index, route] of routes.entries()) {
    const destination = index < own.length ? own[index] : cardServer;
    if (destination) byRoute.set(route, destination);
  }
  return { agent: config.upstream === undefined ? undefined : destinationAt(config.upstream), byRoute };
}

/** Returns nothing for a built-in route of a config that has no top-level `upstream`. */
export function destinationFor({ agent, byRoute }: Destinations, route: Route | undefined): Destination | undefined {
  return (route && byRoute.get(route)) ?? agent;
}
