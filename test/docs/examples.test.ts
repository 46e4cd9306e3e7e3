import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { STARTER, starterConfig } from '../../src/cli/starter-config.js';
import { loadSnapshot } from '../../src/config/snapshot.js';
import { operator, worker } from '../support/actors.js';
import { scratchFolder } from '../support/files.js';
import { blocksOf, DOCS, linesOf, read, withExample } from './pages.js';

const PAGES = ['README.md', ...DOCS];
/** Manifests, Compose files and policy tests have tests of their own. */
const NO_CONFIG = /^(?:apiVersion|metadata|services|cases):/m;
const VARIABLES = { DATABASE_URL: 'postgres://db.example/worker', SLACK_WEBHOOK_URL: 'https://hooks.example/1' };

const configs = PAGES.flatMap((page) =>
  blocksOf(page).flatMap((block) =>
    block.language === 'yaml' && !NO_CONFIG.test(block.code) ? { page, ...block } : [],
  ),
);

test.each(configs)('the config in $page under $heading loads without a warning', ({ code }) => {
  for (const [, name] of code.matchAll(/\$\{(\w+)\}/g)) vi.stubEnv(name!, VARIABLES[name!] ?? 'a-long-enough-secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const file = join(scratchFolder(), 'cortexgate.yaml');
  const keys = { agent: worker.publicKey, operator: operator.publicKey, operatorName: operator.name };
  writeFileSync(file, withExample(starterConfig({ ...STARTER, keys }), code));
  expect(loadSnapshot(file).warnings, readFileSync(file, 'utf8')).toEqual([]);
});

function withoutActions(command: Command): Command {
  if (command.commands.length === 0 || command.registeredArguments.length > 0) command.action(() => undefined);
  command.commands.forEach(withoutActions);
  return command.configureOutput({ writeErr: () => undefined, writeOut: () => undefined });
}

test.each(PAGES)('every command in %s exists, with its options', (page) => {
  const inBlocks = blocksOf(page).flatMap(({ language, code }) => (language === 'sh' ? linesOf(code) : []));
  const inText = [...read(page).matchAll(/`(cortexgate [^`\n]+)`/g)].map(([, line]) => line!);
  const problems = [...inBlocks, ...inText].flatMap((line) => {
    const command = /^cortexgate (.*?)(?: +[#>|&].*)?$/.exec(line)?.[1];
    const words = [...(command ?? '').matchAll(/'([^']*)'|"([^"]*)"|(\S+)/g)].map((found) => found.slice(1).join(''));
    try {
      if (command) withoutActions(createProgram()).parse(words, { from: 'user' });
      return [];
    } catch (error: any) {
      // A sentence may name a command without its arguments.
      const isOnlyNamed = inText.includes(line) && /missing|help/i.test(error.code);
      return isOnlyNamed ? [] : `${line}: ${error.message}`;
    }
  });
  expect(problems).toEqual([]);
});
