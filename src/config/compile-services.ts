import { SERVICE_ACTION } from '../policy/intent.js';
import { RouteTable } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import { protocolsOf } from './compile-policy.js';
import { compileEntry, compileRoute, type PolicyParts } from './compile-routes.js';
import { type Destination, destinationAt, type Destinations } from './destinations.js';
import type { ServiceConfig, ServiceRouteConfig } from './outbound-schema.js';
import type { Config } from './schema.js';
import { type Report, reportWithin } from './yaml-file.js';

/** A server that the agent calls through the gateway. It has none of the gateway's built-in paths. */
export interface Service {
  readonly routes: RouteTable;
  readonly destinations: Destinations;
}

function checkOptions(given: ServiceRouteConfig, report: Report): void {
  const isSet = {
    upstream: given.upstream !== undefined,
    upstream_headers: given.upstream_headers.size > 0,
    command: given.command !== undefined,
    env: given.env.size > 0,
    other_signatures: given.other_signatures === 'forward',
  };
  for (const [key, set] of Object.entries(isSet))
    if (set) report([key], "cannot be set here: a service's calls go to its url, with its headers");
  if (given.on_hold === 'queue') report(['on_hold'], 'cannot be queue: a call to a service always waits');
}

function serviceRoute(service: string, given: ServiceRouteConfig, policy: PolicyParts, report: Report): Route {
  checkOptions(given, report);
  const place = `${service} ${given.path}`;
  const name = given.method ? `${given.method.join(',')} at ${place}` : place;
  const action = compileEntry(given.action, { name, action: SERVICE_ACTION }, policy, reportWithin(report, ['action']));
  const onHold = given.stream ? undefined : 'wait';
  return { ...compileRoute({ ...given, action, on_hold: onHold }, policy, report, place), service };
}

function compileService(name: string, given: ServiceConfig, policy: PolicyParts, report: Report): Service {
  const routes = given.routes.map((route, index) =>
    serviceRoute(name, route, policy, reportWithin(report, ['routes', index])),
  );
  const at = (isEndpoint: boolean): Destination => ({
    ...destinationAt(given.url, given.headers, isEndpoint),
    service: name,
  });
  // An MCP server has one URL, and `/mcp/` is not `/mcp`.
  const atOwnUrl = routes.filter(({ path }, index) => path === '/' && given.routes[index]?.protocol === 'mcp');
  const ofProtocols = protocolsOf(given.routes).flatMap(({ extraRoutes = [] }) => extraRoutes);
  return {
    routes: new RouteTable([...routes, ...ofProtocols], 'none'),
    destinations: { agent: at(false), byRoute: new Map(atOwnUrl.map((route) => [route, at(true)])) },
  };
}

export function compileServices({ outbound }: Config, policy: PolicyParts, report: Report): Map<string, Service> {
  const services = [...(outbound?.services ?? [])].map(([name, given]): [string, Service] => [
    name,
    compileService(name, given, policy, reportWithin(report, ['outbound', 'services', name])),
  ]);
  return new Map(services);
}
