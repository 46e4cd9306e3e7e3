import type { Permit } from '../admission/permit.js';
import { type Destination, destinationFor } from '../config/destinations.js';
import { Refusal } from '../core/refusal.js';

/** The server that gets this request. Throws a `Refusal` if the config names none. */
export function destinationOf({ snapshot, request }: Permit): Destination {
  const destination = destinationFor(snapshot.destinations, request.route);
  if (destination) return destination;
  throw new Refusal('upstream_unreachable', 'The gateway has no upstream for this path.');
}

/** The path and query to ask the server for. A caller cannot add to a query that the config has fixed. */
export function targetAt({ basePath, endpoint }: Destination, target: string): string {
  if (endpoint === undefined) return basePath + target;
  return endpoint.includes('?') ? endpoint : endpoint + target.replace(/^[^?]*/, '');
}
