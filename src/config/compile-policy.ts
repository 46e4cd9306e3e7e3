import { InputError } from '../core/input-error.js';
import { BUILT_IN_CLASSES, type ClassRule, isGuardedClass, isStricter } from '../policy/autonomy.js';
import { BUILT_IN_INTENTS, type Intent, newIntent } from '../policy/intent.js';
import { checkEntry } from '../protocols/call-table.js';
import { PROTOCOL_DEFINITIONS, PROTOCOLS } from '../protocols/registry.js';
import { plainRoute, type Route } from '../protocols/route.js';
import type { IntentConfig, RouteConfig } from './policy-schema.js';
import { withOptions } from './route-options.js';
import type { Config } from './schema.js';
import type { KeyPath, Report } from './yaml-file.js';

function protocolsInUse({ policy }: Config): typeof PROTOCOL_DEFINITIONS {
  return PROTOCOL_DEFINITIONS.filter(({ name }) => policy.routes.some(({ protocol }) => protocol === name));
}

export function compileClasses({ autonomy }: Config, report: Report): Map<string, ClassRule> {
  const classes = new Map(BUILT_IN_CLASSES);
  for (const [name, { tier, min_score }] of autonomy.classes) {
    const path = ['autonomy', 'classes', name];
    const builtIn = BUILT_IN_CLASSES.get(name);
    const loosens = min_score !== undefined || (tier !== undefined && isStricter('ask_first', tier));
    if (loosens && isGuardedClass(name))
      report(path, 'cannot be loosened: its tier is ask_first or never, at any score');
    if (loosens && name === 'send_external')
      report(path, "can be loosened only by an owner's override, and by no score");
    if (!builtIn && !tier && min_score !== undefined) report(path, 'needs the tier that min_score unlocks');
    classes.set(name, { tier: tier ?? builtIn?.tier ?? 'ask_first', minScore: min_score ?? builtIn?.minScore });
  }
  return classes;
}

function mergeIntent(base: Intent, given: IntentConfig): Intent {
  const forwarded = base.servedBy === 'gateway' && given.forward === true;
  return {
    action: base.action,
    floor: given.required_posture ?? base.floor,
    servedBy: forwarded ? 'upstream' : base.servedBy,
    families: given.families ?? base.families,
    requireSnaft: given.require_snaft ?? base.requireSnaft,
    snaftScope: given.snaft_scope ?? base.snaftScope,
    requireAirlock: given.require_airlock ?? base.requireAirlock,
    requireBound: given.require_bound ?? base.requireBound,
    onShortfall: forwarded ? 'reject' : (given.on_shortfall ?? base.onShortfall),
    class: given.class,
    context: given.context,
    rateLimit: given.rate_limit,
  };
}

export function compileIntents(
  config: Config,
  classes: ReadonlyMap<string, ClassRule>,
  report: Report,
): Map<string, Intent> {
  const builtIn = [...BUILT_IN_INTENTS, ...protocolsInUse(config).flatMap(({ intents = [] }) => intents)];
  const intents = new Map(builtIn.map((intent) => [intent.action, intent]));
  for (const [action, given] of config.policy.intents) {
    const at = (key: string): KeyPath => ['policy', 'intents', action, key];
    const base = intents.get(action) ?? newIntent(action);
    if (given.class !== undefined && !classes.has(given.class)) {
      report(
        at('class'),
        `is not a class: use one of ${[...classes.keys()].join(', ')}, or add it under autonomy.classes`,
      );
    }
    if (base.servedBy === 'admin') {
      const fixed = Object.keys(given).filter((key) => key !== 'required_posture');
      for (const key of fixed) report(at(key), 'cannot be set: an admin action takes only required_posture');
    } else if (base.servedBy === 'upstream' && given.forward === false) {
      report(at('forward'), 'cannot be false: the gateway does not answer this action itself');
    }
    intents.set(action, mergeIntent(base, given));
  }
  return intents;
}

/** `report` takes paths within the route. */
function compileRoute({ method, path, action, stream, protocol, calls }: RouteConfig, report: Report): Route {
  const definition = PROTOCOL_DEFINITIONS.find(({ name }) => name === protocol);
  if (!definition) {
    if (calls.size > 0) report(['calls'], `needs ${PROTOCOLS.map((name) => `protocol: ${name}`).join(' or ')}`);
    return plainRoute(action, { methods: method?.map((name) => (name === 'HEAD' ? 'GET' : name)), path, stream });
  }
  if (stream) report(['stream'], 'cannot be set with a protocol: the body must be read, and answers stream anyway');
  if (method) report(['method'], 'cannot be set with a protocol, which has its own HTTP methods');
  for (const entry of calls.keys()) {
    try {
      checkEntry(definition.methodsWith?.([entry]) ?? definition.methods, entry);
      if (calls.has(`${entry}:*`)) throw new InputError(`means the same as ${entry}:*`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      report(['calls', entry], error.message);
    }
  }
  return definition.route(action, path, calls);
}

export function compileRoutes(config: Config, intents: ReadonlyMap<string, Intent>, report: Report): Route[] {
  const routes = config.policy.routes.map((given, index) => {
    const path = ['policy', 'routes', index];
    const reportWithin: Report = (within, message) => {
      report([...path, ...within], message);
    };
    const route = withOptions(compileRoute(given, reportWithin), given, reportWithin);
    for (const action of route.actions) {
      const intent = intents.get(action);
      if (!intent) report(path, `names the action ${action}, which is not under policy.intents`);
      else if (intent.servedBy !== 'upstream') report(path, `cannot carry ${action}, which the gateway answers itself`);
      else if (route.stream && intent.requireAirlock)
        report(path, `cannot be streamed: ${action} needs its body attested`);
    }
    return route;
  });
  return [...routes, ...protocolsInUse(config).flatMap(({ extraRoutes = [] }) => extraRoutes)];
}
