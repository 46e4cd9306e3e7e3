import { BlockList, isIPv6 } from 'node:net';
import { dirname, resolve } from 'node:path';
import type { NamePattern } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import type { Intent } from '../policy/intent.js';
import type { RuleSet } from '../policy/rules.js';
import type { PolicySettings } from '../policy/verdict.js';
import type { PublicKey } from '../proof/keys.js';
import { mailboxRoutes } from '../protocols/mailbox.js';
import { RouteTable } from '../protocols/route-table.js';
import { type Certificates, loadCertificates } from './certificates.js';
import { compileAgents, compileKeys, type KeyIndex } from './compile-directory.js';
import { compileClasses, compileIntentRules, compileIntents } from './compile-policy.js';
import { compileRoutes } from './compile-routes.js';
import { compileServices, type Service } from './compile-services.js';
import { compileDestinations, type Destinations } from './destinations.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

/** A parsed config, with the lookup structures that are built from it. */
export interface CompiledConfig {
  file: string;
  config: Config;
  stateFolder: string;
  keys: { byName: ReadonlyMap<Name, PublicKey>; byKey: ReadonlyMap<PublicKey, Name>; patterns: readonly NamePattern[] };
  /** Each owner's agents. */
  agents: ReadonlyMap<Name, readonly (Name | NamePattern)[]>;
  settings: PolicySettings;
  intents: ReadonlyMap<string, Intent>;
  /** By name: those of the intents that have any, and every short form. */
  ruleSets: ReadonlyMap<string, RuleSet>;
  routes: RouteTable;
  destinations: Destinations;
  services: ReadonlyMap<string, Service>;
  certificates: Certificates;
  trustedProxies: BlockList | undefined;
}

function blockListOf(subnets: readonly string[]): BlockList | undefined {
  if (subnets.length === 0) return undefined;
  const list = new BlockList();
  for (const [address = '', prefix] of subnets.map((subnet) => subnet.split('/'))) {
    const family = isIPv6(address) ? 'ipv6' : 'ipv4';
    if (prefix === undefined) list.addAddress(address, family);
    else list.addSubnet(address, Number(prefix), family);
  }
  return list;
}

/** `keys` and `agents` are returned mutable, so that the actors of a large config can be added in batches. */
export function compileConfig(
  file: string,
  config: Config,
  report: Report,
  referencedFiles: string[] = [],
): CompiledConfig & { keys: KeyIndex; agents: Map<Name, (Name | NamePattern)[]> } {
  const folder = dirname(resolve(file));
  const classes = compileClasses(config, report);
  const intents = compileIntents(config, classes, report);
  const ruleSets = compileIntentRules(config, report);
  const isAttested = (what: 'lane' | 'airlock'): boolean =>
    [...config.attesters.values()].some(({ attests }) => attests.includes(what));
  const routes = compileRoutes(config, { classes, intents, ruleSets }, report);
  return {
    file,
    config,
    stateFolder: resolve(folder, config.state),
    keys: compileKeys(config, report),
    agents: compileAgents(config, report),
    settings: {
      audit: config.audit,
      waiveTiming: config.policy.waive_timing,
      attested: { lane: isAttested('lane'), airlock: isAttested('airlock') },
      classes,
    },
    intents,
    ruleSets,
    routes: new RouteTable(routes, config.mailbox ? mailboxRoutes(config.upstream !== undefined) : []),
    destinations: compileDestinations(config, routes, folder, report),
    services: compileServices(config, { classes, intents, ruleSets }, report),
    certificates: loadCertificates(config, folder, report, referencedFiles),
    trustedProxies: blockListOf(config.trusted_proxies),
  };
}
