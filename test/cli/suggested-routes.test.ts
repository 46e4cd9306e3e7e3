import { expect, test } from 'vitest';
import { edited } from '../../src/cli/edit-config.js';
import { parseSnapshot } from '../../src/config/snapshot.js';
import { suggestRoutes } from '../../src/tools/policy/suggest.js';
import { addSuggestions } from '../../src/tools/policy/suggested-config.js';

const BASE = 'name: worker.aint\nupstream: http://127.0.0.1:8000\n';
const withRoutes = (...routes: string[]) =>
  `${BASE}policy:\n  intents: { use: {} }\n  routes:\n${routes.map((route) => `    - ${route}\n`).join('')}`;
const seen = (method, path, count, more = {}) => ({
  method,
  path: path.split('/').slice(1),
  count,
  names: [],
  ...more,
});
const mcp = (call?: string) => ({ protocol: 'mcp', call });

/** The routes of the config once the suggestions are in it. */
function routesAfter(shapes, text = BASE) {
  const snapshot = parseSnapshot('cortexgate.yaml', text);
  const after = edited(text, (document) => addSuggestions(document, snapshot, suggestRoutes(snapshot, shapes)));
  return parseSnapshot('cortexgate.yaml', after).config.policy.routes.map(({ method, protocol, path, action, calls }) =>
    [method ?? protocol, path, action, ...calls.keys()].join(' '),
  );
}

test.each(['/orders/{}', '/Orders/{}'])('a stray JSON-RPC request to %s leaves its writes asking', (path) => {
  const shapes = [seen('DELETE', '/orders/{}', 9), seen('POST', '/orders/{}', 5), seen('POST', path, 1, mcp())];
  expect(routesAfter(shapes)).toEqual(['DELETE /orders/{order_id} http_write', 'POST /orders/{order_id} http_write']);
});

test('a JSON-RPC request cannot make every path an MCP server', () => {
  expect(routesAfter([seen('POST', '/**', 1, { ...mcp(), separators: [';'] })])).toEqual(['POST /** http_write']);
});

test("another protocol's call is left out of a route, new or not", () => {
  const shapes = [
    seen('POST', '/mcp', 4, mcp('tools/call:save')),
    seen('DELETE', '/mcp', 1),
    seen('POST', '/mcp', 1, { protocol: 'a2a', call: 'SendMessage' }),
  ];
  expect(routesAfter(shapes)).toEqual(['mcp /mcp mcp_use tools/call:save']);
  expect(routesAfter(shapes, withRoutes('{ path: /mcp, protocol: mcp, action: use }'))).toEqual([
    'mcp /mcp use tools/call:save',
  ]);
});

test.each(['/one', '/two'])('the calls of %s, which another route shares, are not changed', (path) => {
  const text = withRoutes(
    '&base { path: /one, protocol: mcp, action: use, calls: { "tools/call:get_key*": deny } }',
    '{ <<: *base, path: /two }',
  );
  expect(() => routesAfter([seen('POST', path, 1, mcp('tools/call:get_time'))], text)).toThrow(/is shared through/);
});

test.each([
  ['mcp', 'allow', ['tools/call:get', 'tools/call:listIssues', 'tools/call:look_up_user', 'resources/read']],
  ['mcp', 'allow', ['prompts/get', 'tasks/get', 'tasks/result']],
  ['mcp', 'ask', ['tools/call:getaway', 'tools/call:forget_user', 'tools/call:resources/drop', 'tasks/cancel']],
  ['a2a', 'allow', ['GetTask', 'ListTasks', 'SubscribeToTask', 'GetExtendedAgentCard']],
  ['a2a', 'ask', ['SendMessage', 'CancelTask', 'GetTaskPushNotificationConfig']],
])('over %s, %s is suggested for %j', (protocol, effect, calls) => {
  const shapes = calls.map((call) => seen('POST', '/rpc', 1, { protocol, call }));
  const [route] = suggestRoutes(parseSnapshot('cortexgate.yaml', BASE), shapes);
  expect(route!.calls.map((call) => call.effect)).toEqual(calls.map(() => effect));
});
