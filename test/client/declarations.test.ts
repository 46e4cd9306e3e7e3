import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/files.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

test("the package's declarations compile with no other package installed", () => {
  const folder = scratchFolder();
  for (const part of ['dist', 'package.json'])
    cpSync(join(ROOT, part), join(folder, 'node_modules/cortexgate', part), { recursive: true });
  const file = join(folder, 'use.mts');
  writeFileSync(
    file,
    `import { Client, readKeyFile } from 'cortexgate';
     const client = new Client({ url: '', gateway: '', key: readKeyFile('') });
     export const allowed: boolean = (await client.cortex.check('a', 'b')).allowed;
     await client.ipoll.send('a', 'b', { type: 'SHOUT' });`,
  );
  const program = ts.createProgram([file], {
    strict: true,
    types: [],
    module: ts.ModuleKind.NodeNext,
    skipDefaultLibCheck: true,
  });
  const errors = ts
    .getPreEmitDiagnostics(program)
    .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '));
  expect(errors).toEqual([expect.stringContaining('SHOUT')]);
});
