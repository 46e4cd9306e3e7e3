import { familyOf, type Name } from '../core/names.js';
import type { PublicKey } from '../proof/keys.js';
import type { Config } from './schema.js';
import type { Report } from './yaml-file.js';

export interface KeyIndex {
  byName: Map<Name, PublicKey>;
  byKey: Map<PublicKey, Name>;
}

const SECTIONS = ['operators', 'owners', 'attesters', 'actors'] as const;

/** A name may appear in several sections, but it has one key, and a key has one name. */
export function compileKeys(
  config: Config,
  report: Report,
  into: KeyIndex = { byName: new Map(), byKey: new Map() },
): KeyIndex {
  const { byName, byKey } = into;
  for (const section of SECTIONS) {
    for (const [name, { public_key }] of config[section]) {
      const holder = byKey.get(public_key) ?? name;
      if (holder !== name) report([section, name], `has the key of ${holder}; one key has one name`);
      if ((byName.get(name) ?? public_key) !== public_key)
        report([section, name], 'has another key in an earlier section');
      byName.set(name, public_key);
      byKey.set(public_key, name);
    }
  }
  for (const name of config.operators.keys()) {
    if (familyOf(name) !== 'saint') report(['operators', name], "an operator's name must end in .saint or .maint");
  }
  return into;
}

export function compileAgents(
  config: Config,
  report: Report,
  agents = new Map([...config.owners.keys()].map((owner): [Name, Name[]] => [owner, []])),
): Map<Name, Name[]> {
  for (const [name, { owner }] of config.actors) {
    if (owner === undefined) continue;
    if (owner === name) report(['actors', name, 'owner'], 'must be someone else: an agent cannot set its own limits');
    if (!agents.has(owner)) report(['actors', name, 'owner'], `${owner} is not under owners`);
    agents.get(owner)?.push(name);
  }
  return agents;
}
