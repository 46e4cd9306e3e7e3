import { familyOf } from '../core/names.js';
import { digitsOf } from '../core/posture.js';
import { foldCase } from '../core/text.js';
import { evaluate } from '../policy/evaluate.js';
import type { Facts } from '../policy/facts.js';
import { BUILT_IN_INTENTS, type Intent } from '../policy/intent.js';
import { acceptsBoundProofs } from '../proof/registry.js';
import { parsePattern } from '../protocols/path-index.js';
import { BUILT_IN_ROUTES, reservedBy } from '../protocols/route-table.js';
import type { Route } from '../protocols/route.js';
import type { CompiledConfig } from './compile-config.js';
import { type FixedHeaders, MIN_SECRET_LENGTH, unmaskedCredentials } from './fixed-headers.js';
import { isLoopback } from './outbound-schema.js';
import { ruleWarnings } from './rule-warnings.js';
import { identityWarnings } from './identity-warnings.js';
import type { KeyPath, Problem } from './yaml-file.js';

function unprovableTiming({ intents, settings }: CompiledConfig): Problem[] {
  const timed = [...intents.values()].filter(({ floor }) => digitsOf(floor).T > 0).map(({ action }) => action);
  if (settings.waiveTiming || settings.attested.lane || timed.length === 0) return [];
  const message = `is off and no attester vouches for lanes, so no caller can meet the T digit of ${timed.join(', ')}`;
  return [{ path: ['policy', 'waive_timing'], message }];
}

function unknownRelationIntents({ config, intents }: CompiledConfig): Problem[] {
  return [...config.actors].flatMap(([name, { relation }]) =>
    (relation?.intents ?? [])
      .filter((action) => action !== '*' && !intents.has(action))
      .map((action) => ({ path: ['actors', name, 'relation'], message: `covers ${action}, which is not an action` })),
  );
}

/** A request's path is appended to the upstream's. Some servers do serve `/mcp/mcp`, so this is no error. */
function doubledPaths({ config }: CompiledConfig): Problem[] {
  return config.policy.routes.flatMap(({ path, upstream, protocol }, index) => {
    if (upstream !== undefined && protocol === 'mcp') return [];
    const base = URL.parse(upstream ?? config.upstream ?? '')?.pathname ?? '/';
    const segments = base.split('/').filter((segment) => segment !== '');
    const endings = segments.map((_segment, start) => foldCase(`/${segments.slice(start).join('/')}/`));
    if (!endings.some((ending) => foldCase(`${path}/`).startsWith(ending))) return [];
    const message =
      `the agent is asked for ${base}${path}, because a request's path is added to that of upstream. ` +
      `If that is not meant, take the repeated part out of upstream`;
    return { path: ['policy', 'routes', index], message };
  });
}

function shortCredentials({ config }: CompiledConfig): Problem[] {
  const message = `has fewer than ${MIN_SECRET_LENGTH} characters, so it is not masked in responses. Is a variable empty?`;
  const under = (path: KeyPath, headers: FixedHeaders): Problem[] =>
    unmaskedCredentials(headers).map((name) => ({ path: [...path, name], message }));
  return [
    ...under(['upstream_headers'], config.upstream_headers),
    ...[...(config.outbound?.services ?? [])].flatMap(([name, { headers }]) =>
      under(['outbound', 'services', name, 'headers'], headers),
    ),
    ...config.policy.routes.flatMap((route, index) =>
      under(['policy', 'routes', index, 'upstream_headers'], route.upstream_headers),
    ),
  ];
}

function unencryptedServices({ config }: CompiledConfig): Problem[] {
  return [...(config.outbound?.services ?? [])].flatMap(([name, { url, headers }]) => {
    const { protocol, hostname } = new URL(url);
    if (protocol === 'https:' || headers.size === 0 || isLoopback(hostname.replace(/[[\]]/g, ''))) return [];
    return {
      path: ['outbound', 'services', name, 'url'],
      message: 'is not https, so its headers cross the network unencrypted',
    };
  });
}

/** A segment, or a method, that no route names: only a wildcard matches it. */
const WILDCARD_ONLY = '\0';

/** Sample paths for a route's pattern. If other routes match all of the samples, they match every path of the pattern. */
function* samplePaths({ path }: Route, deepest: number): Generator<string[]> {
  const pattern = parsePattern(path);
  const fixed = pattern.flatMap((segment) =>
    segment === 'rest' ? [] : 'literal' in segment ? segment.literal : WILDCARD_ONLY,
  );
  const most = pattern.at(-1) === 'rest' ? deepest + 1 - fixed.length : 0;
  for (let more = most; more >= 0; more--) yield [...fixed, ...Array<string>(more).fill(WILDCARD_ONLY)];
}

/** Finds routes that can never match. It uses the route table, so the cost for a route does not grow with the number of others. */
function shadowedRoutes({ config, routes: table }: CompiledConfig): Problem[] {
  const depths = [...BUILT_IN_ROUTES, ...table.routes].map(({ path }) => path.split('/').length);
  const deepest = depths.reduce((one, other) => Math.max(one, other));
  return table.routes.slice(0, config.policy.routes.length).flatMap((route, index) => {
    const shadowedBy = new Set<string>();
    for (const segments of samplePaths(route, deepest)) {
      const builtIn = reservedBy(segments);
      for (const method of route.methods ?? [WILDCARD_ONLY]) {
        const matched = builtIn ?? table.match(method, segments)?.entry;
        if (!matched || matched === route) return [];
        shadowedBy.add(`the ${builtIn ? 'built-in path' : 'earlier route'} ${matched.path}`);
      }
    }
    const why =
      shadowedBy.size > 0 ? `its requests go to ${[...shadowedBy].slice(0, 3).join(' or ')}` : 'it names no method';
    return { path: ['policy', 'routes', index], message: `${route.path} can never match: ${why}` };
  });
}

/** All the evidence that a caller could ever have. */
function bestFacts({ snaftScope }: Intent): Facts {
  return {
    relations: [{ intents: ['*'], consent: 5 }],
    channels: [{ scope: [snaftScope] }],
    lanes: [{ lane: 5 }],
    operator: true,
    grants: [],
    autonomy: { overrides: [] },
  };
}

/** Finds intents that no caller can meet, by evaluating them for a caller who has all possible evidence. */
function unmeetableFloors({ config, intents, settings, routes, keys }: CompiledConfig): Problem[] {
  const families = new Set(['aint', ...[...keys.byName.keys()].map(familyOf)]);
  const all = [...BUILT_IN_ROUTES, ...routes.routes];
  const streamed = new Set(all.flatMap(({ stream, actions }) => (stream ? actions : [])));
  const read = new Set(all.flatMap(({ stream, actions }) => (stream ? [] : actions)));
  return [...config.policy.intents].flatMap(([action, given]) => {
    const intent = intents.get(action);
    if (!intent) return [];
    const bound =
      intent.servedBy === 'admin' || (acceptsBoundProofs(config.proofs) && (read.has(action) || !streamed.has(action)));
    // A built-in action that requires Airlock is closed until an attester is configured. That default gets no warning.
    const airlocked =
      settings.attested.airlock ||
      BUILT_IN_INTENTS.some((builtIn) => builtIn.action === action && builtIn.requireAirlock);
    const caller = { name: config.name, bound, challenged: true };
    const actions = [{ intent: { ...intent, families: undefined }, holdable: true, airlocked }] as const;
    const { gaps } = evaluate({ caller, recipient: config.name, actions }, settings, bestFacts(intent), 0).verdict;
    const reasons = gaps.filter(({ need }) => need === undefined).map(({ reason }) => reason);
    if (given.families && !given.families.some((family) => families.has(family)))
      reasons.push('The config has no name of its families.');
    return reasons.length > 0
      ? { path: ['policy', 'intents', action], message: `no one can meet this. ${reasons.join(' ')}` }
      : [];
  });
}

/** Finds settings that are valid but probably mistakes. */
export function warningsFor(compiled: CompiledConfig): Problem[] {
  return [
    unprovableTiming,
    unmeetableFloors,
    shadowedRoutes,
    doubledPaths,
    shortCredentials,
    unencryptedServices,
    unknownRelationIntents,
    ruleWarnings,
    identityWarnings,
  ].flatMap((check) => check(compiled));
}
