import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { scratchFolder } from '../support/files.js';
import { cliIn, expectOneLine, servedProject } from './support.js';

test('--help groups every command by task, with those for a newcomer on top', () => {
  const program = createProgram();
  expect(program.commands.filter((command) => command.helpGroup() === 'Commands:').map((each) => each.name())).toEqual(
    [],
  );
  const [, first] = /Start here:\n(.*?)\n\n/s.exec(program.helpInformation())!;
  expect(first!.match(/(?<=^ {2})\w+/gm)).toEqual(['init', 'serve', 'policy', 'console', 'demo']);
});

test('messages lead with what happened, and digits come only where they fall short', async () => {
  const { run, config } = await servedProject();
  const held = (await run('send worker Hello')).stdout;
  expect(held).toMatch(/^Held\. .*\n.*cortexgate holds approve h_\w+\n/);
  expect(held).toMatch(/reason +planner.aint has no relation\.[^]*#11051/);
  await run('relations grant planner');
  expect((await run('send worker Again')).stdout).toBe('Admitted. The agent answered 200: {"status":"taken"}\n');
  expect((await run('check ipoll_push --agent planner')).stdout).not.toContain('#');

  appendFileSync(config, '  intents: { zebra: {} }\n');
  await run('reload');
  expect((await run('permissions planner')).stdout).toMatch(/^ACTION .*\nzebra /m);
});

test('a command needs only the variables that it uses', async () => {
  const { run, config } = await servedProject();
  const text = readFileSync(config, 'utf8')
    .replace(/^upstream: .*/m, 'upstream: ${AGENT_URL}\nupstream_headers: { Authorization: "${AGENT_TOKEN}" }')
    .replace('root.saint:\n', 'root.saint:\n    notify: ${WEBHOOK}\n');
  writeFileSync(config, `${text}\nstore: postgres://gateway:\${DB_PASSWORD}@127.0.0.1:1/db\n`);
  for (const command of ['holds list', 'actors list', 'actors add other', 'relations list'])
    expect(await run(command), command).toMatchObject({ code: 0, stderr: '' });
  expectOneLine(await run('receipts list'), /the environment variable DB_PASSWORD is not set/);
  appendFileSync(config, 'limits: { proofs: "${PROOFS}", mistyped: 1 }\n');
  expect(await run('revoke planner')).toMatchObject({ code: 0, stderr: '' });
});

test('actors remove undoes actors add, and leaves no config that locks everyone out or is invalid', async () => {
  const { run, config } = cliIn(scratchFolder());
  await run('init');
  await run('actors add ops --role owner');
  const before = readFileSync(config, 'utf8');
  await run('actors add planner --owner ops --relation');
  expectOneLine(await run('actors remove ops'), /ops.aint owns planner.aint/);
  expectOneLine(await run('actors remove root.saint'), /is the only operator/);
  expect((await run('actors remove PLANNER')).stdout).toMatch(/^Removed planner.aint from actors/);
  expect(readFileSync(config, 'utf8')).toBe(before);
  expectOneLine(await run('actors remove planner'), /planner.aint is not in/);
});

test('actors remove copes with anchors and merge keys', async () => {
  const { run, config } = cliIn(scratchFolder());
  const actors = 'actors:\n  <<: { "*.a.aint": {} }\n  "*.b.aint": &usual {}\n  "*.c.aint": *usual\n';
  const issuers = 'issuers: { corp: { issuer: "https://login.example", audience: worker, name: "{sub}.aint" } }\n';
  writeFileSync(config, `name: worker.aint\nupstream: http://127.0.0.1:8000\n${issuers}${actors}`);
  expectOneLine(await run('actors remove *.a.aint'), /comes from an alias/);
  expectOneLine(await run('actors remove *.b.aint'), /has the anchor &usual/);
  expect((await run('actors remove *.c.aint')).stdout).toMatch(/^Removed/);
});
