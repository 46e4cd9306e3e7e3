import { existsSync } from 'node:fs';
import { keyFileBeside } from '../client/key-location.js';
import type { ConfigKeys } from '../config/config-keys.js';
import { InputError } from '../core/input-error.js';
import { type Name, requireName } from '../core/names.js';
import { type KeyPair, readKeyFile } from '../proof/key-file.js';
import { configKeys } from './load-config.js';
import { type RemoteOptions, VARIABLES } from './options.js';

export function readKeyOf(name: Name, file: string): KeyPair {
  const pair = readKeyFile(file);
  if (pair.name !== name) throw new InputError(`${file} is the key of ${pair.name}, not of ${name}`);
  return pair;
}

/** Finds private keys: those that flags and environment variables name, and those in keys/ beside the config. */
export class Keyring {
  private loaded: ConfigKeys | undefined;

  constructor(private readonly options: RemoteOptions) {}

  /** Undefined if there is no config file. */
  get config(): ConfigKeys | undefined {
    return existsSync(this.options.config) ? (this.loaded ??= configKeys(this.options.config)) : undefined;
  }

  get operators(): Name[] {
    return this.config?.names('operators') ?? [];
  }

  /** The key that --as or --key names. */
  fromFlags(): KeyPair | undefined {
    const { as, key, config } = this.options;
    if (as !== undefined) return readKeyOf(requireName(as), keyFileBeside(config, requireName(as)));
    return key === undefined ? undefined : readKeyFile(key);
  }

  fromVariable(role: keyof typeof VARIABLES): KeyPair | undefined {
    const file = process.env[VARIABLES[role].key];
    return file ? readKeyFile(file) : undefined;
  }

  first(...names: (Name | undefined)[]): KeyPair | undefined {
    const given = [this.fromVariable('caller'), this.fromVariable('operator')];
    for (const name of names.filter((name) => name !== undefined)) {
      const file = keyFileBeside(this.options.config, name);
      const pair =
        given.find((found) => found?.name === name) ?? (existsSync(file) ? readKeyOf(name, file) : undefined);
      if (pair) return pair;
    }
    return undefined;
  }

  /** Returns the key of `name`. Throws if the flags name another actor's key. */
  requiredSigner(name: Name): KeyPair | undefined {
    const pair = this.fromFlags() ?? this.first(name);
    if (pair && pair.name !== name) throw new InputError(`that is the key of ${pair.name}, and ${name} must sign this`);
    return pair;
  }

  /**
   * Chooses the key that signs a query or posts a document. Prefers the agent's or an operator's, because they may ask
   * about anyone, and other actors only about themselves.
   */
  requester(about?: Name): KeyPair | undefined {
    const named = this.fromFlags() ?? this.fromVariable('caller');
    if (named) return named;
    const own = this.config?.get('name');
    const agent = this.config?.names('actors').find((name) => name === own);
    return this.first(agent, ...this.operators, about);
  }
}
