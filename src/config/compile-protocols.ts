import { InputError } from '../core/input-error.js';
import { checkEntry } from '../protocols/call-table.js';
import type { ProtocolDefinition } from '../protocols/protocol-interface.js';
import { type Protocol, PROTOCOL_DEFINITIONS } from '../protocols/registry.js';
import type { Route } from '../protocols/route.js';
import type { RouteConfig } from './policy-schema.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

export function protocolsInUse({ policy }: Config): ProtocolDefinition<Protocol>[] {
  return PROTOCOL_DEFINITIONS.filter(({ name }) => policy.routes.some(({ protocol }) => protocol === name));
}

/** `report` takes paths within the route. */
export function compileProtocolRoute(
  protocol: ProtocolDefinition<Protocol>,
  { action, path, method, stream, calls }: RouteConfig,
  report: Report,
): Route {
  if (stream) report(['stream'], 'cannot be set with a protocol: the body must be read, and answers stream anyway');
  if (method) report(['method'], 'cannot be set with a protocol, which has its own HTTP methods');
  for (const entry of calls.keys()) {
    try {
      checkEntry(protocol.methods, entry);
      if (calls.has(`${entry}:*`)) throw new InputError(`means the same as ${entry}:*`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(['calls', entry], error.message);
    }
  }
  return protocol.route(action, path, calls);
}
