// tsc writes files that nobody may execute, and a linked or locally run bin must be executable.
import { chmodSync } from 'node:fs';

chmodSync(new URL('../dist/cli/main.js', import.meta.url), 0o755);
