import { createRequire } from 'node:module';
import type * as Undici from 'undici';

const require = createRequire(import.meta.url);

/** Throws unless that file of undici is a class or a function. */
function part(path: string): unknown {
  const exported: unknown = require(`undici/lib/${path}.js`);
  if (typeof exported !== 'function') throw new Error(`undici's ${path} has changed`);
  return exported;
}

/**
 * undici's entry point also loads its fetch, WebSocket, cache and mocks, which is a sixth of the gateway's start and
 * 10 MB. This takes the same classes from their own files, or from the entry point if a release has changed those.
 */
function load(): Pick<typeof Undici, 'Agent' | 'Client' | 'Pool' | 'buildConnector'> {
  try {
    const { prototype } = part('dispatcher/dispatcher') as typeof Undici.Dispatcher;
    prototype.request = part('api/api-request') as Undici.Dispatcher['request'];
    return {
      Agent: part('dispatcher/agent') as typeof Undici.Agent,
      Client: part('dispatcher/client') as typeof Undici.Client,
      Pool: part('dispatcher/pool') as typeof Undici.Pool,
      buildConnector: part('core/connect') as typeof Undici.buildConnector,
    };
  } catch {
    return require('undici') as typeof Undici;
  }
}

/** Of undici's calls, they are sure to have only `dispatch` and `request`. */
export const { Agent, Client, Pool, buildConnector } = load();
export type Agent = Undici.Agent;
export type Pool = Undici.Pool;

/** Where a dispatcher is to send a request for this URL. */
export function destinationOf(url: string | URL): { origin: string; path: string } {
  const { origin, pathname, search } = new URL(url);
  return { origin, path: pathname + search };
}
