import { InputError } from '../core/input-error.js';
import { A2A_METHODS, a2aRoute } from '../protocols/a2a.js';
import { checkEntry } from '../protocols/call-table.js';
import type { Protocol } from '../protocols/adapter.js';
import { MCP_METHODS, mcpRoute } from '../protocols/mcp.js';
import type { Route } from '../protocols/route.js';
import type { RouteConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import type { KeyPath } from './yaml-file.js';

const BY_PROTOCOL = {
  mcp: { methods: MCP_METHODS, route: mcpRoute },
  a2a: { methods: A2A_METHODS, route: a2aRoute },
};

export function servesA2a({ policy }: Config): boolean {
  return policy.routes.some(({ protocol }) => protocol === 'a2a');
}

/** `report` takes paths within the route. */
export function compileProtocolRoute(
  protocol: Protocol,
  { action, path, method, stream, calls }: RouteConfig,
  report: (path: KeyPath, message: string) => void,
): Route {
  const { methods, route } = BY_PROTOCOL[protocol];
  if (stream) report(['stream'], 'cannot be set with a protocol: the body must be read, and answers stream anyway');
  if (method) report(['method'], 'cannot be set with a protocol, which has its own HTTP methods');
  for (const entry of calls.keys()) {
    try {
      checkEntry(methods, entry);
      if (calls.has(`${entry}:*`)) throw new InputError(`means the same as ${entry}:*`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(['calls', entry], error.message);
    }
  }
  return route(action, path, calls);
}
