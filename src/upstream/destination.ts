import type { ConnectionOptions } from 'node:tls';
import type { Permit } from '../admission/permit.js';
import { routingOf } from '../admission/routes.js';
import { type Destination, destinationFor } from '../config/destinations.js';
import type { Snapshot } from '../config/snapshot.js';
import { Refusal } from '../core/refusal.js';

/** The server that gets this request. Throws a `Refusal` if the config names none. */
export function destinationOf({ snapshot, request }: Permit): Destination {
  const { destinations } = routingOf(snapshot, request.service);
  const destination = destinationFor(destinations, request.route);
  if (destination) return destination;
  throw new Refusal('upstream_unreachable', 'The gateway has no upstream for this path.');
}

/** The path and query to ask the server for. A caller cannot add to a query that the config has fixed. */
export function targetAt({ basePath, endpoint }: Destination, target: string): string {
  if (endpoint === undefined) return basePath + target;
  return endpoint.includes('?') ? endpoint : endpoint + target.replace(/^[^?]*/, '');
}

/** `upstream_tls` is for the agent. A service is checked against the usual authorities, and is shown no certificate. */
export function tlsFor({ certificates }: Snapshot, { service }: Destination): ConnectionOptions {
  return { ...(service === undefined ? certificates.upstream : undefined), rejectUnauthorized: true };
}
