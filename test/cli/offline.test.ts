import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withEntry } from '../../src/cli/edit-config.js';
import { planner } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { BIN, cliIn, expectOneLine, occupyPort, start } from './support.js';

const MINIMAL = 'name: worker\nupstream: http://127.0.0.1:1\nlisten: 0\nadmin: 0\n';

function project(text = MINIMAL) {
  const cli = cliIn(scratchFolder());
  writeFileSync(cli.config, text);
  return cli;
}

test.skipIf(process.platform === 'win32')('the built bin is executable', () => {
  expect(statSync(BIN).mode & 0o111).toBe(0o111);
});

test.each(['--help', 'send worker hello'])("%s loads none of the server's packages", async (words) => {
  const { stderr } = await start(scratchFolder(), words.split(' '), { NODE_DEBUG: 'esm' }).ended;
  const loaded = new Set(stderr.match(/(?<=node_modules\/)[\w-]+/g));
  expect(loaded).toContain('commander');
  expect(['libsql', 'pg', 'pino', 'prom-client', 'http-proxy-3'].filter((name) => loaded.has(name))).toEqual([]);
});

test.each([
  ['an unknown key', 'lisen: 80\n', /cortexgate\.yaml:5: lisen: unknown key/],
  ['an unquoted floor', 'policy:\n  intents:\n    pay:\n      required_posture: #24358\n', /yaml:8: .*in quotes/],
])('serve names the file, the line and the cause of %s', async (_what, rest, cause) => {
  expectOneLine(await project(MINIMAL + rest).run('serve'), cause);
});

test('serve reports a port in use, and names the flag that has a bad value', async () => {
  const { run } = project();
  expectOneLine(await run(`serve --listen ${await occupyPort()}`), /cannot listen on .* already in use/);
  expectOneLine(await run('serve --upstream nowhere'), /^cortexgate: --upstream: must be a URL/);
});

test('an unreadable key file gives a one-line error that does not quote the file', async () => {
  const { run, folder } = project();
  writeFileSync(join(folder, 'bad.json'), 'private words');
  const result = await run(`send worker hi --key bad.json --url http://127.0.0.1:${await occupyPort()}`);
  expectOneLine(result, /cannot read the key bad\.json/);
  expect(result.stderr).not.toContain('private words');
});

test('wrong usage exits 2, and --config may follow the arguments', async () => {
  const { run, json } = cliIn(scratchFolder());
  expectOneLine(await run('holds approve'), /give the ids of the holds/, 2);
  expect(await json(`policy validate --config ${project().config}`)).toMatchObject({ exit: 0, valid: true });
  expect(await json('posture compose #24358 14079')).toMatchObject({ posture: '#14058' });
});

test('init overwrites nothing, and actors add keeps comments and writes only a valid config', async () => {
  const { run, config, folder } = cliIn(scratchFolder());
  expect((await run('init')).code).toBe(0);
  expect(statSync(join(folder, 'keys/root.saint.key.json')).mode & 0o077).toBe(0);
  const first = readFileSync(config, 'utf8');
  expect((await run(`actors add planner --public-key ${planner.publicKey} --intents task_send`)).code).toBe(0);
  const second = readFileSync(config, 'utf8');
  expect(second.split('\n')).toEqual(expect.arrayContaining(first.split('\n')));
  expect(parse(second).actors['planner.aint']).toEqual({
    public_key: planner.publicKey,
    relation: { intents: ['ipoll_push_task'] },
  });

  expectOneLine(await run('init'), /already exists/);
  expectOneLine(await run(`actors add twin --public-key ${planner.publicKey}`), /one key has one name/);
  expectOneLine(await run('actors add boss --operator'), /\.saint/);
  expect(readFileSync(config, 'utf8')).toBe(second);
  expect(existsSync(join(folder, 'keys/boss.aint.key.json'))).toBe(false);
  expect(readdirSync(folder).sort()).toEqual(['cortexgate.yaml', 'keys']);
});

test.each([
  '',
  'actors: # kept\n',
  'actors: {} # kept\n',
  'actors:\n  # kept\nstate: s\n',
  'actors: { b: 1 } # kept\n',
])('an entry is added to %j', (rest) => {
  const edited = withEntry(MINIMAL + rest, 'actors', 'a.aint', { public_key: 'k' });
  expect(parse(edited)).toMatchObject({ name: 'worker', actors: { 'a.aint': { public_key: 'k' } } });
  expect(edited.includes('# kept')).toBe(rest !== '');
});

test('a JSON config stays JSON', () => {
  expect(JSON.parse(withEntry('{"name":"w"}', 'actors', 'a', { k: 1 }))).toEqual({
    name: 'w',
    actors: { a: { k: 1 } },
  });
});
