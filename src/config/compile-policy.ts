import { BUILT_IN_CLASSES, type ClassRule, isGuardedClass, isStricter } from '../policy/autonomy.js';
import { BUILT_IN_INTENTS, type Intent, newIntent, SERVICE_ACTION } from '../policy/intent.js';
import type { RuleSet } from '../policy/rules.js';
import { RESPOND_INTENT } from '../protocols/mailbox.js';
import { PROTOCOL_DEFINITIONS } from '../protocols/registry.js';
import { compileRuleSet } from './compile-rules.js';
import type { IntentConfig, RouteConfig } from './policy-schema.js';
import { ruleKeys } from './rules-schema.js';
import type { Config } from './schema.js';
import { type KeyPath, type Report, reportWithin } from './yaml-file.js';

export function protocolsOf(routes: readonly Pick<RouteConfig, 'protocol'>[]): typeof PROTOCOL_DEFINITIONS {
  return PROTOCOL_DEFINITIONS.filter(({ name }) => routes.some(({ protocol }) => protocol === name));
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

/** `report` takes paths within the intent or the short form. */
export function checkClass(name: string | undefined, classes: ReadonlyMap<string, ClassRule>, report: Report): void {
  if (name === undefined || classes.has(name)) return;
  report(['class'], `is not a class: use one of ${[...classes.keys()].join(', ')}, or add it under autonomy.classes`);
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
  const ofServices = [...(config.outbound?.services.values() ?? [])].flatMap(({ routes }) => routes);
  const builtIn = [
    ...BUILT_IN_INTENTS,
    ...protocolsOf([...config.policy.routes, ...ofServices]).flatMap(({ intents = [] }) => intents),
    ...(ofServices.length > 0 ? [newIntent(SERVICE_ACTION)] : []),
    ...(config.mailbox ? [RESPOND_INTENT] : []),
  ];
  const intents = new Map(builtIn.map((intent) => [intent.action, intent]));
  for (const [action, given] of config.policy.intents) {
    const at = (key: string): KeyPath => ['policy', 'intents', action, key];
    const base = intents.get(action) ?? newIntent(action);
    checkClass(given.class, classes, reportWithin(report, ['policy', 'intents', action]));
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

/** The rule sets of the intents that have any. Routes add those of their short forms. */
export function compileIntentRules({ policy }: Config, report: Report): Map<string, RuleSet> {
  const ruleSets = new Map<string, RuleSet>();
  for (const [action, given] of policy.intents) {
    if (!Object.keys(ruleKeys).some((key) => key in given)) continue;
    const within = reportWithin(report, ['policy', 'intents', action]);
    ruleSets.set(action, compileRuleSet(action, action, { ...given, class: undefined }, within));
  }
  return ruleSets;
}
