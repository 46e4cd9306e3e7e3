import { writeFileSync } from 'node:fs';
import { generatedConfig } from './generated-config.js';

for (const [name, text] of Object.entries(generatedConfig())) {
  writeFileSync(new URL(`../config/${name}`, import.meta.url), text);
}
