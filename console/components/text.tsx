import type { ComponentChild, VNode } from 'preact';
import { ORDINARY_SEQUENCE } from '../../src/core/text.js';

/** Characters that a browser hides or interprets: controls, bidirectional marks, fillers, variation selectors. */
const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const IN_LINE = new RegExp(`${ORDINARY_SEQUENCE}|(${INVISIBLE}{1,16})`, 'gu');
const IN_BLOCK = new RegExp(String.raw`${ORDINARY_SEQUENCE}|((?:(?![\n\t]|\r\n)${INVISIBLE}){1,16})`, 'gu');

/** Further runs are still shown as code points, but without a `<mark>` each, so that a body cannot stall the page. */
const MAX_MARKS = 1000;

function asCodePoints(run: string): string {
  return run.replace(
    /./gsu,
    (invisible) => `‹U+${(invisible.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}

/** Every second piece is a run of invisible characters that are not part of ordinary writing. */
function splitAtInvisible(text: string, pattern: RegExp): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (const { 1: run, index } of text.matchAll(pattern)) {
    if (run === undefined) continue;
    pieces.push(text.slice(start, index), run);
    start = index + run.length;
  }
  return [...pieces, text.slice(start)];
}

export function hasInvisible(text: string): boolean {
  return splitAtInvisible(text, IN_BLOCK).length > 1;
}

/** Undoes the percent-escapes of spaces and of letters beyond ASCII. Those of delimiters stay, since they matter. */
export function readableUrl(text: string): string {
  return text.replace(/(?:%20|%[89a-f][\da-f])+/gi, (run) => {
    try {
      return decodeURIComponent(run);
    } catch {
      return run;
    }
  });
}

/** Renders untrusted text: no markup, invisible characters as code points, and no reordering of adjacent text. */
export function SafeText({ children, lines = false }: { children: string; lines?: boolean }): VNode {
  const pieces = splitAtInvisible(children, lines ? IN_BLOCK : IN_LINE);
  const marked = pieces
    .slice(0, 2 * MAX_MARKS)
    .map((piece, index): ComponentChild => (index % 2 ? <mark>{asCodePoints(piece)}</mark> : piece));
  const rest = pieces.slice(2 * MAX_MARKS).map((piece, index) => (index % 2 ? asCodePoints(piece) : piece));
  return (
    <bdi dir="ltr">
      {marked}
      {rest.join('')}
    </bdi>
  );
}
