import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Command } from 'commander';
import { InputError } from '../../core/input-error.js';
import type { ReplayReport } from '../../tools/policy/replay.js';
import { exitWith } from '../exit.js';
import { loadConfig } from '../load-config.js';
import { asSeconds, type CommonOptions, dataCommand, setAction } from '../options.js';
import { print, printJson, printTable, show, warn } from '../output.js';

function validate(options: CommonOptions & { strict?: boolean }, file = options.config): void {
  try {
    const { hash, warnings, keys, intents, routes } = loadConfig(file);
    if (options.strict && warnings.length > 0) exitWith('failed');
    const counts = { names: keys.byName.size, actions: intents.size, routes: routes.routes.length };
    show(options, { file, valid: true, policy: hash, ...counts, warnings }, () => {
      warn(...warnings.map((warning) => `warning: ${warning}`));
      print(
        `${file} is valid: policy ${hash}, names ${counts.names}, actions ${counts.actions}, own routes ${counts.routes}.`,
      );
    });
  } catch (error) {
    if (options.json && error instanceof InputError)
      printJson({ file, valid: false, problems: error.message.split('\n') });
    throw error;
  }
}

async function test(options: CommonOptions, file: string, configWasGiven: boolean): Promise<void> {
  const { readCaseFile } = await import('../../tools/policy/case-file.js');
  const { runCases } = await import('../../tools/policy/run-cases.js');
  const cases = readCaseFile(file);
  const config = configWasGiven || cases.config === undefined ? options.config : resolve(dirname(file), cases.config);
  const results = await runCases(loadConfig(config), cases);
  const missed = results.filter(({ passed }) => !passed);
  if (missed.length > 0) exitWith('policyMismatch');
  show(options, { config, passed: results.length - missed.length, missed: missed.length, cases: results }, () => {
    for (const { name, miss, ruling } of missed) print(`MISS ${name}`, `  ${miss}`, `  ${ruling.reason}`);
    print(`${results.length - missed.length} of ${results.length} cases pass under ${config}.`);
  });
}

function printReplay({
  decided,
  unchanged,
  changes,
  undecided,
  rate_limits_not_replayed: limited,
}: ReplayReport): void {
  print(`Decided ${decided} requests again: ${unchanged} as before, ${decided - unchanged} differently.`);
  for (const [decision, title] of Object.entries({ admit: 'admitted', hold: 'held', reject: 'rejected' })) {
    const rows = changes.filter(({ now }) => now === decision);
    if (rows.length === 0) continue;
    print('', `Newly ${title}:`);
    printTable(
      rows.map(({ actor, action, was, count, examples: [first], reason }) => ({
        actor,
        action,
        was,
        count,
        first,
        reason,
      })),
    );
  }
  if (undecided.length > 0) {
    print('', 'Cannot be decided again:');
    printTable(undecided.map(({ count, examples: [first], why }) => ({ count, first, why })));
  }
  if (limited.length > 0) print('', `Rate limits are not replayed, and may refuse more of: ${limited.join(', ')}.`);
}

async function replayReceipts(
  options: CommonOptions & { state?: string; since?: number; strict?: boolean },
  file = options.config,
): Promise<void> {
  const { withReceipts } = await import('../receipt-source.js');
  const { replay } = await import('../../tools/policy/replay.js');
  const candidate = loadConfig(file);
  const current = file !== options.config && existsSync(options.config) ? loadConfig(options.config) : undefined;
  const since = options.since === undefined ? undefined : Date.now() - options.since * 1000;
  const report = await withReceipts(options, async (source) => {
    const found = await replay(await source.chains(), { candidate, current, since });
    if (found.decided > 0 || found.undecided.length > 0) return found;
    throw new InputError(`there are no decisions to replay in ${source.location}`);
  });
  if (options.strict && report.changes.length > 0) exitWith('policyMismatch');
  show(options, { candidate: file, ...report }, () => {
    printReplay(report);
  });
}

export function policy(program: Command): void {
  const group = program.command('policy').description('try a config before it is live');
  const validateCommand = dataCommand(group, 'validate [file]', 'check a config as "serve" would').option(
    '--strict',
    'fail on warnings too',
  );
  setAction(validateCommand, validate);
  const testCommand = dataCommand(
    group,
    'test <cases>',
    'decide the cases in a YAML file, with no server; exits 7 on a miss',
  );
  setAction(testCommand, (options: CommonOptions, file: string) =>
    test(options, file, program.getOptionValueSource('config') === 'cli'),
  );
  const replayCommand = dataCommand(group, 'replay [candidate]', 'decide recorded requests again under another config')
    .option('--state <folder>', "the gateway's state folder (default: from --config)")
    .option('--since <duration>', 'only requests of the last 12h, 7d and so on', asSeconds)
    .option('--strict', 'exit 7 if any decision would change');
  setAction(replayCommand, replayReceipts);
}
