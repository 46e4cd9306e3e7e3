import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { Actor } from '../support/actors.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DOCS = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);

export const read = (page) => readFileSync(join(ROOT, page), 'utf8');

/** The fenced blocks of a page, each with the heading that it is under. */
export function blocksOf(page: string) {
  const text = read(page);
  return [...text.matchAll(/^```(\w+)\n(.*?)^```/gms)].map(({ 1: language, 2: code, index }) => ({
    language: language!,
    code: code!,
    heading: [
      ...text
        .slice(0, index)
        .replace(/^```.*?^```/gms, '')
        .matchAll(/^#+ (.+)$/gm),
    ].at(-1)![1]!,
  }));
}

export const linesOf = (code: string) => code.replaceAll('\\\n', '').split('\n').filter(Boolean);

const isMapping = (value) => value?.constructor === Object;

function merged(base, added, key = '') {
  if (key === 'routes' && base) return [...added, ...base];
  if (!isMapping(base) || !isMapping(added)) return added;
  return {
    ...base,
    ...Object.fromEntries(Object.keys(added).map((name) => [name, merged(base[name], added[name], name)])),
  };
}

/** A config with an example added to it, as a reader would add it. Each placeholder becomes a new key. */
export function withExample(config: string, example: string) {
  const withKeys = example.replace(/ed25519:(?:…|[A-Z]+\b)/g, () => new Actor('any.aint').publicKey);
  return stringify(merged(parse(config), parse(withKeys)));
}
