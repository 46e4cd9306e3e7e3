import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/core/refusal.js';
import { a2aRoute } from '../../src/protocols/a2a.js';
import { readPush } from '../../src/protocols/ipoll.js';
import { mcpRoute } from '../../src/protocols/mcp.js';
import { parsePattern } from '../../src/protocols/path-index.js';
import type { Route } from '../../src/protocols/route.js';
import { parseTarget } from '../../src/protocols/target.js';
import { damaged, JSON_PIECES, jsonObject, madeOf, TIME, unlessRefused } from './support.js';

const PATH_PIECES = '/ / a b . .. %2e %2F %25 % %c3%a9 %20 %3f ; \\ ? # & = : @ {a} ** %ef%bc%8e'.split(' ');
const targets = madeOf(PATH_PIECES, 7).map((rest) => `/${rest}`);

test('a target is refused, or has the host and the segments that the URL standard gives it', TIME, () => {
  fc.assert(
    fc.property(targets, (raw) => {
      unlessRefused(() => parsePattern(raw));
      const target = unlessRefused(() => parseTarget(raw));
      if (!target) return;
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

test('a message is refused, or is of the type that any of its keys gives it', TIME, () => {
  const words = 'poll_type type Type pollType TASK task PUSH to from worker metadata action_class'.split(' ');
  const messages = jsonObject(words).map((text) => `{"to_agent":"worker",${text.slice(1)}`);
  fc.assert(
    fc.property(fc.oneof(messages, damaged(messages, JSON_PIECES)), (text) => {
      const request = requestOf('POST', parseTarget('/'), text);
      const call = unlessRefused(() => readPush(request));
      if (!call) return;
      for (const [key, value] of Object.entries<any>(decoded(request)))
        if (/^(poll_?)?type$/i.test(key) && value !== null) expect(value.trim().toUpperCase()).toBe(call.operation);
    }),
  );
});

/** Reads a call, and does all else that the gateway may do with its request: take its digest, refuse it and hold it. */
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
  return fc.oneof(calls, damaged(calls, JSON_PIECES));
}

test('an MCP request is refused, or is a payment exactly where it calls that tool', TIME, () => {
  const entries = { 'tools/call:pay': 'pay', 'tools/call:*': 'use', 'resources/read:a:/b': 'use' };
  const route = mcpRoute('idle', '/mcp', new Map(Object.entries(entries)));
  const methods = 'tools/call tools/call resources/read subscriptions/listen tasks/get notifications/cancelled Ping';
  const words = 'name Name uri pay Pay a:/%62 %ff arguments _meta notifications resourceSubscriptions taskId requestId';
  const named = madeOf(['pay', 'PAY', ' '], 2).map((name) => JSON.stringify({ name }));
  const bodies = rpcCalls(methods.split(' '), fc.oneof(named, jsonObject(words.split(' '))));
  const header = fc.tuple(fc.constantFrom('mcp-name', 'mcp-method'), madeOf(['pay', '=?base64?', 'cGF5', '?='], 3));
  fc.assert(
    fc.property(bodies, fc.option(header, { freq: 2 }), (text, field) => {
      const request = requestOf('POST', parseTarget('/mcp'), text, new Map(field && [[field[0], [field[1]]]]));
      const action = actionOf(route, request);
      if (!action) return;
      const { method, params } = decoded(request);
      expect(action === 'pay').toBe(method === 'tools/call' && params.name.trim().toLowerCase() === 'pay');
    }),
  );
});

test('an A2A request is refused, or is a send exactly where its method or its path says so', TIME, () => {
  const route = a2aRoute('idle', '/a2a', new Map([['SendMessage', 'send']]));
  const params = jsonObject('message messageId message_id configuration pushNotificationConfig method'.split(' '));
  const rpc = fc.tuple(fc.constant(''), rpcCalls(['SendMessage', 'message/send', 'GetTask', 'sendmessage'], params));
  const paths = madeOf('/message:send /message%3Asend /Message:Send /v1 /tasks /a :cancel / ?a'.split(' '), 3);
  const rest = fc.tuple(paths, fc.oneof(params, fc.constantFrom('', 'null')));
  fc.assert(
    fc.property(fc.constantFrom('POST', 'POST', 'GET', 'DELETE'), fc.oneof(rpc, rest), (method, [path, text]) => {
      const target = unlessRefused(() => parseTarget(`/a2a${path}`));
      const request = requestOf(method, target, text);
      const action = target && actionOf(route, request);
      if (!action) return;
      const what = target.segments.length > 1 ? target.segments.at(-1) : decoded(request).method;
      expect(action === 'send').toBe(method === 'POST' && /^(message[:/]send|sendmessage)$/i.test(what));
    }),
  );
});
