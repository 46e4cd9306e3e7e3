import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Name, parseName } from '../core/names.js';

/** Where the command line keeps a name's private key: in `keys/`, beside the config. The gateway never reads it. */
export function keyFileBeside(configFile: string, name: Name): string {
  return join(dirname(configFile), 'keys', `${name}.key.json`);
}

/** The names that have an identity document in `keys/`. The config may list them only by a pattern. */
export function namesWithDocuments(configFile: string): Name[] {
  const folder = join(dirname(configFile), 'keys');
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.flatMap((file) => parseName(/^(.+)\.identity\.json$/.exec(file)?.[1] ?? '') ?? []);
}
