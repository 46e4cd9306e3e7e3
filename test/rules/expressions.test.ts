import { describe, expect, it } from 'vitest';
import { compileExpression } from '../../src/expressions/compile.js';
import { EACH, ExpressionError } from '../../src/policy/expression.js';

const asMaps = (value) =>
  Array.isArray(value)
    ? value.map(asMaps)
    : value && typeof value === 'object'
      ? new Map(Object.entries(value).map(([key, member]) => [key, asMaps(member)]))
      : value;

function run(text: string, args: unknown = {}) {
  const variables = { actor: 'planner.aint', owner: '', action: 'refund', now: new Date('2031-01-06T10:00:00Z') };
  const value = compileExpression(text).evaluate({ ...variables, args: asMaps(args), params: new Map([['id', '7']]) });
  return value instanceof ExpressionError ? `error: ${value.message}` : value;
}

describe('a condition on the path', () => {
  const AMBIGUOUS = 'a server could read the path in another way';
  const runOn = (text: string, path: string, result?) => {
    const value = compileExpression(text, result).evaluate({
      method: 'POST',
      path,
      actor: 'shop.aint',
      args: asMaps({ id: 'A7', paths: ['/Data'] }),
    } as never);
    return value instanceof ExpressionError ? value.message : value;
  };

  it.each([
    [
      "path == '/admin'",
      ['/ADMIN', '/admın', '/admin.', '/admin ', '/ /admin', '/ａdmin', '/admin?', '/admin;a', '/Admin/'],
    ],
    ["path == '/users/'", ['/users', '/users/', '/Users/']],
    ["path.startsWith('/admin/')", ['/admin/', '/Admin/a']],
    ["path.matches('^/users/$')", ['/users/']],
    ["path != '/Admin'", ['/admin']],
    ["path in ['/a', '/users/me']", ['/A', '/uſers/me', '/users//me']],
    ["path.startsWith('/admin')", ['/Administrator/A']],
    ["path.endsWith('.php')", ['/a.PHP']],
    ["path.contains('delete')", ['/DeleteAll']],
    ["path.split('/')[1] == 'admin'", ['/Admin/a']],
    ["glob(path, '/v1/*/keys')", ['/V1/a/keys', '/v1/a/Keys']],
    ["path.matches('^/(admin|root)/')", ['/ROOT/a']],
    ["under(path, '/private')", ['/Private/a']],
    ["method == 'POST' && path == '/post'", ['/Post']],
    ["path.matches('^/api/[a-z]+/delete$')", ['/api/Users/delete', '/api/users/DELETE/', '/api/users/delete;a/b']],
    ["path == '/accounts/' + args.id + '/close'", ['/accounts/A7/Close', '/accounts/a7/close']],
    ["'/users/' + actor == path", ['/users/SHOP.aint']],
    ["path.split('/').exists(part, part == 'admin')", ['/a/Admin']],
    ["'admin' in path.split('/')", ['/a/Admin']],
    ["['/a', '/b'].exists(start, path.startsWith(start))", ['/B/c']],
    ["path in {'/admin': 1}", ['/Admin']],
    ["cel.bind(sent, path, sent == '/admin')", ['/Admin']],
  ])('%s has no value for %j', (text, paths) => {
    expect(paths.map((path) => runOn(text, path, 'condition'))).toEqual(paths.map(() => AMBIGUOUS));
  });

  it.each([
    ["path == '/admin'", '/', false],
    ["path == '/admin'", '/Other;a.', false],
    ["path == '/Straße/é 100%'", '/Straße/é 100%', true],
    ["path.startsWith('/v1/files')", '/v1/files/My Files?.', true],
    ["path.startsWith('/admin') && !path.startsWith('/Admin/Public')", '/Admin/Public', false],
    ["path == '/a' || path == '/A'", '/A', true],
    ["method == 'GET' && path == '/admin'", '/Admin', false],
    ["path == '/users' && size(path.split('/')) == 2", '/users/', true],
    ["path == '/'", '/', true],
    ["'..' in path.split('/') || path.split('/').exists(part, part == '.')", '/a/b', false],
    ["path.startsWith('/users/')", '/users', false],
    ["path.contains('..') || path.endsWith('/') || size(path) == 1", '/a.b', false],
    ["path.split('/').all(part, part != 'admin')", '/a/B', true],
    ["path.matches('^/(v1|v2)/[A-Z0-9]+/(pay|ship)$')", '/v1/SHIPV1/pay', true],
    ["under(path, '/files/Acme Inc.') && glob(path, '/files/*.pdf')", '/files/Acme Inc./nº #1.pdf', true],
    ["args.paths.all(path, path == '/data')", '/data', false],
    ["path.matches('^/v1/orders/[A-Z0-9]+-\\\\d$')", '/v1/orders/AV1D-2', true],
    ["path.lowerAscii() == '/admin'", '/ADMIN', true],
    ["method == 'POST' && path == '/post'", '/post', true],
  ])('%s keeps its value for %s', (text, path, value) => {
    expect(runOn(text, path, 'condition')).toBe(value);
  });

  it('can try hundreds of prefixes, and pays for a long value before it reads it leniently', () => {
    const prefixes = Array.from({ length: 400 }, (_, index) => `/v1/organizations/tenant-${index}/`);
    const tryAll = `${JSON.stringify(prefixes)}.exists(prefix, path.startsWith(prefix))`;
    expect(runOn(tryAll, '/v1/organizations/other/orders/1234/', 'condition')).toBe(false);
    const args = asMaps({ text: '%ffa'.repeat(250_000), list: Array(100_000).fill('a') });
    for (const text of ['args.text == path', 'path in args.list', 'args.text.startsWith(path)'])
      expect(compileExpression(text, 'condition').evaluate({ path: '/a', args } as never)).toMatchObject({
        message: expect.stringContaining('too long'),
      });
  });

  it('is shown as it was sent', () => expect(runOn("path == '/admin' ? '' : path", '/Admin.')).toBe('/Admin.'));
});

describe('an expression', () => {
  it.each([
    ['args.n > 50', { n: 50.01 }, true],
    ['args.n > 50.5', { n: 50 }, false],
    ['args.n == 50', { n: 50 }, true],
    ['args.n in [1, 2.5]', { n: 1 }, true],
    ['size(args.s) == 4 && args.s.size() == 4', { s: 'é😀\ud800a' }, true],
    ['size(args.map) == 1 && size({"a": 1, "b": 2}) == 2 && size(b"ab") == 2', { map: { a: 1 } }, true],
    ['size(args.list) == 2.0', { list: [1, 2] }, true],
    ['double(args.n) in [1, 2] && double(args.n) != 1', { n: '2' }, true],
    ['args.n in args.list', { n: 1, list: [2, '1'] }, false],
    ['args.n * 100 + 1 >= 5001', { n: 50 }, true],
    ['args.n / 2 > 50', { n: 101 }, true],
    ['args.n % 2 == 1', { n: 101 }, true],
    ['1 - (2 - 3) == 2 && -(1 + 2) == -3 && !(true && false)', {}, true],
    ['(true ? 1 : 2) + 1 == 2', {}, true],
    ['"a\\n\\"".size() == 3 && r"\\d" == \'\\\\d\' && 0x10 == 16 && b"a" == b"a"', {}, true],
    ['has(args.x) && args.x > 1', {}, false],
    ['has(args.a.b)', { a: { b: 1 } }, true],
    ['args.x != null', { x: 'a' }, true],
    ['args["a-b"][0] == "x"', { 'a-b': ['x'] }, true],
    ['args.items.all(item, item.price < 5)', { items: [{ price: 1 }, { price: 9 }] }, false],
    ['args.items.filter(i, i > 1).map(i, i * 2) == [4.0]', { items: [1, 2] }, true],
    ['cel.bind(n, args.n, n + n) == 4', { n: 2 }, true],
    ['"k" in args && {"a": 1}["a"] == 1', { k: 1 }, true],
    ['type(args.n) == double', { n: 1 }, true],
    ['double(args.n) > 50.0', { n: '50.5' }, true],
    ['params.id == "7" && actor.endsWith(".aint") && owner == ""', {}, true],
    ['now.getHours("Europe/Amsterdam") == 11 && now > timestamp("2031-01-01T00:00:00Z")', {}, true],
    ['args.s.matches("^A-[0-9]+$") && matches(args.s, "4")', { s: 'A-41' }, true],
    ['args.s.matches("^(a+)+$")', { s: `${'a'.repeat(60)}!` }, false],
    ['glob(args.s, "*.txt")', { s: 'a/b\n.txt' }, true],
    ['glob(args.s, "*.txt")', { s: 'a.txt\n' }, false],
    ['glob(args.s, "a?[c].")', { s: 'ab[c].' }, true],
  ])('%s with %j is %s', (text, args, expected) => {
    expect(run(text, args)).toBe(expected);
  });

  it.each([
    ['/data/out', true],
    ['/data/out/a/../b.txt', true],
    ['//data/./out//a', true],
    ['/data/out/../a', false],
    ['/data/outside', false],
    ['data/out/a', false],
    ['', false],
    ['/data/out/..\\a', 'error: a path can be read in more than one way'],
    ['/data/out/a\0/../..', 'error: a path can be read in more than one way'],
  ])('under(%j, "/data/out/") is %s', (path, expected) => {
    expect(run('under(args.path, "/data/out/")', { path })).toBe(expected);
  });

  it.each([
    ['HTTPS://API.Example.com.:8443/a', 'api.example.com'],
    ['https://good.example@evil.example/', 'evil.example'],
    ['https://bücher.example', 'xn--bcher-kva.example'],
    ...[
      'https://good.example\\@evil.example',
      'good.example',
      'https:good.example',
      'https://a\t.example',
      'file:///a',
    ].map((url) => [url, 'error: a value is not a plain URL with a host']),
  ])('host(%j) is %s', (url, expected) => {
    expect(run('host(args.url)', { url })).toBe(expected);
  });

  it.each([
    ['Ann@Example.COM', 'example.com'],
    ['"Lee, Ann" <ann+x@example.com>', 'example.com'],
    ['Ann Lee <ann@example.com>', 'example.com'],
    ...[
      'a@evil.example, b@example.com',
      'a@evil.example <b@example.com>',
      '"a@evil.example"@example.com',
      'a%evil.example@example.com',
      'a@example.com\nBcc: b@evil.example',
      'example.com',
    ].map((address) => [address, 'error: a value is not exactly one mail address']),
  ])('domain(%j) is %s', (address, expected) => {
    expect(run('domain(args.to)', { to: address })).toBe(expected);
  });

  it.each([
    ['args.n > 50', {}, 'a field that it reads is missing'],
    ['args.list[3] > 1', { list: [] }, 'a field that it reads is missing'],
    ['query.x == ""', {}, 'a field that it reads is missing'],
    ['args.n > 50', { n: '51' }, 'a value has the wrong type'],
    ['args.n > 50', { n: null }, 'a value has the wrong type'],
    ['args.n == 5', { n: '5' }, 'a value has the wrong type'],
    ['args.force == true', { force: 1 }, 'a value has the wrong type'],
    ['args.to in ["a", "b"]', { to: ['a'] }, 'a value has the wrong type'],
    ...['NaN', '0x10', '1e3', '010', ' 1', '', '1_000'].map((n) => [
      'double(args.n) > 50',
      { n },
      'a value is not a plain decimal number',
    ]),
    ['duration(args.s) > duration("1h")', { s: '1'.repeat(65) }, 'a value is too long'],
  ])('%s has no value for %j', (text: any, args, cause: any) => {
    expect(run(text, args)).toBe(`error: ${cause}`);
  });

  it.each([
    'args.list.all(a, args.list.all(b, a == b))',
    'args.list.all(a, args.list.all(b, a == b)) || true',
    'args.list.exists(a, args.text.contains("b"))',
    'args.list.exists(a, args.text.matches("b"))',
  ])('stops %s at the cost limit', (text) => {
    const args = { list: Array(2000).fill(1), text: 'a'.repeat(100_000) };
    expect(run(text, args)).toBe('error: it would take too long for a request of this size');
    expect(run(text, { list: [1], text: 'b' })).toBe(true);
  });

  it.each([
    ['args.amount >', /character 14/],
    ['agrs.amount > 5', /agrs.*the variables are args, actor/],
    ['actor > 5', /string > int/],
    ['size(args.list)', /must be true or false/],
    ['startswith(args.a, "x")', /startswith/],
    ['guard_cost(true)', /guard_cost/],
    ['args.a.matches("(?=x)")', /regexp/],
    ['under(args.a, "data")', /must start with \//],
    ['now.getHours("Mars/Base") > 1', /time zone/],
    ['now - timestamp(args.at) > duration("1d")', /duration/],
  ])('refuses %s', (text, message) => {
    expect(() => compileExpression(text, 'condition')).toThrow(message);
  });

  it('lists what it reads, through loops and indexes', () => {
    const { reads } = compileExpression('args.items.all(i, i.price < args.caps[actor]) && type(query["q"]) == string');
    expect(reads).toEqual([
      ['args', 'items'],
      ['args', 'items', EACH, 'price'],
      ['args', 'caps', EACH],
      ['actor'],
      ['query', 'q'],
    ]);
  });
});
