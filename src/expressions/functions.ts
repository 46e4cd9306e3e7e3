import { posix } from 'node:path';
import { domainToASCII } from 'node:url';
import { LRUCache } from 'lru-cache';
import type { RE2JS } from 're2js';
import { memoized } from '../core/memoized.js';
import { matchesWildcards } from '../core/text.js';
import { ExpressionError } from '../policy/expression.js';
import { loadRe2 } from './libraries.js';

const compiledPatterns = new LRUCache<string, RE2JS>({
  maxSize: 100_000,
  sizeCalculation: (_compiled, pattern) => pattern.length + 100,
  memoMethod: (pattern) => loadRe2().RE2JS.compile(pattern),
});

/** Takes linear time, which the CEL library's own `matches` does not. Throws for a pattern that is not RE2. */
export function matches(text: string, pattern: string): boolean {
  return compiledPatterns.memo(pattern).test(text);
}

const literalParts = memoized((pattern): readonly string[] => pattern.split('*'));

/** `*` stands for any characters, `/` included, and `?` for one. The pattern must cover the whole text. */
export function glob(text: string, pattern: string): boolean {
  if (!pattern.includes('?')) return matchesWildcards(literalParts(pattern), text);
  const escaped = pattern.replace(/[\\^$.+()[\]{}|]/g, '\\$&');
  return matches(text, `(?s)^${escaped.replaceAll('?', '.').replaceAll('*', '.*')}$`);
}

/** Whether `path` is `folder` or lies below it. It works on the text, so it cannot see symbolic links. */
export function under(path: string, folder: string): boolean {
  // Windows reads a backslash as a separator, and C ends a path at NUL.
  if (/\0|\\\.\.|\.\.\\/.test(path)) throw new ExpressionError('a path can be read in more than one way');
  if (!posix.isAbsolute(path) || !posix.isAbsolute(folder)) return false;
  return posix.join(path, '/').startsWith(posix.join(folder, '/'));
}

/** In lower case and ASCII, without a port or a final dot. */
export function host(url: string): string {
  // Parsers disagree on the host of a URL that has one of these, or that lacks the two slashes.
  const isPlain = /^[a-z][\w+.-]*:\/\/(?!\/)/i.test(url) && !/[\\\s\p{Cc}]/u.test(url);
  const name = isPlain ? URL.parse(url)?.hostname : undefined;
  if (!name) throw new ExpressionError('a value is not a plain URL with a host');
  return name.toLowerCase().replace(/\.$/, '');
}

const MAX_ADDRESS_LENGTH = 998;
/** Quotes, comments, `%` and `!` are left out, because mail servers may route by what they hold. */
const ADDRESS = /^[^\s\p{Cc}@,;:<>()[\]"\\%!]+@([\p{L}\p{M}\p{N}.-]+)$/u;
const WITH_DISPLAY_NAME = /^(?:"[^"\\@\p{Cc}]*" *|[^@,;:<>()"\\\p{Cc}]*)<([^<>]*)>$/u;

/** The domain of `name@domain` or `Name <name@domain>`, in lower case and ASCII. */
export function domain(address: string): string {
  const text = address.length > MAX_ADDRESS_LENGTH ? '' : address.trim();
  const written = ADDRESS.exec(WITH_DISPLAY_NAME.exec(text)?.[1] ?? text)?.[1];
  const name = domainToASCII(written ?? '').replace(/\.$/, '');
  if (!name) throw new ExpressionError('a value is not exactly one mail address');
  return name;
}
