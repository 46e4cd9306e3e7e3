import { badRequest } from '../core/refusal.js';
import type { ProtocolAdapter } from './adapter.js';
import { callDigest } from './call-digest.js';
import { CallTable } from './call-table.js';
import { isPlainObject, type JsonObject } from './json-body.js';
import {
  isPolicyOutcome,
  peekRpc,
  readRpc,
  RPC_CODES,
  rpcError,
  rpcIdOf,
  RpcRefusal,
  rpcResponse,
} from './json-rpc.js';
import { requireNotInQuery } from './key-spelling.js';
import { followUpsOf } from './mcp-follow-ups.js';
import { requireHeadersAgree, requireUnambiguousHeaders, SESSION_HEADER, UnknownSession } from './mcp-headers.js';
import { MCP_METHODS, MethodEntries, methodsWith } from './mcp-methods.js';
import type { ProtocolDefinition } from './protocol-interface.js';
import type { Call, RouteRequest, Route } from './route.js';

const MAX_SUBSCRIPTIONS = 1000;

const ARGUMENTS_AT = ['params', 'arguments'];

/** Operations that are not requests, and so have no method of their own. */
const OTHER_OPERATIONS = ['GET', 'DELETE', 'notification', 'response'];

/** Clients put progress tokens, traces and ids of their own under `_meta`, and change them on each retry. */
const OMITTED_FROM_DIGEST = { id: true, params: { _meta: true } } as const;

const ADAPTER: ProtocolAdapter = {
  hasSessions: true,
  render(request, notice) {
    if (notice.refusal instanceof UnknownSession) {
      // Clients know the official server's response by its code and its message, and then initialize again.
      const error = { code: RPC_CODES.sessionNotFound, message: 'Session not found', data: notice.detail };
      return { status: 404, body: rpcResponse(undefined, { error }) };
    }
    const { id, method, params } = peekRpc(request);
    const expectsToolResult = method === 'tools/call' && isPlainObject(params) && params.task === undefined;
    if (id === undefined || !expectsToolResult || !isPolicyOutcome(notice)) return rpcError(id, notice);
    // Clients show a failed tool result to their model, but often hide a protocol error.
    const content = [{ type: 'text', text: notice.text }];
    const result = { resultType: 'complete', isError: true, content, _meta: { cortexgate: notice.detail } };
    return { status: 200, body: rpcResponse(id, { result }) };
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

function readMessage(table: CallTable, extensions: MethodEntries, request: RouteRequest): Call {
  const { id, method, params } = readRpc(request);
  const known = MCP_METHODS.get(method ?? '');
  if (method === undefined || (id === undefined && method.startsWith('notifications/'))) {
    requireHeadersAgree(request.headers, method);
    const cancelled = method === 'notifications/cancelled' ? params?.field('requestId') : undefined;
    const cancels = rpcIdOf(cancelled, request.body, 'params', 'requestId');
    return { operation: method ? 'notification' : 'response', cancels };
  }
  const awaited =
    id === undefined
      ? undefined
      : { id, digest: callDigest(request, OMITTED_FROM_DIGEST), followUps: followUpsOf(request, params) };
  if (!known) {
    const unrouted = table.unknown(method, MCP_METHODS.keys());
    extensions.requireSpelling(method);
    if (extensions.entryFor(method) === undefined) return { operation: unrouted };
    // Only the extension knows which parameter `Mcp-Name` repeats, and no name bears on the action.
    requireHeadersAgree(new Map([...request.headers].filter(([header]) => header !== 'mcp-name')), method);
    for (const key of ['arguments', '_meta']) params?.field(key);
    return { operation: method, awaited };
  }

  const name = known.namedBy && params?.text(known.namedBy);
  if (known.namedBy && !name) throw new RpcRefusal(RPC_CODES.invalidParams, `${method} needs params.${known.namedBy}.`);
  requireHeadersAgree(request.headers, method, method.startsWith('tasks/') ? params?.text('taskId') : name);
  // Read only to refuse a repeated or respelled key.
  for (const key of ['arguments', '_meta']) params?.field(key);
  return {
    operation: name ? table.named(method, name) : method,
    additionalOperations: method === 'subscriptions/listen' ? subscriptionsIn(table, params) : undefined,
    subscribes: known.subscribes,
    awaited,
  };
}

/** MCP over streamable HTTP, with sessions or without. */
export function mcpRoute(action: string, path: string, calls: ReadonlyMap<string, string>): Route {
  const extensions = new MethodEntries(calls.keys());
  const table = new CallTable(methodsWith(calls.keys()), action, extensions.expand(calls));
  return {
    path,
    adapter: ADAPTER,
    actions: table.actions,
    actionFor: (operation = '') =>
      OTHER_OPERATIONS.includes(operation) ? action : table.actionsFor(extensions.entryFor(operation) ?? operation)[0],
    otherActionsFor: (operation) => table.actionsFor(operation).slice(1),
    possibleActionsFor: (operation) => table.actionsByReading(operation).flat(),
    read(request) {
      const { method, headers, target, body } = request;
      requireUnambiguousHeaders(headers);
      requireNotInQuery(target.query, ['sessionId', SESSION_HEADER]);
      const session = headers.get(SESSION_HEADER)?.[0];
      if (method === 'POST')
        return { ...readMessage(table, extensions, request), session, json: true, argumentsAt: ARGUMENTS_AT };
      if (body.length > 0) throw badRequest('Send MCP messages with POST.');
      requireHeadersAgree(headers);
      return { operation: method === 'HEAD' ? 'GET' : method, session };
    },
  };
}

export const mcp: ProtocolDefinition<'mcp'> = { name: 'mcp', methods: MCP_METHODS, methodsWith, route: mcpRoute };
