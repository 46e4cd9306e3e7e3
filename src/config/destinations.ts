import type { Route } from '../protocols/route.js';
import { type FixedHeaders, secretsOf } from './fixed-headers.js';
import type { RouteConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import { type ServerCommand, serverCommand } from './server-command.js';
import type { Report } from './yaml-file.js';

/** A server to which admitted requests are sent. */
export interface Destination {
  readonly origin: string;
  /** Goes before a request's path. It never ends in a slash. */
  readonly basePath: string;
  /** An MCP server's path and query, which take the place of the request's. */
  readonly endpoint?: string;
  /** They take the place of the caller's, and may be credentials. */
  readonly headers: FixedHeaders;
  /** What is masked in the server's responses. */
  readonly secrets: readonly string[];
  /** Set for a service that the agent calls. It is told nothing of the gateway or of its decision. */
  readonly service?: string;
  /** A stdio server that the gateway runs. Nothing is then sent to `origin`. */
  readonly command?: ServerCommand;
}

const NO_ADDRESS = 'http://stdio.invalid';

export interface Destinations {
  /** The top-level `upstream`, or a service's `url`. */
  readonly agent: Destination | undefined;
  /** The routes that name a server of their own. */
  readonly byRoute: ReadonlyMap<Route, Destination>;
}

export function destinationAt(written: string, headers: FixedHeaders, isEndpoint = false): Destination {
  const { origin, pathname, search } = new URL(written);
  const endpoint = isEndpoint ? pathname + search : undefined;
  return { origin, basePath: pathname.replace(/\/+$/, ''), endpoint, headers, secrets: secretsOf(headers) };
}

/** `report` takes paths within the route. */
function ownDestination(config: Config, given: RouteConfig, folder: string, report: Report): Destination | undefined {
  const { upstream, upstream_headers: headers, protocol } = given;
  const command = serverCommand(given, folder, report);
  if (command) return { ...destinationAt(NO_ADDRESS, headers), command };
  if (upstream === undefined) {
    if (config.upstream === undefined) report([], 'has no server: give it an upstream, or set the top-level one');
    if (headers.size > 0)
      report(
        ['upstream_headers'],
        'needs an upstream on this route. For the agent, set the top-level upstream_headers',
      );
    return undefined;
  }
  if (protocol !== 'mcp' && /[?#]/.test(upstream))
    report(['upstream'], "must not have a query or a fragment: a request's path is added to it");
  return destinationAt(upstream, headers, protocol === 'mcp');
}

/** `routes` has the config's routes in their order, and then those that a protocol adds for the agent card. */
export function compileDestinations(
  config: Config,
  routes: readonly Route[],
  folder: string,
  report: Report,
): Destinations {
  const given = config.policy.routes;
  if (config.upstream === undefined && given.length === 0 && !config.outbound && !config.mailbox)
    report(['upstream'], 'is required');
  if (config.upstream === undefined && config.upstream_headers.size > 0)
    report(
      ['upstream_headers'],
      'needs the top-level upstream. A route with its own upstream takes its own upstream_headers',
    );
  const own = given.map((route, index) =>
    ownDestination(config, route, folder, (within, message) => {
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
  return {
    agent: config.upstream === undefined ? undefined : destinationAt(config.upstream, config.upstream_headers),
    byRoute,
  };
}

/** Returns nothing for a built-in route of a config that has no top-level `upstream`. */
export function destinationFor({ agent, byRoute }: Destinations, route: Route | undefined): Destination | undefined {
  return (route && byRoute.get(route)) ?? agent;
}
