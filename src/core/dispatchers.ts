import { createRequire } from 'node:module';
import type * as Undici from 'undici';

const require = createRequire(import.meta.url);

/**
 * undici's entry point also loads its fetch, WebSocket, cache and mocks, which is a fifth of the gateway's start and
 * 10 MB. This takes the same classes from their own files, or from the entry point if a release has moved those.
 */
function load(): Pick<typeof Undici, 'Agent' | 'Client' | 'Pool'> {
  try {
    const { prototype } = require('undici/lib/dispatcher/dispatcher.js') as typeof Undici.Dispatcher;
    prototype.request = require('undici/lib/api/api-request.js') as Undici.Dispatcher['request'];
    return {
      Agent: require('undici/lib/dispatcher/agent.js') as typeof Undici.Agent,
      Client: require('undici/lib/dispatcher/client.js') as typeof Undici.Client,
      Pool: require('undici/lib/dispatcher/pool.js') as typeof Undici.Pool,
    };
  } catch {
    return require('undici') as typeof Undici;
  }
}

/** Of undici's calls, they are sure to have only `dispatch` and `request`. */
export const { Agent, Client, Pool } = load();
export type Agent = Undici.Agent;
export type Pool = Undici.Pool;

/** Where a dispatcher is to send a request for this URL. */
export function destinationOf(url: string | URL): { origin: string; path: string } {
  const { origin, pathname, search } = new URL(url);
  return { origin, path: pathname + search };
}
