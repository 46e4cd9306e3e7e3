import { byPrecedence, isPattern, mayOverlap, type NamePattern } from '../core/name-patterns.js';
import { familyOf, type Name } from '../core/names.js';
import type { PublicKey } from '../proof/keys.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

export interface KeyIndex {
  byName: Map<Name, PublicKey>;
  byKey: Map<PublicKey, Name>;
  /** The patterns under `actors`. The first that matches a name wins. */
  patterns: NamePattern[];
}

const SECTIONS = ['operators', 'owners', 'attesters', 'actors'] as const;

/** Two subjects must never get the same name, and a token's `iss` must lead to one entry. */
function checkIssuers(config: Config, report: Report): void {
  const issuers = [...config.issuers];
  for (const [index, [label, { issuer, name }]] of issuers.entries()) {
    for (const [earlierLabel, earlier] of issuers.slice(0, index)) {
      if (earlier.issuer === issuer)
        report(['issuers', label, 'issuer'], `is that of ${earlierLabel} too; one entry can list several audiences`);
      else if (mayOverlap(earlier.name.pattern, name.pattern))
        report(['issuers', label, 'name'], `can make the same names as ${earlierLabel}; give each its own ending`);
    }
  }
}

/** A name may appear in several sections, but it has one key, and a key has one name. */
export function compileKeys(
  config: Config,
  report: Report,
  into: KeyIndex = { byName: new Map(), byKey: new Map(), patterns: [] },
): KeyIndex {
  const { byName, byKey, patterns } = into;
  for (const section of SECTIONS) {
    for (const [name, { public_key }] of config[section]) {
      if (isPattern(name)) {
        if (public_key) report([section, name], 'is a pattern, so it can have no public_key; one key has one name');
        patterns.push(name);
        continue;
      }
      if (!public_key) {
        if (familyOf(name) !== 'aint' && !byName.has(name))
          report([section, name], 'needs a public_key: an attester or an issuer can vouch only for a .aint name');
        continue;
      }
      const holder = byKey.get(public_key) ?? name;
      if (holder !== name) report([section, name], `has the key of ${holder}; one key has one name`);
      if ((byName.get(name) ?? public_key) !== public_key)
        report([section, name], 'has another key in an earlier section');
      byName.set(name, public_key);
      byKey.set(public_key, name);
    }
  }
  patterns.sort(byPrecedence);
  for (const [name, { other_keys = [] }] of config.attesters) {
    for (const key of other_keys) {
      const holder = byKey.get(key) ?? name;
      if (holder !== name) report(['attesters', name, 'other_keys'], `has the key of ${holder}; one key has one name`);
      byKey.set(key, name);
    }
  }
  checkIssuers(config, report);
  for (const name of config.operators.keys()) {
    if (familyOf(name) !== 'saint') report(['operators', name], "an operator's name must end in .saint or .maint");
  }
  return into;
}

export function compileAgents(
  config: Config,
  report: Report,
  agents = new Map([...config.owners.keys()].map((owner): [Name, (Name | NamePattern)[]] => [owner, []])),
): Map<Name, (Name | NamePattern)[]> {
  for (const [name, { owner }] of config.actors) {
    if (owner === undefined) continue;
    if (owner === name) report(['actors', name, 'owner'], 'must be someone else: an agent cannot set its own limits');
    if (!agents.has(owner)) report(['actors', name, 'owner'], `${owner} is not under owners`);
    agents.get(owner)?.push(name);
  }
  return agents;
}
