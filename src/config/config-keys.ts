import { z } from 'zod';
import { isExact } from '../core/name-patterns.js';
import type { Name } from '../core/names.js';
import { isPlainObject } from '../protocols/json-body.js';
import { nameOrPattern } from './identity-schema.js';
import { type Config, configSchema } from './schema.js';
import { type Overrides, withOverrides } from './snapshot.js';
import * as value from './values.js';
import { readTextFile, YamlFile } from './yaml-file.js';

type Section = 'actors' | 'attesters' | 'operators' | 'owners';

/**
 * Reads single keys of a config, for a command that needs only an address or a name from it. Such a command needs no
 * other key's variables or files, and works while the rest of the config has a mistake.
 */
export class ConfigKeys {
  private readonly source: YamlFile;

  constructor(
    readonly file: string,
    private readonly overrides: Overrides = {},
  ) {
    this.source = new YamlFile(file, readTextFile(file));
  }

  get<Key extends keyof Config>(key: Key): Config[Key] {
    const override = this.overrides[key as keyof Overrides];
    const data = override === undefined ? this.source.expand(this.written(key)) : withOverrides({}, this.overrides);
    const schema: z.ZodType = configSchema.shape[key];
    return this.source.parse(z.looseObject({ [key as string]: schema }), data)[key] as Config[Key];
  }

  /** The names in a section, without its patterns. */
  names(section: Section): Name[] {
    const entries = this.written(section)[section];
    const keys = Object.keys(isPlainObject(entries) ? entries : {}).map((name) => [name, null] as const);
    const data = this.source.expand({ [section]: Object.fromEntries(keys) });
    const parsed = this.source.parse(z.object({ [section]: value.mapOf(nameOrPattern, z.null()) }), data);
    return [...(parsed[section]?.keys() ?? [])].filter(isExact);
  }

  private written(key: string): Record<string, unknown> {
    return { [key]: this.source.parse(z.looseObject({}))[key] };
  }
}
