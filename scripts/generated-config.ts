import { STARTER, starterConfig } from '../src/cli/starter-config.js';
import { configJsonSchema } from '../src/config/schema.js';

/** The files of config/ that come from the code, by name. */
export function generatedConfig(): Record<string, string> {
  const header = `# yaml-language-server: $schema=./cortexgate.schema.json
# The default config. It lists nobody, so it admits no message. "cortexgate init" writes it with new keys.

`;
  return {
    'cortexgate.yaml': header + starterConfig(STARTER),
    'cortexgate.schema.json': `${JSON.stringify(configJsonSchema(), null, 2)}\n`,
  };
}
