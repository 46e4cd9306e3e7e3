import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/cli/connect.js';
import { expectOneLine, servedProject } from '../cli/support.js';

test('one command vouches for a key, and the commands send its document', async () => {
  const { run, json, agent, folder, config } = await servedProject();
  const vouch = 'attest identity --subject scout.agents.aint';
  expectOneLine(await run(vouch), /no attester .* may vouch for scout.agents.aint/);
  await run('actors add cluster.saint --role attester --names *.agents.aint');
  expect(await json('actors add *.agents.aint --relation')).not.toHaveProperty('public_key');
  expect((await run('reload')).code).toBe(0);

  const { file, key_file: keyFile } = await json(vouch);
  expect((await run('send worker.aint Hello --as scout.agents.aint')).code).toBe(0);
  expect((await run('bench --count 1 --as scout.agents.aint')).code).toBe(0);
  expect(agent.received.map(({ headers }) => headers['cortex-actor'])).toEqual(Array(2).fill('scout.agents.aint'));

  // A key in the config would end the name's documents.
  expect(await json('actors add scout.agents.aint')).not.toHaveProperty('public_key');
  expectOneLine(await run('attest identity --subject planner.aint'), /has a key in/);

  const key = readFileSync(join(folder, keyFile), 'utf8');
  expectOneLine(await run(`${vouch} --out ${keyFile}`), /cannot write/);
  expect(readFileSync(join(folder, keyFile), 'utf8')).toBe(key);

  // A command that is still running sends the renewed document.
  const running = connect({ config, as: 'scout.agents.aint' }, 'caller');
  const { document } = await json(`${vouch} --expires 2d`);
  expect(running.options.key.identity).toEqual(document);

  writeFileSync(join(folder, file), JSON.stringify({ ...document, subject: 'other.agents.aint' }));
  expectOneLine(await run('send worker.aint Hello --as scout.agents.aint'), /identity document .* another name/);
});
