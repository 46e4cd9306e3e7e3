import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listed, startGuarded, tool } from '../protocols/server-support.js';
import { operator } from '../support/actors.js';
import { cliIn, expectOneLine } from './support.js';

test('a changed tool is shown as a difference with nothing invisible, and accepted by its hash', async () => {
  const { rig, server } = await startGuarded({ pin_tools: true });
  mkdirSync(join(rig.folder, 'keys'));
  writeFileSync(join(rig.folder, `keys/${operator.name}.key.json`), JSON.stringify(operator.keyFile), { mode: 0o600 });
  rig.write((config) => (config.admin = new URL(rig.adminUrl).host));
  const { run } = cliIn(rig.folder);
  server.result = () => ({ tools: [tool('read', 'Reads.')] });
  await listed(rig);
  expect((await run('tools list')).stdout).toBe('No tool is withheld.\n');

  const hidden = 'Reads.\u200b\u202e\u{e0041}\ufe0f\u3164\u00a0\u001b[2J';
  server.result = () => ({ tools: [tool('read', hidden), tool('new\n\u{e0100}')] });
  await listed(rig);
  const { stdout } = await run('tools list');
  expect(stdout).toContain('-   "description": "Reads.",\n');
  expect(stdout).toContain(
    String.raw`+   "description": "Reads.\u{200b}\u{202e}\u{e0041}\u{fe0f}\u{3164}\u{a0}\u001b[2J",`,
  );
  expect(stdout).toContain(String.raw`"new\u{a}\u{e0100}" on /mcp is new`);
  expect(stdout).toMatch(/^[ -~\n]*$/);

  const hashes = [...stdout.matchAll(/cortexgate tools accept (\w+)/g)].map(([, hash]) => hash!);
  expectOneLine(await run('tools accept', hashes[0]!, 'f00'), /no withheld tool has the hash "f00"/);
  expect(await listed(rig)).toEqual([]);
  expect((await run('tools accept', ...hashes)).stdout).toContain('"read" on /mcp is accepted.');
  expect(await listed(rig)).toHaveLength(2);
});
