import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { HttpResponse } from '../../http/response.js';

/** The console's bundle. It is found from the package's root, because this module runs from src/, dist/ or a bundle. */
const BUILT = new URL(
  'dist/console/',
  pathToFileURL(createRequire(import.meta.url).resolve('cortexgate/package.json')),
);

/** A request picks among these names, and is never made into a path. */
const ASSET_TYPES = new Map([
  ['console.js', 'text/javascript; charset=utf-8'],
  ['console.css', 'text/css; charset=utf-8'],
  ['icon.svg', 'image/svg+xml'],
]);

const GUARDS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // No Trusted Types policy is allowed, so no string can become markup or script.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-frame-options': 'DENY',
};

const assets = new Map<string, Buffer>();

function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function pageFor(gateway: string): string {
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta name="color-scheme" content="light dark">
    <meta name="cortexgate-gateway" content="${escapeHtml(gateway)}">
    <title>cortexgate</title>
    <link rel="icon" href="/console/icon.svg">
    <link rel="stylesheet" href="/console/console.css">
    <script type="module" src="/console/console.js"></script>
  </head>
  <body><p class="loading">Loading the console. If this stays, allow JavaScript and reload.</p></body>
</html>
`;
}

function served(type: string, body: string | Buffer): HttpResponse {
  return { status: 200, headers: { ...GUARDS, 'content-type': type }, body };
}

/** The console's page or one of its files, if the path names one. Anyone may read them: they hold only the gateway's name. */
export async function consoleFile(segments: readonly string[], gateway: string): Promise<HttpResponse | undefined> {
  const [folder, name, ...deeper] = segments;
  if (folder !== 'console' || deeper.length > 0) return undefined;
  if (name === undefined) return served('text/html; charset=utf-8', pageFor(gateway));
  const type = ASSET_TYPES.get(name);
  if (!type) return undefined;
  const bytes = assets.get(name) ?? (await readFile(new URL(name, BUILT)));
  assets.set(name, bytes);
  return served(type, bytes);
}
