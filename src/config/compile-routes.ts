import { InputError } from '../core/input-error.js';
import type { ClassRule } from '../policy/autonomy.js';
import { readsAny } from '../policy/expression.js';
import type { Intent } from '../policy/intent.js';
import { decidingExpressions, EFFECTS, type RuleSet } from '../policy/rules.js';
import { checkEntry } from '../protocols/call-table.js';
import { PROTOCOL_DEFINITIONS, PROTOCOLS } from '../protocols/registry.js';
import { plainRoute, type Route } from '../protocols/route.js';
import { checkClass, protocolsOf } from './compile-policy.js';
import { compileRuleSet, isEffect } from './compile-rules.js';
import type { RouteConfig } from './policy-schema.js';
import { withOptions } from './route-options.js';
import type { ShortForm } from './rules-schema.js';
import type { Config } from './schema.js';
import { type Report, reportWithin } from './yaml-file.js';

/** What routes are compiled against. Each short form is added to `ruleSets`. */
export interface PolicyParts {
  classes: ReadonlyMap<string, ClassRule>;
  intents: ReadonlyMap<string, Intent>;
  ruleSets: Map<string, RuleSet>;
}

/**
 * What a route's `actionFor` returns for an action, an effect or a short form: the action's name, or else `name`, under
 * which the short form is then found. `name` must have a space in it, which no action has.
 */
export function compileEntry(
  given: string | ShortForm,
  { name, action }: Pick<RuleSet, 'name' | 'action'>,
  { classes, intents, ruleSets }: PolicyParts,
  report: Report,
): string {
  if (typeof given === 'string' && (intents.has(given) || !isEffect(given))) return given;
  const shortForm = typeof given === 'string' ? ({ effect: given } as ShortForm) : given;
  checkClass(shortForm.class, classes, report);
  const ruleSet = compileRuleSet(name, action, shortForm, report);
  // Of two routes with one path, the first matches.
  if (!ruleSets.has(name)) ruleSets.set(name, ruleSet);
  return name;
}

function protocolRoute(given: RouteConfig, policy: PolicyParts, report: Report, place: string): Route {
  const { method, path, action, stream, protocol, calls } = given;
  const definition = PROTOCOL_DEFINITIONS.find(({ name }) => name === protocol);
  if (!definition) {
    if (calls.size > 0) report(['calls'], `needs ${PROTOCOLS.map((name) => `protocol: ${name}`).join(' or ')}`);
    return plainRoute(action, { methods: method?.map((name) => (name === 'HEAD' ? 'GET' : name)), path, stream });
  }
  if (stream) report(['stream'], 'cannot be set with a protocol: the body must be read, and answers stream anyway');
  if (method) report(['method'], 'cannot be set with a protocol, which has its own HTTP methods');
  const entries = new Map<string, string>();
  const ownAction = policy.ruleSets.get(action)?.action ?? action;
  for (const [entry, value] of calls) {
    const within = reportWithin(report, ['calls', entry]);
    entries.set(entry, compileEntry(value, { name: `${entry} at ${place}`, action: ownAction }, policy, within));
    try {
      checkEntry(definition.methodsWith?.([entry]) ?? definition.methods, entry);
      if (calls.has(`${entry}:*`)) throw new InputError(`means the same as ${entry}:*`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      within([], error.message);
    }
  }
  return definition.route(action, path, entries);
}

function checkStreamed(entry: string, { intents, ruleSets }: PolicyParts, report: Report): void {
  const ruleSet = ruleSets.get(entry);
  if (intents.get(entry)?.requireAirlock) report([], `cannot be streamed: ${entry} needs its body attested`);
  if (ruleSet && decidingExpressions(ruleSet).some((expression) => readsAny(expression, ['args', 'query'])))
    report([], `cannot be streamed: the rules of ${entry} read args or query, so its body must be read`);
}

/** `report` takes paths within the route. `place` stands for the route in the names of its short forms. */
export function compileRoute(given: RouteConfig, policy: PolicyParts, report: Report, place = given.path): Route {
  const route = withOptions(protocolRoute(given, policy, report, place), given, report);
  const actions = [...new Set(route.actions.map((entry) => policy.ruleSets.get(entry)?.action ?? entry))];
  for (const action of actions) {
    const intent = policy.intents.get(action);
    const effects = action === given.action ? '' : `, nor one of ${EFFECTS.join(', ')}`;
    if (!intent) report([], `names the action ${action}, which is not under policy.intents${effects}`);
    else if (intent.servedBy !== 'upstream') report([], `cannot carry ${action}, which the gateway answers itself`);
  }
  if (route.stream) for (const entry of new Set([...route.actions, ...actions])) checkStreamed(entry, policy, report);
  return { ...route, actions };
}

export function compileRoutes(config: Config, policy: PolicyParts, report: Report): Route[] {
  const routes = config.policy.routes.map((given, index) =>
    compileRoute(given, policy, reportWithin(report, ['policy', 'routes', index])),
  );
  return [...routes, ...protocolsOf(config.policy.routes).flatMap(({ extraRoutes = [] }) => extraRoutes)];
}
