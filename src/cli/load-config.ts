import { resolve } from 'node:path';
import { loadSnapshot, type Overrides, type Snapshot } from '../config/snapshot.js';
import { address, baseUrl, text } from '../config/values.js';
import { InputError } from '../core/input-error.js';

const CHECKS = { listen: address, admin: address, upstream: baseUrl, state: text };

/** From flags, and then from CORTEXGATE_LISTEN and its kin. Checked here, so that no line of the file is blamed for them. */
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

/** The config as `serve` would see it in this environment. */
export function loadConfig(file: string): Snapshot {
  return loadSnapshot(file, overridesFrom());
}
