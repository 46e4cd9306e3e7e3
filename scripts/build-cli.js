// Bundles the command line's own modules into a few files, which load faster than hundreds of small ones.
// Dependencies are not bundled, so that users can audit and update them, and nothing is minified.
import { chmodSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = new URL('..', import.meta.url);

rmSync(new URL('dist/chunks', root), { recursive: true, force: true });
await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: [
    { in: 'src/cli/main.ts', out: 'cli/main' },
    // The config loader, which ends up in a chunk, starts the worker from its own folder.
    { in: 'src/config/load-worker.ts', out: 'chunks/load-worker' },
  ],
  outdir: 'dist',
  // Chunks must be at the same depth as the source modules, which locate files relative to `import.meta.url`.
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
