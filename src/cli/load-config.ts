import { resolve } from 'node:path';
import { ConfigKeys } from '../config/config-keys.js';
import type { Config } from '../config/schema.js';
import { type Overrides, parseWithoutCredentials, type Snapshot } from '../config/snapshot.js';
import { address, baseUrl, name, text } from '../config/values.js';
import { readTextFile } from '../config/yaml-file.js';
import { InputError } from '../core/input-error.js';

const CHECKS = { name, listen: address, admin: address, upstream: baseUrl, state: text };

/**
 * Reads overrides from flags, then from CORTEXGATE_* variables. They are validated here, so that an error names the
 * flag or variable instead of a line of the config.
 */
export function overridesFrom(flags: Overrides = {}): Overrides {
  const overrides: Overrides = {};
  for (const key of Object.keys(CHECKS) as (keyof Overrides)[]) {
    const variable = `CORTEXGATE_${key.toUpperCase()}`;
    const given = flags[key] ?? (process.env[variable] || undefined);
    if (given === undefined) continue;
    const problem = CHECKS[key].safeParse(given).error?.issues[0]?.message;
    if (problem) throw new InputError(`${flags[key] === undefined ? variable : `--${key}`}: ${problem}`);
    overrides[key] = key === 'state' ? resolve(given) : given;
  }
  return overrides;
}

/** The config as `serve` would see it here, but with stand-ins for the addresses and secrets that are not under `uses`. */
export function loadConfig(file: string, flags?: Overrides, uses?: readonly (keyof Config)[]): Snapshot {
  return parseWithoutCredentials(file, readTextFile(file), overridesFrom(flags), uses);
}

export function configKeys(file: string): ConfigKeys {
  return new ConfigKeys(file, overridesFrom());
}
