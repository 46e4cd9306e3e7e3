import type { HeaderFields } from '../core/headers.js';
import type { Name } from '../core/names.js';
import type { ProtocolAdapter } from './adapter.js';
import type { Target } from './target.js';

/** What a route needs in order to read a request. */
export interface RouteRequest {
  method: string;
  target: Target;
  parameters: Readonly<Record<string, string>>;
  headers: HeaderFields;
  /** Empty on a streamed route. */
  body: Buffer;
  /** The proven actor, if there is one. */
  actor: Name | undefined;
  maxJsonDepth: number;
}

/** What a request says that bears on the decision. Whether the caller may say it is judged later. */
export interface Call {
  /** Picks among a route's actions: a poll type, for example. Receipts keep it, so that a policy can be replayed. */
  operation?: string;
  sender?: Name;
  recipient?: Name;
  /** Whose inbox is read. */
  inbox?: Name;
  declaredClass?: string;
  /** The body was judged as JSON, so the agent must not be told that it is anything else. */
  json?: boolean;
  /** Further operations that the call carries out. Each must be admitted too. */
  additionalOperations?: readonly string[];
  /** The MCP session that it is sent in. */
  session?: string;
  /** Set where the caller waits for an answer. Tries of one call have one digest. */
  awaited?: { id?: string | number; digest(): string };
  /** The id of a request that the caller no longer waits for. */
  cancels?: string | number;
}

export interface Route {
  /** Upper case; absent for any method. GET stands for HEAD too. */
  methods?: readonly string[];
  path: string;
  /** The body is piped, not read. */
  stream?: boolean;
  /** Set for MCP and A2A. */
  adapter?: ProtocolAdapter;
  /** Every action that the route can carry. */
  actions: readonly string[];
  /** Throws a `Refusal` for a request that could be read in two ways, or in none. */
  read(request: RouteRequest): Call;
  /** Nothing, where the route carries no such operation. */
  actionFor(operation: string | undefined): string | undefined;
}

/** A route with one action, of whose requests nothing is read unless `read` is given. */
export function plainRoute(
  action: string,
  where: Pick<Route, 'methods' | 'path' | 'stream'>,
  read: Route['read'] = () => ({}),
): Route {
  return { ...where, actions: [action], read, actionFor: () => action };
}

export function acceptsMethod({ methods }: Pick<Route, 'methods'>, method: string): boolean {
  return methods === undefined || methods.includes(method === 'HEAD' ? 'GET' : method);
}

export function isRead(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}
