import { expect, test } from 'vitest';
import { parseSnapshot } from '../../../src/config/snapshot.js';

const warningsOf = (policy, more = {}) =>
  parseSnapshot(
    'c.yaml',
    JSON.stringify({
      name: 'worker',
      upstream: 'http://127.0.0.1:1',
      ...more,
      policy: { waive_timing: true, ...policy },
    }),
  ).warnings;

const route = (text: string) => ({
  action: 'work',
  path: text.split(' ').at(-1),
  method: /^(\S+) /.exec(text)?.[1]!.split(','),
});

test.each([
  [['/a/**', '/a/b'], 'the earlier route /a/**'],
  [['/a/{x}', 'POST /A/{y}/'], 'the earlier route /a/{x}'],
  [['GET /a', 'POST /a', 'HEAD,POST /a'], 'the earlier route /a'],
  [['/a', '/a/{x}/**', '/a/**'], 'the earlier route /a/{x}/** or the earlier route /a'],
  [['PUT /api/ipoll/push'], 'the built-in path /api/ipoll/push'],
  [['/api/wayback/x/**'], 'the built-in path /api/wayback/**'],
])('the last of %j can never match', (routes, earlierRoute) => {
  expect(warningsOf({ intents: { work: {} }, routes: routes.map(route) })).toEqual([
    expect.stringContaining(`go to ${earlierRoute}`),
  ]);
});

test.each([
  [['/a/b', '/a/{x}', '/a/**', '/**']],
  [['GET /a', '/a']],
  [['GET /a', 'GET,POST /a']],
  [['/a/{x}/**', '/a/**']],
  [['/api/ipoll/{x}']],
])('each of %j can match', (routes) => {
  expect(warningsOf({ intents: { work: {} }, routes: routes.map(route) })).toEqual([]);
});

test.each([
  [{ required_posture: '#16000' }, {}, 'more than any evidence earns'],
  [{ required_posture: '#10070' }, {}, 'audit: durable'],
  [{ require_airlock: true }, {}, 'no attester'],
  [{ families: 'raint' }, {}, 'no name of its families'],
  [{ class: 'financial' }, { proofs: 'jis' }, 'bound signature'],
])('no one can meet %j', (work, more, why) => {
  expect(warningsOf({ intents: { work } }, more)).toEqual([expect.stringContaining(why)]);
});

test('the highest floor can be met, but not on a streamed route', () => {
  const intents = { work: { required_posture: '#25579', require_snaft: true } };
  expect(warningsOf({ intents }, { audit: 'durable' })).toEqual([]);
  expect(warningsOf({ intents, routes: [{ ...route('/a'), stream: true }] }, { audit: 'durable' })).toEqual([
    expect.stringContaining('bound signature'),
  ]);
});

test.each([
  ['/mcp', '/mcp', '/mcp/mcp'],
  ['/api/MCP/', '/mcp', '/api/MCP/mcp'],
  ['/shop/v1', '/shop/v1/orders/**', '/shop/v1/shop/v1/orders/**'],
  ['/api', '/mcp', undefined],
  ['/mcp', '/mcp2', undefined],
  ['', '/', undefined],
])('an upstream at %j with a route for %s doubles the path: %s', (base, path, doubled) => {
  const warnings = warningsOf(
    { intents: { work: {} }, routes: [route(path)] },
    { upstream: `http://127.0.0.1:1${base}` },
  );
  expect(warnings).toEqual(doubled ? [expect.stringContaining(`is asked for ${doubled},`)] : []);
});
