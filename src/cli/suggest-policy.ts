import { structuredPatch } from 'diff';
import { parseWithoutCredentials, type Snapshot } from '../config/snapshot.js';
import { readTextFile } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';
import type { Name } from '../core/names.js';
import { coveredCalls } from '../tools/policy/covered-calls.js';
import { suggestRoutes } from '../tools/policy/suggest.js';
import { addSuggestions } from '../tools/policy/suggested-config.js';
import { wayToSign } from '../tools/policy/way-to-sign.js';
import type { Caller } from '../traffic/shapes.js';
import type { TrafficSummary } from '../traffic/summary.js';
import { callAdmin } from './admin-api.js';
import { edited, replaceFile } from './edit-config.js';
import { overridesFrom } from './load-config.js';
import type { RemoteOptions } from './options.js';
import { type Lines, show, table } from './output.js';

function differenceOf(before: string, after: string): string[] {
  const { hunks } = structuredPatch('', '', before, after, '', '', { context: 2, stripTrailingCr: true });
  return hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines]);
}

/** The commands that let the proven callers use the new actions. */
function grantsFor({ config }: Snapshot, callers: Caller[], actions: string[]): string[] {
  return callers.flatMap(({ name }) => {
    const covered = config.actors.get(name as Name)?.relation?.intents ?? [];
    const missing = covered.includes('*') ? [] : actions.filter((action) => !covered.includes(action));
    return name && missing.length > 0 ? `cortexgate relations grant ${name} --add --intents ${missing.join()}` : [];
  });
}

export async function suggestPolicy(options: RemoteOptions & { write?: boolean }): Promise<void> {
  const { config: file, write = false } = options;
  const { shapes, callers, left_out: leftOut } = await callAdmin<TrafficSummary>(options, 'GET', 'traffic');
  if (shapes.length + callers.length === 0)
    throw new InputError('the gateway has seen no traffic in shadow mode: set "mode: shadow", and send it some');
  const before = readTextFile(file);
  const snapshot = parseWithoutCredentials(file, before, overridesFrom());
  const routes = suggestRoutes(snapshot, shapes);
  const after =
    routes.length === 0
      ? before
      : edited(before, (document) => {
          addSuggestions(document, snapshot, routes);
        });
  parseWithoutCredentials(file, after, overridesFrom());
  if (write && after !== before) {
    replaceFile(file, (current) => {
      if (current !== before) throw new InputError(`${file} has just been changed, so run this again`);
      return after;
    });
  }

  const difference = differenceOf(before, after);
  const actions = [...new Set(routes.flatMap(({ keys, index }) => (index === undefined ? keys.action : [])))];
  const grants = grantsFor(snapshot, callers, actions);
  const unsigned = callers.filter(({ name }) => !name).map((caller) => ({ ...caller, advice: wayToSign(caller) }));
  const covered = coveredCalls(snapshot, shapes);
  const section = (title: string, lines: readonly Lines[]): Lines => lines.length > 0 && ['', title, lines];
  const rows = unsigned.map(({ address, program, count, advice }) => ({ address, program, requests: count, advice }));
  const next = write ? `Wrote this to ${file}.` : 'Read it, and then add it with: cortexgate policy suggest --write';
  show(
    options,
    { file, written: write && after !== before, routes, difference, covered, grants, unsigned, left_out: leftOut },
    () => [
      routes.length === 0
        ? `${file} has a route for all that shadow mode has seen.`
        : [difference, '', 'A GET, and a tool with a name like get_ or list_, is taken for a read.', next],
      section(
        'It already has an entry for these calls:',
        covered.length > 0 ? [table(covered.map((call) => ({ ...call })))] : [],
      ),
      leftOut > 0 && `${leftOut} requests were of too many rare kinds to record.`,
      section(
        'These callers sign, and need a relation that covers the new actions:',
        grants.map((line) => `  ${line}`),
      ),
      section('These callers cannot sign yet, so enforcement would refuse them:', rows.length > 0 ? [table(rows)] : []),
      snapshot.config.mode === 'shadow' && [
        '',
        'When the policy is right, set "mode: enforce". A request that matches no route is then rejected.',
      ],
    ],
  );
}
