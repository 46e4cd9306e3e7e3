import { MESSAGE_ACTIONS, SERVICE_ACTION } from '../policy/intent.js';
import { BUILT_IN_ROUTES } from '../protocols/route-table.js';
import type { CompiledConfig } from './compile-config.js';
import { compileRuleSet } from './compile-rules.js';
import type { ShortForm } from './rules-schema.js';
import type { Config } from './schema.js';
import type { KeyPath, Problem } from './yaml-file.js';

/** The rule keys of an intent or a short form, as the config gives them. */
interface Entry {
  path: KeyPath;
  action: string;
  given: ShortForm;
  /** It can cover a request together with the short forms of its action, as an intent or a pattern does. */
  overlaps: boolean;
  /** The path of a short form's route. */
  routePath?: string;
}

interface AnyRoute {
  path: string;
  action: string | ShortForm;
  calls: ReadonlyMap<string, string | ShortForm>;
}

function entriesOfRoute(path: KeyPath, route: AnyRoute, intents: CompiledConfig['intents']): Entry[] {
  const isIntent = (given: string | ShortForm): given is string => typeof given === 'string' && intents.has(given);
  const action = isIntent(route.action) ? route.action : SERVICE_ACTION;
  const entryAt = (keys: KeyPath, given: string | ShortForm, overlaps: boolean): Entry[] => {
    if (isIntent(given)) return [];
    const shortForm = typeof given === 'string' ? ({ effect: given } as ShortForm) : given;
    return [{ path: [...path, ...keys], action, given: shortForm, overlaps, routePath: route.path }];
  };
  return [
    ...entryAt(['action'], route.action, false),
    ...[...route.calls].flatMap(([call, given]) => entryAt(['calls', call], given, /(?<!:)\*|\*./.test(call))),
  ];
}

function entriesOf({ policy, outbound }: Config, intents: CompiledConfig['intents']): Entry[] {
  return [
    ...[...policy.intents].map(([action, given]) => ({
      path: ['policy', 'intents', action],
      action,
      given,
      overlaps: true,
    })),
    ...policy.routes.flatMap((route, index) => entriesOfRoute(['policy', 'routes', index], route, intents)),
    ...[...(outbound?.services ?? [])].flatMap(([name, { routes }]) =>
      routes.flatMap((route, index) => entriesOfRoute(['outbound', 'services', name, 'routes', index], route, intents)),
    ),
  ];
}

function allowingRules({ path, given }: Entry): Problem[] {
  const message =
    'changes nothing, because a rule can only tighten. To let only some requests through, write unless with ask or deny';
  return (given.rules ?? []).flatMap(({ then }, index) =>
    then === 'allow' ? { path: [...path, 'rules', index, 'then'], message } : [],
  );
}

/** Any class can ask, because an owner can tighten it. */
function canAsk({ class: name, effect, rules, budget }: ShortForm): boolean {
  return name !== undefined || [effect, budget?.then, ...(rules ?? []).map(({ then }) => then)].includes('ask');
}

/** Routes with other `{name}` segments may share an intent, so this finds only the names that none of them has. */
function unknownParameters({ ruleSets, routes, services }: CompiledConfig, entries: Entry[]): Problem[] {
  if (![...ruleSets.values()].some(({ reads }) => reads.has('params'))) return [];
  const ofServices = [...services.values()].flatMap((service) => service.routes.routes);
  const allRoutes = [...BUILT_IN_ROUTES, ...routes.routes, ...ofServices];
  const pathsOf = (action: string): string[] =>
    allRoutes.filter(({ actions }) => actions.includes(action)).map(({ path }) => path);
  return entries.flatMap(({ path, action, given, routePath }) => {
    const names =
      compileRuleSet(action, action, given, () => undefined)
        .reads.get('params')
        ?.keys() ?? [];
    return [...names]
      .filter((name) => typeof name === 'string')
      .filter((name) => !(routePath ? [routePath] : pathsOf(action)).some((each) => each.includes(`{${name}}`)))
      .map((name) => ({ path, message: `reads params.${name}, but is on no route that has {${name}} in its path` }));
  });
}

export function ruleWarnings(compiled: CompiledConfig): Problem[] {
  const { config, intents } = compiled;
  const entries = entriesOf(config, intents);
  const unusedApprovals = ({ path, action, given, overlaps }: Entry): Problem[] => {
    // An I-Poll message can declare a class of its own.
    if (given.approvals === undefined || canAsk(given) || MESSAGE_ACTIONS.some((name) => name === action)) return [];
    const others = entries.filter(
      (other) =>
        other.action === action &&
        (other.path[1] === 'intents' || path[1] === 'intents' || (overlaps && other.overlaps)),
    );
    if (intents.get(action)?.class !== undefined || others.some((other) => canAsk(other.given))) return [];
    const message =
      'changes nothing, because nothing here asks. Add effect: ask, or a rule, a budget or a class that asks';
    return [{ path: [...path, 'approvals'], message }];
  };
  return [
    ...entries.flatMap((entry) => [...allowingRules(entry), ...unusedApprovals(entry)]),
    ...unknownParameters(compiled, entries),
  ];
}
