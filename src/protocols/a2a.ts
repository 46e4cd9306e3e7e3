import { DARK } from '../core/posture.js';
import { badRequest, orRefusal, Refusal } from '../core/refusal.js';
import { newIntent } from '../policy/intent.js';
import { CARD, CARD_PATHS, restOperation } from './a2a-paths.js';
import { restResponse } from './a2a-rest-responses.js';
import type { Notice, RawRequest, RenderedResponse } from './adapter.js';
import { callDigest } from './call-digest.js';
import { CallTable, type Method, type Methods } from './call-table.js';
import { type JsonObject, readJsonObject } from './json-body.js';
import { peekRpc, readRpc, rpcError } from './json-rpc.js';
import { queryKeys } from './key-spelling.js';
import type { ProtocolDefinition } from './protocol-interface.js';
import { type Call, plainRoute, type RouteRequest, type Route } from './route.js';

/** The action of a request for the public agent card. */
export const CARD_ACTION = 'a2a_card';

const REGISTER_PUSH = 'CreateTaskPushNotificationConfig';

const METHODS: [name: string, legacyName: string | undefined, method: Method][] = [
  ['SendMessage', 'message/send', { doesWork: true }],
  ['SendStreamingMessage', 'message/stream', { doesWork: true }],
  ['CancelTask', 'tasks/cancel', { doesWork: true }],
  [REGISTER_PUSH, 'tasks/pushNotificationConfig/set', { doesWork: true }],
  ['DeleteTaskPushNotificationConfig', 'tasks/pushNotificationConfig/delete', { doesWork: true }],
  ['GetTask', 'tasks/get', {}],
  ['ListTasks', undefined, {}],
  ['SubscribeToTask', 'tasks/resubscribe', { subscribes: true }],
  ['GetTaskPushNotificationConfig', 'tasks/pushNotificationConfig/get', {}],
  ['ListTaskPushNotificationConfigs', 'tasks/pushNotificationConfig/list', {}],
  ['GetExtendedAgentCard', 'agent/getAuthenticatedExtendedCard', {}],
];

const A2A_METHODS: Methods = new Map(METHODS.map(([name, , method]) => [name, method]));
const BY_WIRE_NAME = new Map(METHODS.flatMap(([name, legacy]) => [name, legacy ?? name].map((wire) => [wire, name])));

/** The name in A2A 1.0 of a JSON-RPC method of either version. */
export function a2aOperation(method: string): string | undefined {
  return BY_WIRE_NAME.get(method);
}

/** The key of a push address in 1.0, 0.3 JSON-RPC and 0.3 REST. All three are checked, since a server may accept any. */
const PUSH_KEYS = [
  ['taskPushNotificationConfig', 'task_push_notification_config'],
  ['pushNotificationConfig', 'push_notification_config'],
  ['pushNotification', 'push_notification'],
] as const;

/** A client gives each retry a new message id, as it does a new JSON-RPC id. */
const MESSAGE_ID = { message: { messageId: true, message_id: true } } as const;
/** These headers change how a server interprets the body. */
const DIGEST_HEADERS = ['a2a-version', 'a2a-extensions', 'x-a2a-extensions'];

function additionalOperationsOf(operation: string, params: JsonObject | undefined): string[] | undefined {
  if (operation !== 'SendMessage' && operation !== 'SendStreamingMessage') return undefined;
  // Read only to refuse an ambiguous message id, which the call digest leaves out.
  params?.object('message')?.text('messageId', 'message_id');
  const configuration = params?.object('configuration');
  const addresses = PUSH_KEYS.map(([key, alias]) => configuration?.field(key, alias) ?? undefined);
  return addresses.some((address) => address !== undefined) ? [REGISTER_PUSH] : undefined;
}

function readJsonRpc(table: CallTable, request: RouteRequest): Call {
  const { id, method, params } = readRpc(request);
  if (method === undefined) throw badRequest('An A2A request needs a method.');
  const operation = BY_WIRE_NAME.get(method);
  if (!operation) return { operation: table.unknown(method, BY_WIRE_NAME.keys()), json: true };
  const digest = callDigest(request, { id: true, params: MESSAGE_ID }, DIGEST_HEADERS);
  const awaited = id === undefined ? undefined : { id, digest };
  return {
    operation,
    additionalOperations: additionalOperationsOf(operation, params),
    subscribes: A2A_METHODS.get(operation)?.subscribes,
    awaited,
    json: true,
    argumentsAt: ['params'],
  };
}

/** Python's 0.3 client reads the response to these methods only as an event stream. Clients of 1.0 also read JSON. */
const LEGACY_STREAMS: readonly unknown[] = ['message/stream', 'tasks/resubscribe'];

function jsonRpcResponse(request: RawRequest, notice: Notice): RenderedResponse {
  const { id, method } = peekRpc(request);
  const { status, body } = rpcError(id, notice);
  if (status !== 200 || !LEGACY_STREAMS.includes(method)) return { status, body };
  return { status, headers: { 'content-type': 'text/event-stream' }, body: `data: ${body}\n` };
}

function readRest(operation: string, request: RouteRequest): Call {
  const { body, headers, target, maxJsonDepth } = request;
  if (queryKeys(target.query).some(({ read }) => read.startsWith('configuration')))
    throw badRequest('configuration belongs in the body, and must not be in the query.');
  // Some clients send `null` where a method has no parameters.
  const isEmpty = body.length === 0 || (body.length < 8 && /^null\r?\n?$/.test(body.toString()));
  const params = isEmpty ? undefined : readJsonObject(body, headers, maxJsonDepth);
  if (params?.field('jsonrpc') !== undefined || params?.field('method') !== undefined)
    throw badRequest('A REST path takes no JSON-RPC message.');
  const awaited = { digest: callDigest(request, MESSAGE_ID, DIGEST_HEADERS) };
  return {
    operation,
    additionalOperations: additionalOperationsOf(operation, params),
    subscribes: A2A_METHODS.get(operation)?.subscribes,
    awaited,
    json: body.length > 0,
  };
}

/** A2A 1.0 and 0.3: JSON-RPC at `path`, and REST below it. */
export function a2aRoute(action: string, path: string, calls: ReadonlyMap<string, string>): Route {
  const table = new CallTable(A2A_METHODS, action, calls);
  const base = path.replace(/\/(?:\*\*\/?)?$/, '');
  const depth = base.split('/').length - 1;
  const isJsonRpc = ({ method, target }: RawRequest): boolean => method === 'POST' && target.segments.length === depth;
  return {
    path: `${base}/**`,
    actions: [...table.actions, CARD_ACTION],
    actionFor: (operation) => (operation === CARD ? CARD_ACTION : table.actionsFor(operation)[0]),
    read(request) {
      if (request.method !== 'POST' && request.body.length > 0) throw badRequest('Only a POST may have a body here.');
      if (isJsonRpc(request)) return readJsonRpc(table, request);
      const operation = restOperation(request.method, request.target, depth);
      return operation ? readRest(operation, request) : {};
    },
    adapter: {
      hasSessions: false,
      render(request, notice) {
        if (isJsonRpc(request)) return jsonRpcResponse(request, notice);
        const operation = orRefusal(() => restOperation(request.method, request.target, depth));
        return restResponse(request, operation instanceof Refusal ? undefined : operation, notice);
      },
    },
  };
}

export const a2a: ProtocolDefinition<'a2a'> = {
  name: 'a2a',
  methods: A2A_METHODS,
  route: a2aRoute,
  extraRoutes: CARD_PATHS.map((path) => plainRoute(CARD_ACTION, { methods: ['GET'], path })),
  intents: [newIntent(CARD_ACTION, { floor: DARK })],
};
