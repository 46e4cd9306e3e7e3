import { badRequest } from '../core/refusal.js';
import type { ProtocolAdapter } from './adapter.js';
import { callDigest } from './call-digest.js';
import { CallTable, type Method, type Methods } from './call-table.js';
import { isPlainObject, type JsonObject } from './json-body.js';
import { peekRpc, isRpcId, isPolicyOutcome, readRpc, RPC_CODES, rpcError, RpcRefusal } from './json-rpc.js';
import { requireNotInQuery } from './key-spelling.js';
import { requireHeadersAgree, requireUnambiguousHeaders, SESSION_HEADER } from './mcp-headers.js';
import type { ProtocolDefinition } from './protocol-interface.js';
import type { Call, RouteRequest, Route } from './route.js';

const each = (method: Method, ...names: string[]): [string, Method][] => names.map((name) => [name, method]);

const MCP_METHODS: Methods = new Map([
  ...each({ doesWork: true, namedBy: 'name' }, 'tools/call', 'prompts/get'),
  ...each({ doesWork: true, namedBy: 'uri' }, 'resources/read', 'resources/subscribe'),
  ...each({ doesWork: true }, 'tasks/get', 'tasks/result', 'tasks/update', 'tasks/cancel'),
  ...each({}, 'initialize', 'server/discover', 'ping', 'completion/complete', 'logging/setLevel'),
  ...each({}, 'tools/list', 'prompts/list', 'resources/list', 'resources/templates/list', 'tasks/list'),
  ...each({}, 'resources/unsubscribe', 'subscriptions/listen'),
]);

const MAX_SUBSCRIPTIONS = 1000;

/** Operations that are not requests, and so have no method of their own. */
const OTHER_OPERATIONS = ['GET', 'DELETE', 'notification', 'response'];

/** Clients put progress tokens, traces and ids of their own under `_meta`, and change them on each retry. */
const OMITTED_FROM_DIGEST = { id: true, params: { _meta: true } } as const;

const ADAPTER: ProtocolAdapter = {
  hasSessions: true,
  render(request, notice) {
    const { id, method, params } = peekRpc(request);
    const expectsToolResult = method === 'tools/call' && isPlainObject(params) && params.task === undefined;
    if (id === undefined || !expectsToolResult || !isPolicyOutcome(notice)) return rpcError(id, notice);
    // Clients show a failed tool result to their model, but often hide a protocol error.
    const content = [{ type: 'text', text: notice.text }];
    const result = { resultType: 'complete', isError: true, content, _meta: { cortexgate: notice.detail } };
    return { status: 200, body: { jsonrpc: '2.0', id, result } };
  },
};

/** In MCP's stateless revision, the call that opens a stream also subscribes to resources. */
function subscriptionsIn(table: CallTable, params: JsonObject | undefined): string[] {
  const uris = params?.object('notifications')?.field('resourceSubscriptions') ?? [];
  if (!Array.isArray(uris) || !uris.every((uri) => typeof uri === 'string'))
    throw new RpcRefusal(RPC_CODES.invalidParams, 'resourceSubscriptions must be a list of URIs.');
  if (uris.length > MAX_SUBSCRIPTIONS)
    throw new RpcRefusal(RPC_CODES.invalidParams, `One call may subscribe to up to ${MAX_SUBSCRIPTIONS} resources.`);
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
  // Read only to refuse a repeated or respelled key.
  for (const key of ['arguments', '_meta']) params?.field(key);
  return {
    operation: name ? table.named(method, name) : method,
    additionalOperations: method === 'subscriptions/listen' ? subscriptionsIn(table, params) : undefined,
    awaited: id === undefined ? undefined : { id, digest: callDigest(request, OMITTED_FROM_DIGEST) },
  };
}

/** MCP over streamable HTTP, with sessions or without. */
export function mcpRoute(action: string, path: string, calls: ReadonlyMap<string, string>): Route {
  const table = new CallTable(MCP_METHODS, action, calls);
  return {
    path,
    adapter: ADAPTER,
    actions: table.actions,
    actionFor: (operation = '') => (OTHER_OPERATIONS.includes(operation) ? action : table.actionFor(operation)),
    read(request) {
      const { method, headers, target, body } = request;
      requireUnambiguousHeaders(headers);
      requireNotInQuery(target.query, ['sessionId', SESSION_HEADER]);
      const session = headers.get(SESSION_HEADER)?.[0];
      if (method === 'POST') return { ...readMessage(table, request), session, json: true };
      if (body.length > 0) throw badRequest('Send MCP messages with POST.');
      requireHeadersAgree(headers);
      return { operation: method === 'HEAD' ? 'GET' : method, session };
    },
  };
}

export const mcp: ProtocolDefinition<'mcp'> = { name: 'mcp', methods: MCP_METHODS, route: mcpRoute };
