import { sha256Hex } from '../core/hash.js';
import type { Route, RouteRequest } from './route.js';

/** The SDKs of Stripe, OpenAI and others obey these. A retry of a call that has had its pass would make a new hold. */
export const NO_RETRY_HEADERS = { 'x-should-retry': 'false', 'stripe-should-retry': 'false' } as const;

/** The same bytes can say something else under another type, so an approval covers the type too. */
function digestOf({ method, target, headers, body }: RouteRequest): string {
  const type = [headers.get('content-type'), headers.get('content-encoding')];
  return sha256Hex(JSON.stringify([method, target.raw, body.length > 0 ? [type, sha256Hex(body)] : null]));
}

/** A plain route whose held requests wait for a pass, as MCP and A2A calls do. */
export function waitingRoute(route: Route): Route {
  return {
    ...route,
    waits: true,
    read(request) {
      let digest: string | undefined;
      return { ...route.read(request), awaited: { digest: () => (digest ??= digestOf(request)) } };
    },
  };
}
