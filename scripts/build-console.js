// Bundles the console into dist/console, so that the package needs neither its libraries nor esbuild when it runs.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const LICENCES = {
  Preact: 'preact/LICENSE',
  SimpleWebAuthn: '@simplewebauthn/browser/LICENSE.md',
  'csv-stringify': 'csv-stringify/LICENSE',
};
const notices = Object.entries(LICENCES).map(([name, file]) => {
  const licence = readFileSync(new URL(`../node_modules/${file}`, import.meta.url), 'utf8');
  return `/*! This file includes ${name}.\n\n${licence.trim()}\n*/`;
});

await build({
  absWorkingDir: fileURLToPath(new URL('../console', import.meta.url)),
  entryPoints: [
    { in: 'main.tsx', out: 'console' },
    { in: 'styles/index.css', out: 'console' },
    { in: 'icon.svg', out: 'icon' },
  ],
  outdir: '../dist/console',
  bundle: true,
  format: 'esm',
  // The first of each with Ed25519 in WebCrypto. The bundle is not minified: what signs for a person should be readable.
  target: ['chrome137', 'firefox129', 'safari17.5'],
  loader: { '.svg': 'copy' },
  banner: { js: notices.join('\n') },
  logLevel: 'warning',
});
