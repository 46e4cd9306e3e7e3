import { STARTER, starterConfig } from '../src/cli/starter-config.js';
import { configJsonSchema } from '../src/config/schema.js';

const headerFor = (what: string, protocol: string): string => `# yaml-language-server: $schema=./cortexgate.schema.json
# In front of ${what}. It lists nobody. "cortexgate init --protocol ${protocol}" writes it with new keys.

`;

/** The files of config/ that come from the code, by name. */
export function generatedConfig(): Record<string, string> {
  const header = `# yaml-language-server: $schema=./cortexgate.schema.json
# The default config. It lists nobody, so it admits no message. "cortexgate init" writes it with new keys.

`;
  return {
    'cortexgate.yaml': header + starterConfig(STARTER),
    'mcp.yaml': headerFor('an MCP server', 'mcp') + starterConfig({ ...STARTER, protocol: 'mcp' }),
    'a2a.yaml': headerFor('an A2A agent', 'a2a') + starterConfig({ ...STARTER, protocol: 'a2a' }),
    'cortexgate.schema.json': `${JSON.stringify(configJsonSchema(), null, 2)}\n`,
  };
}
