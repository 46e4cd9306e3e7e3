import type { Intent } from '../policy/intent.js';
import type { Methods } from './call-table.js';
import type { Route } from './route.js';

export interface ProtocolDefinition<ProtocolName extends string> {
  /** The value of a route's `protocol` in the config. */
  name: ProtocolName;
  /** The methods that a route's `calls` may name. */
  methods: Methods;
  /** Set if entries of `calls` can add methods, as for a protocol's extensions. */
  methodsWith?(entries: Iterable<string>): Methods;
  /** Builds one configured route. `action` is for calls that need no entry under `calls`. */
  route(action: string, path: string, calls: ReadonlyMap<string, string>): Route;
  /** Added after the configured routes, if any of them uses this protocol. */
  extraRoutes?: readonly Route[];
  /** Added to the built-in intents, if any route uses this protocol. The config can override them. */
  intents?: readonly Intent[];
}
