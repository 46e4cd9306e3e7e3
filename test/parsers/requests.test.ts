import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/core/refusal.js';
import { a2aRoute } from '../../src/protocols/a2a.js';
import { readPush } from '../../src/protocols/ipoll.js';
import { mcpRoute } from '../../src/protocols/mcp.js';
import { parsePattern } from '../../src/protocols/path-index.js';
import type { Route } from '../../src/protocols/route.js';
import { parseTarget } from '../../src/protocols/target.js';
import { checkProperty, damaged, JSON_PIECES, jsonObject, madeOf, mostly, TIMEOUT, unlessRefused } from './support.js';

const PATH_PIECES = '/ / a b . .. %2e %2F %25 % %c3%a9 %20 %3f ; \\ ? # & = : @ {a} ** %ef%bc%8e'.split(' ');
const segment = mostly(fc.constantFrom('a', 'b', 'a.b', '%c3%a9', 'a%20b', '%3f', ':', '@'), madeOf(PATH_PIECES, 3));
const query = mostly(
  fc.constantFrom('', '', '?a=b', '?a&b=%20+'),
  madeOf(PATH_PIECES, 3).map((text) => `?${text}`),
);
const targets = mostly(
  fc.tuple(fc.array(segment, { maxLength: 4 }), query).map(([segments, text]) => segments.join('/') + text),
  madeOf(PATH_PIECES, 7),
).map((rest) => `/${rest}`);

test('a target is refused, or has the host and the segments that the URL standard gives it', TIMEOUT, async () => {
  await checkProperty(['refused', 'several segments', 'percent-escape', 'query'], (reached) =>
    fc.property(targets, (raw) => {
      unlessRefused(() => parsePattern(raw));
      const target = unlessRefused(() => parseTarget(raw));
      if (!target) return reached('refused');
      if (target.segments.length > 1) reached('several segments');
      if (target.path.includes('%')) reached('percent-escape');
      if (target.query.size > 0) reached('query');
      const url = new URL(raw, 'http://agent');
      expect([url.host, target.raw]).toEqual(['agent', raw]);
      expect(target.segments).toEqual(decodeURIComponent(url.pathname).split('/').filter(Boolean));
      expect([...target.query]).toEqual([...url.searchParams]);
    }),
  );
});

const requestOf = (method, target, text, headers = new Map()) => ({
  method,
  target,
  headers,
  body: Buffer.from(text),
  parameters: {},
  actor: undefined,
  maxJsonDepth: 64,
});
const decoded = ({ body }) => JSON.parse(new TextDecoder().decode(body));

test('a message is refused, or has the type that each of its type keys names', TIMEOUT, async () => {
  const words = 'poll_type type Type pollType TASK task PUSH to from worker metadata action_class'.split(' ');
  const type = mostly(fc.constantFrom('TASK', ' task ', 'Task', 'PUSH'), fc.constantFrom(null, 'TASKS', 1, ['TASK']));
  const typeKeys = fc.oneof(
    fc.subarray(['poll_type', 'type'], { minLength: 1 }),
    fc.constant(['poll_type', 'type']),
    fc.array(fc.constantFrom('poll_type', 'type', 'Type', 'pollType', 'POLL_TYPE'), { maxLength: 2 }),
  );
  const typed = fc
    .tuple(typeKeys, type, type)
    .map(([keys, ...types]) => keys.map((key, index) => `,"${key}":${JSON.stringify(types[index])}`).join(''));
  const others = fc.oneof(fc.constant('{}'), jsonObject(words)).map((text) => text.replace(/^\{(?!\})/, '{,').slice(1));
  const messages = fc
    .tuple(mostly(typed, fc.constant('')), others)
    .map(([types, rest]) => `{"to_agent":"worker"${types}${rest}`);
  await checkProperty(['refused', 'default type', 'one type key', 'both type keys'], (reached) =>
    fc.property(mostly(messages, damaged(messages, JSON_PIECES)), (text) => {
      const request = requestOf('POST', parseTarget('/'), text);
      const call = unlessRefused(() => readPush(request));
      if (!call) return reached('refused');
      const types = Object.entries<any>(decoded(request)).filter(
        ([key, value]) => /^(poll_?)?type$/i.test(key) && value !== null,
      );
      reached(['default type', 'one type key', 'both type keys'][types.length]!);
      for (const [, value] of types) expect(value.trim().toUpperCase()).toBe(call.operation);
      if (types.length === 0) expect(call.operation).toBe('PUSH');
    }),
  );
});

/** Returns the action of a call. It also computes the digest and renders a refusal and a hold, none of which may throw. */
function actionOf(route: Route, request) {
  for (const notice of [{ hold: 'hold_1' }, { refusal: new Refusal('denied', 'No.') }])
    JSON.stringify(route.adapter!.render(request, { ...notice, text: 'No.', detail: {} }));
  const call = unlessRefused(() => route.read(request));
  call?.awaited?.digest();
  return call && route.actionFor(call.operation);
}

function rpcCalls(methods: string[], params: fc.Arbitrary<string>) {
  const calls = fc
    .tuple(fc.constantFrom(...methods), fc.constantFrom('"id":1,', '"id":"a",', '', '"id":null,'), params)
    .map(([method, id, given]) => `{"jsonrpc":"2.0",${id}"method":"${method}","params":${given}}`);
  return mostly(calls, damaged(calls, JSON_PIECES));
}

test('an MCP request is refused, or is a payment exactly when it calls that tool', TIMEOUT, async () => {
  const entries = { 'tools/call:pay': 'pay', 'tools/call:*': 'use', 'resources/read:a:/b': 'use' };
  const route = mcpRoute('idle', '/mcp', new Map(Object.entries(entries)));
  const methods = 'tools/call tools/call resources/read subscriptions/listen tasks/get notifications/cancelled Ping';
  const words = 'name Name uri pay Pay a:/%62 %ff arguments _meta notifications resourceSubscriptions taskId requestId';
  const toolCalls = fc
    .oneof(fc.constantFrom('pay', 'pay', 'search'), madeOf(['pay', 'PAY', ' '], 2))
    .map((name) => JSON.stringify({ name }));
  const bodies = fc.oneof(
    { arbitrary: rpcCalls(['tools/call'], toolCalls), weight: 3 },
    rpcCalls(['tools/list', 'ping'], fc.oneof(toolCalls, jsonObject(words.split(' ')))),
    rpcCalls(methods.split(' '), fc.oneof(toolCalls, jsonObject(words.split(' ')))),
  );
  const header = fc.tuple(fc.constantFrom('mcp-name', 'mcp-method'), madeOf(['pay', '=?base64?', 'cGF5', '?='], 3));
  await checkProperty(['refused', 'pay', 'use', 'idle'], (reached) =>
    fc.property(bodies, mostly<[string, string] | null>(fc.constant(null), header), (text, field) => {
      const request = requestOf('POST', parseTarget('/mcp'), text, new Map(field && [[field[0], [field[1]]]]));
      const action = actionOf(route, request);
      reached(action ?? 'refused');
      if (!action) return;
      const { method, params } = decoded(request);
      expect(action === 'pay').toBe(method === 'tools/call' && params.name.trim().toLowerCase() === 'pay');
    }),
  );
});

test('an A2A request is refused, or is a send exactly when its method or its path says so', TIMEOUT, async () => {
  const route = a2aRoute('idle', '/a2a', new Map([['SendMessage', 'send']]));
  const params = jsonObject('message messageId message_id configuration pushNotificationConfig method'.split(' '));
  const anyMethod = fc.constantFrom('POST', 'GET', 'DELETE');
  const methods = ['SendMessage', 'message/send', 'GetTask', 'tasks/get', 'sendmessage'];
  const rpc = fc.tuple(mostly(fc.constant('POST'), anyMethod), fc.constant(''), rpcCalls(methods, params));
  const paths = madeOf('/message:send /message%3Asend /Message:Send /v1 /tasks /a :cancel / ?a'.split(' '), 3);
  const bodies = fc.oneof(params, fc.constantFrom('', 'null'));
  const requests = fc.oneof(
    { arbitrary: rpc, weight: 4 },
    fc.tuple(fc.constant('POST'), fc.constantFrom('/message:send', '/v1/message:send', '/a/message:send'), bodies),
    fc.tuple(fc.constant('GET'), fc.constantFrom('/tasks', '/tasks/a', '/v1/tasks/a:subscribe'), fc.constant('')),
    { arbitrary: fc.tuple(anyMethod, paths, bodies), weight: 2 },
  );
  await checkProperty(['refused', 'send by JSON-RPC', 'idle by JSON-RPC', 'send by REST', 'idle by REST'], (reached) =>
    fc.property(requests, ([method, path, text]) => {
      const target = unlessRefused(() => parseTarget(`/a2a${path}`));
      const request = requestOf(method, target, text);
      const action = target && actionOf(route, request);
      if (!action) return reached('refused');
      const isRest = target.segments.length > 1;
      reached(`${action} by ${isRest ? 'REST' : 'JSON-RPC'}`);
      const operation = isRest ? target.segments.at(-1) : decoded(request).method;
      expect(action === 'send').toBe(method === 'POST' && /^(message[:/]send|sendmessage)$/i.test(operation));
    }),
  );
});
