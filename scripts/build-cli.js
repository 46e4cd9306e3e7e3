// Joins the command line's own modules into a few files: loading some 250 one by one is a quarter of the time to start.
// Dependencies stay outside, where users can audit and update them, and nothing is minified.
import { chmodSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = new URL('..', import.meta.url);

rmSync(new URL('dist/chunks', root), { recursive: true, force: true });
await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: [{ in: 'src/cli/main.ts', out: 'cli/main' }],
  outdir: 'dist',
  // Two folders deep, like the modules that find files from `import.meta.url`.
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  logLevel: 'warning',
});
chmodSync(new URL('dist/cli/main.js', root), 0o755);
