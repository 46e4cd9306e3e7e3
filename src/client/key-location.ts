import { dirname, join } from 'node:path';
import type { Name } from '../core/names.js';

/** Where the command line keeps a name's private key: in `keys/`, beside the config. The gateway never reads it. */
export function keyFileBeside(configFile: string, name: Name): string {
  return join(dirname(configFile), 'keys', `${name}.key.json`);
}
