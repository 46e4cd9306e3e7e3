// Routes ignore letter case, and so do many servers. A rule on `path` must not be passed by spelling the path otherwise.
import type { ASTNode } from '@marcbachmann/cel-js';
import { readingsOf } from '../protocols/path-readings.js';
import { lenientSegments } from '../protocols/target.js';
import { childrenOf, readsOf } from './reads.js';

/** The classes, escapes and operators of a glob or a regular expression. What is left between them is plain text. */
const PATTERN_SYNTAX = /\[[^\]]*\]|\\.|[$()*+.?[\\\]^{|}]/;

export function readsPath(node: ASTNode): boolean {
  return readsOf(node).some(([variable]) => variable === 'path');
}

function stringsIn(node: ASTNode): string[] {
  if (node.op === 'list') return node.args.flatMap(stringsIn);
  return node.op === 'value' && typeof node.args === 'string' ? [node.args] : [];
}

/** The strings that are operands or arguments beside `path`, as in `path.startsWith('/admin')`. */
function stringsBesidePath(node: ASTNode): string[] {
  const children = childrenOf(node);
  return children.some(readsPath)
    ? children.flatMap((child) => [...stringsIn(child), ...stringsBesidePath(child)])
    : [];
}

/** Finds the text in any letter case. Some servers take the Turkish `ı` and `İ` for an `i`, which the flag does not. */
function inAnyCase(plainText: string): RegExp {
  return new RegExp(plainText.replace(/i/gi, '[iıİ]'), 'giu');
}

/**
 * Returns a function that gives the other paths which a server could take a decoded path for, in the letter case that
 * the expression uses.
 */
export function otherSpellingsFor(expression: ASTNode): (path: string) => string[] {
  // Longer texts come last, so that they win where two overlap.
  const spellings = stringsBesidePath(expression)
    .flatMap((text) => text.split(PATTERN_SYNTAX))
    .filter((text) => /\p{L}/u.test(text))
    .sort((one, other) => one.length - other.length)
    .map((text) => ({ text, pattern: inAnyCase(text) }));
  const respelled = (path: string): string =>
    spellings.reduce((result, { text, pattern }) => result.replace(pattern, text), path);
  return (path) => {
    const readings = readingsOf(encodeURI(path))
      .flatMap((segments) => [segments, lenientSegments(segments) ?? segments])
      .map((segments) => respelled(`/${segments.join('/')}`));
    return [...new Set(readings)].filter((reading) => reading !== path);
  };
}
