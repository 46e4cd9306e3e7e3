import { BlockList, isIPv6 } from 'node:net';
import { dirname, resolve } from 'node:path';
import { sha256Hex } from '../core/hash.js';
import type { Name } from '../core/names.js';
import type { Intent } from '../policy/intent.js';
import type { PolicySettings } from '../policy/verdict.js';
import { RouteTable } from '../protocols/route-table.js';
import { type Certificates, loadCertificates } from './certificates.js';
import { compileAgents, compileKeys, type ConfiguredKeys, type KeyIndex } from './compile-directory.js';
import { compileClasses, compileIntents, compileRoutes, type Report } from './compile-policy.js';
import { type Config, configSchema } from './schema.js';
import { warningsFor } from './warnings.js';
import { type Problem, readTextFile, YamlFile } from './yaml-file.js';

/** One version of the config, ready to use and never changed. A request sees exactly one. */
export interface Snapshot {
  file: string;
  config: Config;
  /** Names this version in receipts: the start of the file's SHA-256. */
  hash: string;
  stateFolder: string;
  keys: ConfiguredKeys;
  /** Each owner's agents. */
  agents: ReadonlyMap<Name, readonly Name[]>;
  settings: PolicySettings;
  intents: ReadonlyMap<string, Intent>;
  routes: RouteTable;
  certificates: Certificates;
  trustedProxies: BlockList | undefined;
  /** Each as `file:line: key: cause`. */
  warnings: readonly string[];
}

/** Values that replace the file's, so that one file serves on a laptop and in a pod. */
export type Overrides = Partial<Record<'listen' | 'admin' | 'upstream' | 'state', string>>;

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

export function hashOf(text: string | Uint8Array): string {
  return sha256Hex(text).slice(0, 16);
}

/** A snapshot that is still being built, so that more actors can be added. */
type Compiled = Omit<Snapshot, 'warnings'> & { keys: KeyIndex; agents: Map<Name, Name[]> };

export function compileSnapshot(
  file: string,
  hash: string,
  config: Config,
  report: Report,
  named: string[] = [],
): Compiled {
  const folder = dirname(resolve(file));
  const classes = compileClasses(config, report);
  const intents = compileIntents(config, classes, report);
  const isAttested = (what: 'lane' | 'airlock'): boolean =>
    [...config.attesters.values()].some(({ attests }) => attests.includes(what));
  return {
    file,
    config,
    hash,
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
    routes: new RouteTable(compileRoutes(config, intents, report)),
    certificates: loadCertificates(config, folder, report, named),
    trustedProxies: blockListOf(config.trusted_proxies),
  };
}

/** Throws an `InputError` with the file, line and cause of each problem. `named` gets the files that it names, even then. */
export function parseSnapshot(file: string, text: string, overrides: Overrides = {}, named: string[] = []): Snapshot {
  const source = new YamlFile(file, text);
  source.expand(process.env);
  const given = Object.entries<string | undefined>(overrides).filter(([, value]) => value !== undefined);
  const config = source.parse(configSchema, Object.fromEntries(given));
  const problems: Problem[] = [];
  const compiled = compileSnapshot(
    file,
    hashOf(text),
    config,
    (path, message) => problems.push({ path, message }),
    named,
  );
  if (problems.length > 0) throw source.error(problems);
  return {
    ...compiled,
    warnings: warningsFor(compiled)
      .slice(0, 100)
      .map((warning) => source.locate(warning)),
  };
}

export function loadSnapshot(file: string, overrides: Overrides = {}): Snapshot {
  return parseSnapshot(file, readTextFile(file), overrides);
}

export function servesRecipient({ config }: Snapshot, recipient: Name): boolean {
  return recipient === config.name || config.also_serves.includes('*') || config.also_serves.includes(recipient);
}

export function ownerOf({ config }: Snapshot, actor: Name): Name | undefined {
  return config.actors.get(actor)?.owner;
}
