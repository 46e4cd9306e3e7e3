import { existsSync, rmSync } from 'node:fs';
import { keyFileBeside } from '../client/key-location.js';
import { parseWithoutCredentials } from '../config/snapshot.js';
import { isVouched } from '../config/vouched-names.js';
import { readTextFile } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';
import { isPattern, type NamePattern, requireNameOrPattern } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import { canonicalAction, MESSAGE_ACTIONS } from '../policy/intent.js';
import { type KeyPair, keyPairOf } from '../proof/key-file.js';
import { parsePublicKey, type PublicKey } from '../proof/keys.js';
import { replaceFile, withEntry } from './edit-config.js';
import { saveKey } from './files.js';
import { readKeyOf } from './keyring.js';
import { overridesFrom } from './load-config.js';
import type { CommonOptions } from './options.js';
import { show } from './output.js';

const SECTIONS = { actor: 'actors', owner: 'owners', attester: 'attesters', operator: 'operators' } as const;

interface NewActor extends CommonOptions {
  operator?: boolean;
  publicKey?: string;
  keyFile?: string;
  role: keyof typeof SECTIONS;
  owner?: Name;
  attests?: string[];
  names?: string[];
  relation?: boolean;
  intents?: string[];
  expires?: string;
}

interface ChosenKey {
  key?: PublicKey;
  generated?: { file: string; pair: KeyPair };
}

/** A name that an attester or an issuer covers gets a key only on request, since that ends its documents and tokens. */
function chooseKey(name: Name | NamePattern, options: NewActor, before: Parameters<typeof isVouched>[0]): ChosenKey {
  const { config, publicKey, keyFile, role } = options;
  const mayLackKey = role === 'actor' && publicKey === undefined && keyFile === undefined;
  if (mayLackKey && (isPattern(name) || isVouched(before, name))) return {};
  if (isPattern(name)) throw new InputError('a pattern has neither a key nor a role: give a name');
  if (publicKey !== undefined)
    return { key: parsePublicKey(existsSync(publicKey) ? readTextFile(publicKey) : publicKey) };
  const file = keyFile ?? keyFileBeside(config, name);
  if (keyFile === undefined && !existsSync(file)) {
    const pair = keyPairOf(name);
    return { key: pair.key, generated: { file, pair } };
  }
  return { key: readKeyOf(name, file).key };
}

/** Adds a name to the config. Writes nothing unless the edited config is valid. */
export function addActor(options: NewActor, given: string): void {
  const { config: file, expires, role, owner } = options;
  if (options.operator && role !== 'operator') throw new InputError('give --operator or --role, not both');
  const name = requireNameOrPattern(given);
  const section = SECTIONS[role];
  const intents = (options.intents ?? MESSAGE_ACTIONS).map(canonicalAction);
  const relation = options.relation || options.intents || expires ? { intents, expires } : undefined;
  if (role !== 'actor' && (relation || owner))
    throw new InputError(`only an actor has a relation or an owner, and no ${role}`);
  if (role !== 'attester' && (options.attests ?? options.names))
    throw new InputError(`--${options.attests ? 'attests' : 'names'} is for --role attester`);
  const names = options.names?.map(requireNameOrPattern);
  const attests = role === 'attester' ? (options.attests ?? (names ? ['identity'] : ['lane', 'airlock'])) : undefined;
  if (attests?.includes('identity') && !names)
    throw new InputError("say whom it may vouch for, as in --names '*.agents.aint'");
  let key: PublicKey | undefined;
  let written: string | undefined;
  try {
    replaceFile(file, (text) => {
      const before = parseWithoutCredentials(file, text, overridesFrom());
      const listed: ReadonlyMap<string, unknown> = before.config[section];
      if (listed.has(name))
        throw new InputError(
          `${name} is already under ${section} in ${file}: edit it there, or first run cortexgate actors remove ${name}`,
        );
      const unknown = intents.find((action) => action !== '*' && !before.intents.has(action));
      if (unknown) throw new InputError(`${unknown} is not an action: add it under policy.intents first`);
      if (owner && !before.config.owners.has(owner))
        throw new InputError(`${owner} is no owner yet: add it with cortexgate actors add ${owner} --role owner`);
      const chosen = chooseKey(name, options, before);
      key = chosen.key;
      const edited = withEntry(text, section, name, { public_key: key, owner, attests, names, relation });
      parseWithoutCredentials(file, edited, overridesFrom());
      if (chosen.generated) {
        saveKey(chosen.generated.file, chosen.generated.pair);
        written = chosen.generated.file;
      }
      return edited;
    });
  } catch (error) {
    if (written) rmSync(written);
    throw error;
  }
  show(options, { name, role, public_key: key, owner, attests, names, relation, key_file: written }, () => [
    key
      ? `Added ${name} to ${file}, with the key ${key}.`
      : `Added ${name} to ${file}, with no key: an attester or an issuer vouches for it.`,
    written && `Wrote its private key to ${written}.`,
    owner && `Its owner is ${owner}.`,
    attests && `It may attest: ${attests.join(', ')}.`,
    names && `It may vouch for: ${names.join(', ')}.`,
    relation && `Its relation covers ${intents.join(', ')}.`,
    !relation && role === 'actor' && 'It has no relation, so its messages are held for an operator.',
  ]);
}
