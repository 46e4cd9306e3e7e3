import { Refusal } from '../core/refusal.js';
import { CallTable, type Method, type Methods } from './call-table.js';
import { callDigest, type ProtocolAdapter } from './adapter.js';
import { isPlainObject, type JsonObject } from './json-body.js';
import { glimpseRpc, isRpcId, isVerdict, readRpc, RPC_CODES, rpcError, RpcRefusal } from './json-rpc.js';
import { requireNotInQuery } from './key-spelling.js';
import { requireHeadersAgree, requirePlainHeaders, SESSION_HEADER } from './mcp-headers.js';
import type { Call, RouteRequest, Route } from './route.js';

const each = (method: Method, ...names: string[]): [string, Method][] => names.map((name) => [name, method]);

export const MCP_METHODS: Methods = new Map([
  ...each({ works: true, namedBy: 'name' }, 'tools/call', 'prompts/get'),
  ...each({ works: true, namedBy: 'uri' }, 'resources/read', 'resources/subscribe'),
  ...each({ works: true }, 'tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel'),
  ...each({}, 'initialize', 'server/discover', 'ping', 'completion/complete', 'logging/setLevel'),
  ...each({}, 'tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'tasks/list'),
  ...each({}, 'resources/unsubscribe', 'subscriptions/listen'),
]);

const MOST_SUBSCRIPTIONS = 1000;

/** Operations that are not requests, and so have no method of their own. */
const OTHER_OPERATIONS = ['GET', 'DELETE', 'notification', 'response'];

/** Clients put progress tokens, traces and ids of their own under `_meta`, and change them on each try. */
const NOT_PART_OF_THE_CALL = { id: true, params: { _meta: true } } as const;

const MCP: ProtocolAdapter = {
  protocol: 'mcp',
  render(asked, notice) {
    const { id, method, params } = glimpseRpc(asked);
    const expectsToolResult = method === 'tools/call' && isPlainObject(params) && params.task === undefined;
    if (id === undefined || !expectsToolResult || !isVerdict(notice)) return rpcError(id, notice);
    // A model is shown a tool's failure, and often not a protocol error.
    const content = [{ type: 'text', text: notice.text }];
    const result = { resultType: 'complete', isError: true, content, _meta: { cortexgate: notice.detail } };
    return { status: 200, body: { jsonrpc: '2.0', id, result } };
  },
};

/** The stateless revision subscribes to resources as it opens a stream. */
function subscriptionsIn(table: CallTable, params: JsonObject | undefined): string[] {
  const uris = params?.object('notifications')?.field('resourceSubscriptions') ?? [];
  if (!Array.isArray(uris) || !uris.every((uri) => typeof uri === 'string'))
    throw new RpcRefusal(RPC_CODES.invalidParams, 'resourceSubscriptions must be a list of URIs.');
  if (uris.length > MOST_SUBSCRIPTIONS)
    throw new RpcRefusal(RPC_CODES.invalidParams, `One call may subscribe to up to ${MOST_SUBSCRIPTIONS} resources.`);
  return uris.map((uri) => table.named('resources/subscribe', uri));
}

function readMessage(table: CallTable, request: RouteRequest): Call {
  const { id, method, params } = readRpc(request);
  const known = MCP_METHODS.get(method ?? '');
  if (method === undefined || (id === undefined && method.startsWith('notifications/'))) {
    requireHeadersAgree(request.headers, method);
    const cancelled = method === 'notifications/cancelled' ? params?.field('requestId') : undefined;
    return { operation: method ? 'notification' : 'response', cancels: isRpcId(cancelled) ? cancelled : undefined };
  }
  if (!known) return { operation: table.unknown(method) };

  const name = known.namedBy && params?.text(known.namedBy);
  if (known.namedBy && !name) throw new RpcRefusal(RPC_CODES.invalidParams, `${method} needs params.${known.namedBy}.`);
  requireHeadersAgree(request.headers, method, method.startsWith('tasks/') ? params?.text('taskId') : name);
  for (const key of ['arguments', '_meta']) params?.field(key);
  return {
    operation: name ? table.named(method, name) : method,
    additionalOperations: method === 'subscriptions/listen' ? subscriptionsIn(table, params) : undefined,
    awaited: id === undefined ? undefined : { id, digest: callDigest(request, NOT_PART_OF_THE_CALL) },
  };
}

/** MCP over streamable HTTP, with sessions or without. */
export function mcpRoute(action: string, path: string, calls: ReadonlyMap<string, string>): Route {
  const table = new CallTable(MCP_METHODS, action, calls);
  return {
    path,
    adapter: MCP,
    actions: table.actions,
    actionFor: (operation = '') => (OTHER_OPERATIONS.includes(operation) ? action : table.actionFor(operation)),
    read(request) {
      const { method, headers, target, body } = request;
      requirePlainHeaders(headers);
      requireNotInQuery(target.query, ['sessionId', SESSION_HEADER]);
      const session = headers.get(SESSION_HEADER)?.[0];
      if (method === 'POST') return { ...readMessage(table, request), session, json: true };
      if (body.length > 0) throw new Refusal('bad_request', 'Send MCP messages with POST.');
      requireHeadersAgree(headers);
      return { operation: method === 'HEAD' ? 'GET' : method, session };
    },
  };
}
