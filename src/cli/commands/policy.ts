import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { loadSnapshot, type Snapshot } from '../../config/snapshot.js';
import { InputError } from '../../core/input-error.js';
import type { LiveServer } from '../../tools/mcp/live-check.js';
import type { ReplayReport } from '../../tools/policy/replay.js';
import { exitWith } from '../exit.js';
import { loadConfig, overridesFrom } from '../load-config.js';
import { asSeconds, type CliCommand, type CommonOptions, type RemoteOptions } from '../options.js';
import { type Fields, type Lines, printJson, show, table, warn } from '../output.js';

/** Throws an `InputError` if a server cannot be asked, or lacks what the config names. */
async function askServers(snapshot: Snapshot): Promise<LiveServer[]> {
  const { checkLive } = await import('../../tools/mcp/live-check.js');
  const { servers, problems } = await checkLive(snapshot);
  if (problems.length > 0) throw new InputError(problems.join('\n'));
  return servers;
}

function formatServers(servers: LiveServer[]): Lines {
  if (servers.length === 0) return 'It has no MCP route, so no server was asked.';
  return servers.map(({ route, tools, unnamed }) => {
    const rest = unnamed.length > 0 ? ` No entry names ${unnamed.join(', ')}.` : '';
    return `The server of ${route} has all that the config names, and ${tools} ${tools === 1 ? 'tool' : 'tools'} in all.${rest}`;
  });
}

async function validate(
  options: CommonOptions & { strict?: boolean; live?: boolean },
  file = options.config,
): Promise<void> {
  try {
    const snapshot = loadSnapshot(file, overridesFrom());
    const { hash, warnings, keys, intents, services } = snapshot;
    const routes = [snapshot, ...services.values()].flatMap((each) => each.routes.routes);
    const servers = options.live ? await askServers(snapshot) : undefined;
    if (options.strict && warnings.length > 0) exitWith('failed');
    const counts = { names: keys.byName.size, actions: intents.size, routes: routes.length };
    if (!options.json) warn(warnings.map((warning) => `warning: ${warning}`));
    const sizes = `names with a key ${counts.names}, intents ${snapshot.config.policy.intents.size}, routes ${counts.routes}`;
    show(options, { file, valid: true, policy: hash, ...counts, warnings, servers }, () => [
      `${file} is valid: policy ${hash}, ${sizes}.`,
      servers && formatServers(servers),
    ]);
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
  const passed = results.length - missed.length;
  show(options, { config, passed, missed: missed.length, cases: results }, () => [
    missed.map(({ name, miss, ruling }) => [`MISS ${name}`, `  ${miss}`, `  ${ruling.reason}`]),
    `${passed} of ${results.length} cases pass under ${config}.`,
  ]);
}

function formatReplay(report: ReplayReport): Lines {
  const { decided, unchanged, changes, undecided, rate_limits_not_replayed: limited } = report;
  const section = (title: string, rows: Fields[]): Lines => rows.length > 0 && ['', title, table(rows)];
  const newly = (decision: string): Fields[] =>
    changes
      .filter(({ now }) => now === decision)
      .map(({ actor, action, was, count, examples: [first], reason, rule }) => ({
        actor,
        action,
        was,
        count,
        first,
        reason: rule ? `${reason} (${rule})` : reason,
      }));
  const skipped = undecided.map(({ count, examples: [first], why }) => ({ count, first, why }));
  return [
    `Decided ${decided} requests again: ${unchanged} as before, ${decided - unchanged} differently.`,
    section('Newly admitted:', newly('admit')),
    section('Newly held:', newly('hold')),
    section('Newly rejected:', newly('reject')),
    section('Cannot be decided again:', skipped),
    limited.length > 0 && ['', `Rate limits are not replayed, and may refuse more of: ${limited.join(', ')}.`],
  ];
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
  show(options, { candidate: file, ...report }, () => formatReplay(report));
}

export function policy(program: CliCommand): void {
  const group = program.command('policy').description('suggest a policy from live traffic, and check or try one');
  group
    .operatorCommand('suggest', 'propose routes for the traffic that shadow mode has seen, as a difference')
    .option('--write', 'also add them to the config')
    .run(async (options: RemoteOptions) => (await import('../suggest-policy.js')).suggestPolicy(options));
  group
    .dataCommand('validate [file]', 'check a config as "serve" would')
    .option('--strict', 'fail on warnings too')
    .option('--live', "also start or call each MCP route's server, and check the names under calls against its lists")
    .run(validate);
  group
    .dataCommand('test <cases>', 'decide the cases in a YAML file, with no server; exits 7 on a miss')
    .run((options: CommonOptions, file: string) =>
      test(options, file, group.getOptionValueSourceWithGlobals('config') === 'cli'),
    );
  group
    .dataCommand('replay [candidate]', 'decide recorded requests again under another config')
    .option('--state <folder>', "the gateway's state folder (default: from --config)")
    .option('--since <duration>', 'only requests of the last 12h, 7d and so on', asSeconds)
    .option('--strict', 'exit 7 if any decision would change')
    .run(replayReceipts);
}
