// Bundles the console into dist/console, so that the package needs neither its libraries nor esbuild when it runs.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const preactLicence = readFileSync(new URL('LICENSE', import.meta.resolve('preact/package.json')), 'utf8');
const webAuthnLicence = readFileSync(new URL('../LICENSE.md', import.meta.resolve('@simplewebauthn/browser')), 'utf8');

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
  banner: {
    js: `/*! This file includes Preact.\n\n${preactLicence.trim()}\n\nIt includes SimpleWebAuthn.\n\n${webAuthnLicence.trim()}\n*/`,
  },
  logLevel: 'warning',
});
