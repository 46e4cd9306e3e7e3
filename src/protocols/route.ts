import type { Name } from '../core/names.js';
import type { ProtocolAdapter, RawRequest } from './adapter.js';
import type { RpcId } from './json-rpc.js';
import type { Separator } from './target.js';
import type { TaskIds } from './task-ids.js';

/** A request that matched a route. */
export interface RouteRequest extends RawRequest {
  /** The values of the `{name}` segments in the route's path. */
  parameters: Readonly<Record<string, string>>;
  /** The proven actor, if there is one. */
  actor: Name | undefined;
}

/** The parts of a request that a decision reads. They are claims by the caller, which admission has yet to check. */
export interface Call {
  /** Picks among a route's actions: a poll type, for example. Receipts keep it, so that a policy can be replayed. */
  operation?: string;
  sender?: Name;
  recipient?: Name;
  /** Whose inbox is read. */
  inbox?: Name;
  declaredClass?: string;
  /** The body was read as JSON, so it must be forwarded with a JSON content type. */
  json?: boolean;
  /** The keys under which a JSON body has what rules see as `args`. By default that is the whole body. */
  argumentsAt?: readonly string[];
  /** Further operations that the call carries out. Each must be admitted too. */
  additionalOperations?: readonly string[];
  /** The response is a stream of later events, which has no end of its own. */
  subscribes?: true;
  /** The MCP session that the call belongs to. */
  session?: string;
  /** Set where the caller waits for a response. Retries of a call have the same digest. */
  awaited?: { id?: RpcId; digest(): string; followUps?: FollowUps };
  /** The id of a request that the caller no longer waits for. */
  cancels?: RpcId;
  /** With `own_tasks`: the tasks that the call names. */
  tasks?: readonly string[];
  /** With `pin_tools`: the page that a `tools/list` asks for, which is empty for the first. */
  cursor?: string;
}

/** For a call that the server may answer by asking for it again, with more input. */
export interface FollowUps {
  /** Set if this call is written as a follow-up. */
  ownDigest?: () => string;
  /** The digest of the follow-up that this message of the server asks for, if it asks for one. */
  digestAfter(message: unknown): string | undefined;
}

export interface Route {
  /** Upper case; absent for any method. GET stands for HEAD too. */
  methods?: readonly string[];
  path: string;
  /** The body is piped, not read. */
  stream?: boolean;
  /** Set on a route under `outbound.services`. */
  service?: string;
  /** A plain route whose held requests wait for a pass. Even a GET can then be held. */
  waits?: boolean;
  /** Seconds for which a held call stays open, in place of `limits.hold_wait`. */
  holdWait?: number;
  /** A signature that is not for this gateway goes to the agent unchecked, and proves nothing. */
  forwardsOtherSignatures?: boolean;
  /** What the part of a path that the final `/**` matches may hold. */
  allowInPath?: readonly Separator[];
  /** Set on a route with a `protocol`. */
  adapter?: ProtocolAdapter;
  filtersLists?: boolean;
  pinsTools?: boolean;
  /** Set with `own_tasks`. Routes with the same `scope` and service lead to the same tasks. */
  ownTasks?: TaskIds & { scope: string };
  /** Every action that the route can carry. */
  actions: readonly string[];
  /** Throws a `Refusal` for a request that is ambiguous or malformed. */
  read(request: RouteRequest): Call;
  /** The name of an action or of a short form. Returns undefined if the route has no such operation. */
  actionFor(operation: string | undefined): string | undefined;
  /** The same for the further patterns that match the operation. The strictest outcome of them all applies. */
  otherActionsFor?(operation: string): readonly string[];
  /** For an operation without an action: those that it has if a server reads its name in another way. */
  possibleActionsFor?(operation: string): readonly string[];
}

/** A route with one action. It does not inspect requests unless `read` is given. */
export function plainRoute(
  action: string,
  where: Pick<Route, 'methods' | 'path' | 'stream'>,
  read: Route['read'] = () => ({}),
): Route {
  return { ...where, actions: [action], read, actionFor: () => action };
}

/** Tells a route from one of the same path at a service, for what is stored about its server. */
export function routeName({ service, path }: Pick<Route, 'service' | 'path'>): string {
  return service === undefined ? path : `${service}:${path}`;
}

export function acceptsMethod({ methods }: Pick<Route, 'methods'>, method: string): boolean {
  return methods === undefined || methods.includes(method === 'HEAD' ? 'GET' : method);
}

export function isRead(method: string): boolean {
  return method === 'GET' || method === 'HEAD';
}
